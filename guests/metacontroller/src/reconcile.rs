//! One parent's pass: its finalizer, its claims, its hook, and what follows from the reply.

use std::time::Duration;

use tenon_sdk::{Change, ReadError, Step, http::SendError, prelude::*};

use crate::{
    children::Children,
    config::{Config, Parent, Style},
    hook::Busy,
    object::{Desired, has_finalizer, is_deleting, items},
    protocol::{Question, Reply},
    revision::{self, History},
    rolling,
};

struct Sync<'a> {
    pass: &'a Pass,
    config: &'a Config,
    rule: &'a Parent,
    parent: &'a Value,
    is_finalizing: bool,
    /// False while the garbage collector decides what becomes of the children.
    manages_children: bool,
}

/// What the hook wants, found without planning any of it.
struct Decision<'a> {
    children: Children<'a>,
    reply: Reply,
    desired: Desired,
    history: Option<History>,
}

pub(crate) fn reconcile(pass: &Pass, config: &Config, rule: &Parent, parent: Value) -> Result<()> {
    if rule.ignores_status {
        pass.remember("");
        if only_status_has_changed(pass) {
            pass.skip();
            return Ok(());
        }
    }
    let (kind, is_leaving) = (rule.resource.kind, is_deleting(&parent) || !pass.selected());
    ensure!(
        config.style == Style::Decorator || pass.has_status(kind) != Some(false),
        "the CRD of {} needs the status subresource",
        rule.resource.plural()
    );
    let held = config.finalizer.filter(|name| has_finalizer(&parent, name));
    let finalizer = match (config.finalizer, held, &config.finalize) {
        (Some(name), None, Some(_)) if !is_leaving => Some(pass.add_finalizer(kind, pass.key(), name)),
        (_, Some(name), None) => Some(pass.remove_finalizer(kind, pass.key(), name)),
        _ => None,
    };
    if is_leaving && finalizer.is_some() {
        return Ok(());
    }
    let is_collected = ["orphan", "foregroundDeletion"].iter().any(|name| has_finalizer(&parent, name));
    let sync = Sync {
        pass,
        config,
        rule,
        parent: &parent,
        is_finalizing: is_leaving && config.finalize.is_some(),
        manages_children: !is_deleting(&parent) || (held.is_some() && !is_collected),
    };
    config.resync.into_iter().for_each(|period| pass.wake_after(period));
    match sync.decide() {
        Ok(Some(decision)) => sync.act(decision, Vec::from_iter(finalizer)),
        Ok(None) => Ok(()),
        Err(error) => fail(pass, error),
    }
}

fn only_status_has_changed(pass: &Pass) -> bool {
    let uid = pass.uid();
    let is_status = |Change { before, after, .. }| {
        let [before, after] = [before, after].map(|mut object: Value| {
            let is_parent = object["metadata"]["uid"].as_str() == uid.as_deref();
            is_parent.then(|| {
                (object["status"], object["metadata"]["resourceVersion"]) = (Value::Null, Value::Null);
                object
            })
        });
        before.is_some() && before == after
    };
    pass.previous().is_some_and(|it| it.complete && !it.due && !it.new)
        && pass.changes().is_some_and(|all| all.into_iter().all(is_status))
}

/// People look for the cause in the parent's Events, and only a plan can carry one.
fn fail(pass: &Pass, error: tenon_sdk::Error) -> Result<()> {
    if let Some(Busy(until)) = error.downcast_ref() {
        pass.wake_at(*until);
        return Ok(());
    }
    if matches!(error.downcast_ref(), Some(SendError::Withheld))
        || matches!(error.downcast_ref(), Some(ReadError::Unavailable(_)))
    {
        return Err(error);
    }
    pass.warn("SyncError", &format!("Sync error: {error:#}"));
    pass.retry(&format!("{error:#}"));
    Ok(())
}

impl<'a> Sync<'a> {
    /// `None` if the children first have to change hands, which wakes the parent again.
    fn decide(&self) -> Result<Option<Decision<'a>>> {
        let Self { pass, config, rule, parent, is_finalizing, manages_children } = *self;
        let (children, rolls) = (Children::find(pass, config, parent)?, config.rolls() && manages_children);
        let is_claiming = !is_deleting(parent)
            && (children.claim(parent)? || (rolls && revision::adopt(&children, rule, parent)?));
        if is_claiming || (manages_children && children.take_over()?) {
            return Ok(None);
        }
        let hook = config.finalize.as_ref().filter(|_| is_finalizing).unwrap_or(&config.sync);
        let question = Question { pass, config, hook, is_finalizing, observed: &children.observed };
        let mut reply = question.ask(parent)?;
        let mut desired = children.desired(&mut reply)?;
        let history = rolls
            .then(|| rolling::advance((&question, &children), (rule, parent), &mut reply, &mut desired))
            .transpose()?;
        Ok(Some(Decision { children, reply, desired, history }))
    }

    /// No child is touched before the steps in `first`, and the revisions, are stored.
    fn act(
        &self,
        Decision { children, reply, desired, history }: Decision<'_>,
        mut first: Vec<Step>,
    ) -> Result<()> {
        let Self { pass, config, rule, parent, is_finalizing, manages_children } = *self;
        let (kind, is_finalized) = (rule.resource.kind, is_finalizing && reply.finalized == Some(true));
        if let Some(seconds) = reply.resync_after_seconds.filter(|seconds| *seconds > 0.0) {
            pass.wake_after(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        }
        let is_done_with_children = is_finalized && is_deleting(parent) && config.style == Style::Composite;
        let mut steps = Vec::new();
        if manages_children && !is_done_with_children {
            if let Some(history) = &history {
                first.extend(history.store(&children, rule, parent)?);
            }
            steps = children.reconcile(&desired, history.as_ref(), &first)?;
        }
        let status = match config.style {
            Style::Decorator => reply.status,
            Style::Composite => {
                let mut status = reply.status.unwrap_or_default();
                status.insert("observedGeneration".into(), parent["metadata"]["generation"].clone());
                Some(status)
            }
        };
        for (field, edits) in [("labels", reply.labels), ("annotations", reply.annotations)] {
            let differs = |(name, value): &(String, Option<String>)| {
                parent["metadata"][field][name].as_str() != value.as_deref()
            };
            let edits: Value = edits.into_iter().flatten().filter(differs).collect();
            if edits != json!({}) {
                pass.patch(kind, pass.key(), &json!({"metadata": {field: edits}}))?;
            }
        }
        // The last reply often has no status, and a schema that refused that would hold the parent for ever.
        if let Some(status) =
            status.filter(|_| !is_done_with_children || items(&parent["metadata"]["finalizers"]).len() > 1)
        {
            pass.set_status(&status)?;
        }
        if let Some(name) = config.finalizer.filter(|_| is_finalized) {
            pass.remove_finalizer(kind, pass.key(), name).after_all(&steps);
        }
        Ok(())
    }
}

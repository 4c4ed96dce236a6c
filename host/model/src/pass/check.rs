//! Checking a finished draft against the grant. One bad step refuses the whole plan.

use std::collections::HashMap;

use serde_json::Value;
use tenon_conventions::names::{is_qualified_name, is_word};

use super::{
    Intent, Pass, StepOption,
    draft::{Draft, Planned},
    options::{Options, parse_object, parse_status},
};
use crate::{
    Key, Refusal,
    manifest::{Kind, Verb},
    plan::{Change, Event, Known, Owner, Plan, Step, Target},
    printable,
    refusal::require,
};

impl Pass {
    /// Checks what the guest planned, and subscribes to the objects that it applies and creates.
    pub fn finish(&mut self) -> Result<Plan, Refusal> {
        let draft = std::mem::take(&mut self.draft);
        self.reads.are_over = true;
        let plan = self.check_all(&draft);
        if plan.is_err() {
            // The refusal may quote a Secret that was planned.
            self.draft = draft;
        }
        plan
    }

    fn check_all(&mut self, draft: &Draft) -> Result<Plan, Refusal> {
        let mut steps: Vec<Step> = Vec::with_capacity(draft.steps.len());
        let mut last_on = HashMap::new();
        for (index, Planned { intent, options, shed, .. }) in draft.steps.iter().enumerate() {
            let step = match shed {
                Some(step) => Options::gather(index, intent, options.clone())
                    .map(|options| Step { after: options.after, ..Step::clone(step) }),
                None => self.check(index, intent, options.clone()),
            };
            let mut step = step.map_err(|problem| {
                let (verb, kind, key, _) = intent.parts();
                let words = [Some(verb.to_owned()), kind.map(Into::into), key.map(Key::to_string)];
                let what = printable(&words.into_iter().flatten().collect::<Vec<_>>().join(" "), 400);
                Refusal::from(format!("step {} ({what}): {problem}", index + 1))
            })?;
            // Two aliases of one kind can name the same object.
            let Target { source, key } = &step.target;
            step.previous =
                last_on.insert((source.cluster.clone(), self.grant.kind(source).of(), key.clone()), index);
            step.after.extend(step.previous);
            step.after.sort_unstable();
            step.after.dedup();
            steps.push(step);
        }
        for event in &draft.events {
            let reason = printable(&event.reason, 128);
            check_event(event).map_err(|problem| Refusal::from(format!("event \"{reason}\": {problem}")))?;
        }
        let retry = (!draft.retry.is_empty()).then(|| draft.retry.join("; "));
        let (now, secrets) = (self.input.now, self.secrets().cloned().collect());
        let (parent, is_cleanup) = (self.primary().cloned(), self.is_cleanup());
        Ok(Plan {
            steps,
            events: draft.events.clone(),
            wake_at: draft.wake_at,
            retry,
            note: draft.note.clone(),
            is_skipped: draft.is_skipped,
            is_unfinished: draft.is_unfinished,
            parent,
            is_cleanup,
            now,
            secrets,
        })
    }

    pub(super) fn check(
        &mut self,
        index: usize,
        intent: &Intent,
        given: Vec<StepOption>,
    ) -> Result<Step, Refusal> {
        let options = Options::gather(index, intent, given)?;
        let (_, alias, key, body) = intent.parts();
        let grant = self.grant.clone();
        let source = match alias {
            Some(alias) => grant.source(alias, options.cluster.as_deref())?,
            None => self.primary_target().ok_or("there is no reconciled object")?.source,
        };
        let kind = grant.kind(&source);
        let allow = |verb, word| {
            require(kind.verbs.contains(&verb), || {
                format!("the manifest does not give {} the verb {word}", kind.alias)
            })
        };
        let allow_subresource = |name: &str| {
            require(kind.subresources.contains(name) && name != "log", || {
                format!(
                    "the manifest does not let it patch {}'s subresource {}",
                    kind.alias,
                    printable(name, 63)
                )
            })
        };
        let change = match intent {
            Intent::Apply(..) | Intent::Create(..) => {
                let is_apply = matches!(intent, Intent::Apply(..));
                if is_apply { allow(Verb::Apply, "apply") } else { allow(Verb::Create, "create") }?;
                let (target, object) = self.child(source, body)?;
                return self.check_child(target, object, is_apply, options);
            }
            Intent::Patch(..) => {
                options
                    .subresource
                    .as_deref()
                    .map_or_else(|| allow(Verb::Patch, "patch"), allow_subresource)?;
                let patch = parse_patch(body, options.subresource.as_deref())?;
                // Against a field that is not kept, a patch would seem needless or never done.
                let kept = kind.fields.as_ref().filter(|_| options.subresource.is_none()).map(|it| &it.kept);
                if let Some(pointer) = kept.and_then(|kept| kept.uncovered_by(&patch)) {
                    let (pointer, alias) = (printable(&pointer, 100), &kind.alias);
                    return Err(format!("{pointer} is not among the fields that {alias} keeps").into());
                }
                Change::Patch { patch, subresource: options.subresource }
            }
            Intent::Delete(..) => allow(Verb::Delete, "delete").map(|()| Change::Delete(options.deletion))?,
            Intent::Evict(..) => allow(Verb::Evict, "evict").map(|()| Change::Evict)?,
            Intent::AddFinalizer(..) => {
                self.allow_finalizer(kind, body).map(|()| Change::AddFinalizer(body.into()))?
            }
            Intent::RemoveFinalizer(..) => {
                self.allow_finalizer(kind, body).map(|()| Change::RemoveFinalizer(body.into()))?
            }
            Intent::SetStatus(_) => {
                allow_subresource("status")?;
                Change::SetStatus { status: parse_status(body)?, fallback: options.fallback }
            }
        };
        let target = match key {
            Some(key) => self.locate(Target { source, key: key.clone() })?,
            None => self.primary_target().ok_or("there is no reconciled object")?,
        };
        let known = if options.unguarded { Known::Unread } else { self.seen(&target) };
        require(options.unguarded || !matches!(known, Known::Unread), || {
            "this pass did not read the object".into()
        })?;
        Ok(self.checked(target, change, known, options.after))
    }

    /// Completes a step with what the writer needs to know of its target's kind and owners.
    pub(super) fn checked(&self, target: Target, change: Change, known: Known, after: Vec<usize>) -> Step {
        let references = match &change {
            Change::Apply { object, .. }
            | Change::Create { object, .. }
            | Change::Patch { patch: object, .. } => object["metadata"]["ownerReferences"].as_array(),
            _ => None,
        };
        let owner = |reference: &Value| {
            let mut owner = Owner::named(&self.grant, &target, reference, |it| self.is_namespaced(it))?;
            // Another alias of its kind may have another version.
            if let Some(primary) =
                self.primary_target().filter(|_| self.primary().is_some_and(|it| it.uid() == owner.uid))
            {
                owner.target = primary;
            }
            Some(owner)
        };
        let owners = references.into_iter().flatten().filter_map(owner).collect();
        let definition = self.definition(&target.source);
        Step { target, change, known, after, previous: None, owners, definition }
    }

    pub(super) fn allow_finalizer(&self, kind: &Kind, name: &str) -> Result<(), Refusal> {
        require(is_qualified_name(name) && self.grant.manifest.declares_finalizer(kind, name), || {
            format!("the manifest declares no finalizer \"{}\" for {}", printable(name, 300), kind.alias)
        })
    }
}

/// Metadata that only the API server sets, and that a copied object would otherwise carry along.
pub const SERVER_FIELDS: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

fn parse_patch(text: &str, subresource: Option<&str>) -> Result<Value, Refusal> {
    let patch = parse_object(text)?;
    // Where a kind has no status subresource, such a patch goes to the object itself.
    let is_status_only = patch.as_object().is_some_and(|members| members.keys().all(|name| name == "status"));
    require(subresource != Some("status") || is_status_only, || {
        "a patch of status may hold only status".into()
    })?;
    if let Some(metadata) = patch.get("metadata") {
        let metadata = metadata.as_object().ok_or("metadata is not an object")?;
        require(!metadata.contains_key("finalizers"), || "finalizers change only by their own steps".into())?;
        if let Some(field) = SERVER_FIELDS.iter().find(|field| metadata.contains_key(**field)) {
            return Err(format!("metadata.{field} is not the policy's to patch").into());
        }
    }
    Ok(patch)
}

fn check_event(event: &Event) -> Result<(), Refusal> {
    let is_name = |text: &str, inner| text.len() <= 128 && is_word(text, inner);
    require(is_name(&event.reason, "-_."), || {
        "the reason must be one word of at most 128 characters".into()
    })?;
    require(event.component.as_deref().is_none_or(|name| is_name(name, "-_./")), || {
        "invalid component".into()
    })?;
    match event.annotations.keys().find(|key| !is_qualified_name(key)) {
        Some(key) => Err(format!("\"{}\" is not a valid annotation key", printable(key, 100)).into()),
        None => Ok(()),
    }
}

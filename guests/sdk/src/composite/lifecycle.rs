//! The stages of one pass.

use anyhow::{Context, Result, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Cleanup, Composite, Phase,
    levels::Level,
    refusal::Reporter,
    walk::{Direction, Walk},
};
use crate::{
    Object, Pass, Step,
    conditions::{self, State},
    telemetry::{debug, span},
};

/// What can be read of any parent, however invalid.
#[derive(Deserialize)]
pub(super) struct Head {
    metadata: ObjectMeta,
    #[serde(default)]
    status: Value,
}

impl Head {
    fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    fn stored_status(&self) -> Value {
        self.status.as_object().cloned().unwrap_or_default().into()
    }

    fn has_finalizer(&self, name: &str) -> bool {
        self.metadata.finalizers.iter().flatten().any(|finalizer| finalizer == name)
    }
}

fn is_initialized(status: &Value) -> bool {
    status["conditions"].as_array().is_some_and(|conditions| !conditions.is_empty())
}

impl<Spec, Status> Composite<Spec, Status>
where
    Spec: DeserializeOwned,
    Status: Clone + Default + Serialize + DeserializeOwned,
{
    pub(super) fn reconcile(&self, pass: &Pass, levels: &[Level], head: &Head) -> Result<()> {
        let _reconcile = span("Reconcile", &[("reconciler", self.name)]);
        let cleanup = self.cleanup.map_or(Ok(Cleanup::Finalizer), |choose| choose(pass))?;
        let finalizer = self.finalizer.filter(|_| cleanup == Cleanup::Finalizer);
        // This comes before validation, so that a change of strategy frees invalid parents too.
        if let Some(unwanted) = self.finalizer.filter(|name| finalizer.is_none() && head.has_finalizer(name))
        {
            debug("removing the finalizer of another strategy");
            pass.remove_finalizer(self.kind, pass.key(), unwanted);
            return Ok(());
        }

        let parent = match self.admit(pass, head) {
            Ok(parent) => parent,
            Err(error) => {
                pass.warn("ValidationFailed", &format!("{error:#}"));
                pass.retry(&format!("validation failed: {error:#}"));
                return Ok(());
            }
        };
        if let Some(state) = self.initial_condition
            && !head.is_deleting()
            && !is_initialized(&head.status)
        {
            return self.write_first_status(pass, head, &parent, state).context("initializing");
        }

        let handled = finalizer.map(|name| self.handle_finalizer(pass, levels, head, &parent, name));
        let walk = match handled.transpose()? {
            Some(Finalizer::Edited) => {
                debug("status skipped");
                return Ok(());
            }
            Some(Finalizer::Holding(walk)) => walk,
            _ if head.is_deleting() => self.stand_by(&parent),
            _ => {
                debug("operating");
                self.operands.walk(pass, &parent, levels, Direction::Ensure)
            }
        };
        walk.errors.iter().for_each(|error| pass.retry(error));
        if let Err(error) = self.update_status(pass, head, &parent, &walk) {
            pass.retry(&format!("updating the status: {error:#}"));
        }
        Ok(())
    }

    /// The parent with its defaults, if it is valid or on its way out.
    fn admit(&self, pass: &Pass, head: &Head) -> Result<Object<Spec, Status>> {
        let mut parent = pass.object(self.kind)?.context("the parent is gone")?;
        debug("defaulting");
        (self.defaults)(&mut parent);
        if !head.is_deleting() {
            debug("validating");
            (self.validate)(&parent)?;
        }
        Ok(parent)
    }

    fn write_first_status(
        &self,
        pass: &Pass,
        head: &Head,
        parent: &Object<Spec, Status>,
        state: State<'_>,
    ) -> Result<()> {
        let mut conditions = Vec::new();
        conditions::set(&mut conditions, state, head.metadata.generation, pass.now());
        let status = match self.initialize {
            Some(initialize) => crate::json::to_value(&initialize(parent, conditions.remove(0))?)?,
            None => {
                let mut status = head.status.as_object().cloned().unwrap_or_default();
                status.insert("conditions".into(), json!(conditions));
                status.into()
            }
        };
        ensure!(is_initialized(&status), "the first status has no condition");
        // The write itself brings the next pass, and a failed one is retried with backoff.
        pass.set_status(&status)?;
        debug("initial status written");
        Ok(())
    }

    fn handle_finalizer(
        &self,
        pass: &Pass,
        levels: &[Level],
        head: &Head,
        parent: &Object<Spec, Status>,
        name: &str,
    ) -> Result<Finalizer> {
        debug("handling finalizers");
        let _handler = span("cleanupHandler", &[]);
        Ok(match (head.is_deleting(), head.has_finalizer(name)) {
            (false, false) => {
                self.report_refusal(pass, head, &[pass.add_finalizer(self.kind, pass.key(), name)])?;
                Finalizer::Edited
            }
            // The children are meant to stay. Once the collector has disowned them, cleanup passes them by.
            (true, true) if head.has_finalizer("orphan") => Finalizer::Holding(self.stand_by(parent)),
            (true, true) => {
                let walk = self.operands.walk(pass, parent, levels, Direction::Cleanup);
                if !walk.done {
                    return Ok(Finalizer::Holding(walk));
                }
                self.report_refusal(pass, head, &walk.steps)?;
                pass.remove_finalizer(self.kind, pass.key(), name).after_all(&walk.steps);
                Finalizer::Edited
            }
            _ => Finalizer::InOrder,
        })
    }

    fn reporter<'a>(&self, pass: &'a Pass, head: &'a Head) -> Reporter<'a> {
        let Self { initial_condition, error_at, .. } = *self;
        Reporter {
            pass,
            stored: &head.status,
            generation: head.metadata.generation,
            initial_condition,
            error_at,
        }
    }

    /// Leaves the status as it is, unless one of `steps` is refused.
    fn report_refusal(&self, pass: &Pass, head: &Head, steps: &[Step]) -> Result<()> {
        if self.status.is_none() || steps.is_empty() {
            return Ok(());
        }
        self.reporter(pass, head).plan(&head.stored_status(), head.stored_status(), steps)
    }

    /// Runs no operand.
    fn stand_by(&self, parent: &Object<Spec, Status>) -> Walk {
        Walk { suspended: (self.operands.is_suspended)(parent), ..Walk::default() }
    }

    fn update_status(
        &self,
        pass: &Pass,
        head: &Head,
        parent: &Object<Spec, Status>,
        walk: &Walk,
    ) -> Result<()> {
        let Some(update) = self.status else {
            debug("status skipped");
            return Ok(());
        };
        debug("computing status");
        let (mut status, phase) = (parent.status.clone().unwrap_or_default(), phase(head, walk));
        update(pass, parent, phase, &mut status)?;
        let mut status = crate::json::to_value(&status)?;
        ensure!(
            is_initialized(&status) || self.initial_condition.is_none() || head.is_deleting(),
            "it has no condition, so the parent would be initialized again"
        );
        if status == json!(Status::deserialize(&head.status).ok()) {
            debug("status unchanged");
            // The stored one may have fields that `Status` lacks.
            status = head.stored_status();
        } else {
            debug("status changed");
        }
        // A hook that was told of success may have claimed it in any field.
        let otherwise = if phase == Phase::Ready { head.stored_status() } else { status.clone() };
        let reporter = self.reporter(pass, head);
        reporter.plan(&reporter.cleared(status), otherwise, &walk.steps)
    }
}

enum Finalizer {
    /// Adding or removing it is all that is left of this pass.
    Edited,
    /// Cleanup is unfinished.
    Holding(Walk),
    /// There is nothing to do about it.
    InOrder,
}

fn phase(head: &Head, walk: &Walk) -> Phase {
    match walk {
        Walk { suspended: true, .. } => Phase::Suspended,
        _ if head.is_deleting() => Phase::Deleting,
        Walk { errors, .. } if !errors.is_empty() => Phase::Failed,
        Walk { done: true, changed: false, .. } => Phase::Ready,
        _ => Phase::Progressing,
    }
}

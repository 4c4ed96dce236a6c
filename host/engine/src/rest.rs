//! Telling, without the guest, that another pass would change nothing.
//!
//! A controller that names its `fields` is woken as any other: by its object, by what it read, and by what it applied
//! or created. It is called again only if something that it read has changed, or if what it wrote is no longer as it
//! left it. That is judged by what the cache holds, so it does not matter whether a reply or the watch came first.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use tenon_model::{
    Decision, Object, json,
    pass::Subject,
    plan::{Change, Known, Target},
    write::{Outcome, Outcomes},
};

use crate::{Revision, Wakeup, wakeup::Wake};

/// Wakes an object, and notes that its last pass is out of date.
pub(crate) struct Alarm {
    has_rung: AtomicBool,
    waker: Arc<dyn Wake>,
}

/// For an object that was only written. Whether a change to that matters is left to [`Rest::holds`].
pub(crate) struct Nudge(pub(crate) Arc<Alarm>);

/// How a complete pass left things. The objects are the cache's own, so keeping them costs little.
pub(crate) struct Rest {
    alarm: Arc<Alarm>,
    /// A version of the reconciled object that looks to the controller as the one that it was given.
    primary: Arc<Object>,
    /// The version that the plan left it at, if it had steps for it.
    primary_left_at: Option<u64>,
    children: Box<[Child]>,
}

struct Child {
    target: Target,
    left_as: Arc<Object>,
    wanted: Wanted,
}

/// What a step wants of its child.
#[derive(Clone, Copy)]
enum Wanted {
    Existence,
    AllButStatus,
    All,
}

impl Alarm {
    pub(crate) fn new(waker: Arc<dyn Wake>) -> Arc<Self> {
        Arc::new(Self { has_rung: false.into(), waker })
    }
}

impl Wake for Alarm {
    fn wake(&self, why: Wakeup) {
        self.has_rung.store(true, SeqCst);
        self.waker.wake(why);
    }
}

impl Wake for Nudge {
    fn wake(&self, why: Wakeup) {
        match why {
            Wakeup::Changed(..) => self.0.waker.wake(why),
            _ => self.0.wake(why),
        }
    }
}

impl Rest {
    /// `None` if the next wake-up needs a pass whatever it is for. The pass must have ended as done.
    pub(crate) fn after(decision: &Decision, outcomes: &Outcomes, alarm: Arc<Alarm>) -> Option<Self> {
        let (grant, subject) = (decision.pass.grant(), decision.pass.input().subject.as_ref()?);
        grant.manifest.controllers[subject.controller].fields.as_ref()?;
        // The next pass would no longer be told of these.
        if !decision.pass.input().last_failures.is_empty() {
            return None;
        }
        let own =
            Target { source: grant.manifest.primary_source(subject.controller), key: subject.key.clone() };
        let (primary, mut primary_left_at, mut children) = (subject.object.clone()?, None, Vec::new());
        for (step, outcome) in decision.plan.as_ref().ok()?.steps.iter().zip(&outcomes.steps) {
            let left_as = match (outcome, &step.known) {
                (Outcome::Changed(written), _) => written.after.as_ref(),
                (Outcome::Unchanged, Known::Present(known)) => Some(known),
                (Outcome::Unchanged | Outcome::Kept(_), _) => None,
                _ => return None,
            };
            let wanted = match &step.change {
                _ if step.target == own => {
                    primary_left_at = primary_left_at.max(Some(left_as?.version()));
                    continue;
                }
                _ if !grant.kind(&step.target.source).is_readable() => continue,
                Change::Create { .. } => Wanted::Existence,
                Change::Apply { object, .. } if object.get("status").is_none() => Wanted::AllButStatus,
                Change::Apply { .. } | Change::Shed { .. } => Wanted::All,
                // The guest may have read too few of its fields to notice that this has been undone.
                Change::Patch { .. } | Change::AddFinalizer(_) | Change::RemoveFinalizer(_)
                    if !matches!(step.known, Known::Unread) =>
                {
                    Wanted::All
                }
                _ => continue,
            };
            children.push(Child { target: step.target.clone(), left_as: left_as?.clone(), wanted });
        }
        Some(Self { alarm, primary, primary_left_at, children: children.into() })
    }

    /// Whether the changes that have woken the object leave the last pass as good as a new one.
    pub(crate) fn holds(&mut self, revision: &Revision, subject: &Subject, woken_by: &[Wakeup]) -> bool {
        let Some(now) = &subject.object else { return false };
        let (controller, before) = (
            &revision.spec.grant.manifest.controllers[subject.controller],
            std::mem::replace(&mut self.primary, now.clone()),
        );
        woken_by.iter().all(|why| matches!(why, Wakeup::Changed(..)))
            && !self.alarm.has_rung.load(SeqCst)
            && self.primary_left_at.is_none_or(|version| version == now.version())
            && (Arc::ptr_eq(&before, now) || controller.is_told_the_same(&before, now))
            && self.children.iter_mut().all(|child| child.holds(revision))
    }
}

impl Child {
    fn holds(&mut self, revision: &Revision) -> bool {
        let Some(now) = revision.peek(&self.target.source, &self.target.key) else { return false };
        let before = std::mem::replace(&mut self.left_as, now.clone());
        before.uid() == now.uid()
            && match self.wanted {
                _ if before.version() == now.version() => true,
                Wanted::Existence => true,
                Wanted::AllButStatus => json::same_but_for_version(before.text(), now.text(), Some("status")),
                Wanted::All => false,
            }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::{Value, json};
    use tenon_model::{
        PassError,
        pass::{Intent, Pass, QueryDraft},
    };

    use super::*;
    use crate::{Cache, Observer, Policy, Report, Revisions, testing::World};

    /// Copies the Widget's spec and a Secret's type into a ConfigMap, and reports that.
    fn copy(pass: &mut Pass) -> Result<(), PassError> {
        let widget: Value = serde_json::from_str(&pass.object().unwrap().unwrap()).unwrap();
        let secret = pass.get(&QueryDraft { kind: "Secret".into(), ..QueryDraft::default() }, "s");
        let secret: Value = serde_json::from_str(&secret.unwrap().unwrap().unwrap()).unwrap();
        let data = json!({"a": widget["spec"]["a"], "type": secret["type"]});
        let child = json!({"metadata": {"name": "c"}, "data": data});
        pass.step(Intent::Apply("ConfigMap".into(), child.to_string())).unwrap();
        pass.step(Intent::SetStatus(json!({"done": true}).to_string())).unwrap();
        Ok(())
    }

    #[derive(Default)]
    struct Passes(parking_lot::Mutex<usize>);

    impl Observer for Passes {
        fn passed(&self, _: &Report<'_>) {
            *self.0.lock() += 1;
        }
    }

    /// The passes of a start, and then those that a change brings.
    async fn passes(fields: Value, (kind, name, patch): (&str, &str, Value)) -> [usize; 2] {
        let (world, cache, passes) =
            (Arc::<World>::default(), Arc::<Cache>::default(), Arc::<Passes>::default());
        world.put("Widget", "w", json!({"spec": {"a": "1"}}));
        world.put("Secret", "s", json!({"type": "a"}));
        let declare = |manifest: &mut Value| {
            manifest["controllers"][0]["fields"] = fields;
            manifest["kinds"][2] = json!({"alias": "Secret", "apiVersion": "v1", "kind": "Secret", "verbs": ["read"], "fields": ["/type"]});
        };
        let mut active = Arc::into_inner(world.revision_with(&cache, copy, declare).await).unwrap();
        active.spec.observers.push(passes.clone());
        let _policy = Policy::start(cache, Revisions::from(active));
        // The clock is paused, and moves on only when no task has anything to do.
        let idle = async || {
            tokio::time::sleep(Duration::from_secs(1)).await;
            std::mem::take(&mut *passes.0.lock())
        };
        let at_start = idle().await;
        world.put(kind, name, patch);
        [at_start, idle().await]
    }

    #[tokio::test(start_paused = true)]
    async fn a_controller_with_fields_runs_again_only_for_what_it_read_or_someone_undid() {
        for (change, expected) in [
            (("Widget", "w", json!({"spec": {"a": "2"}})), 1),
            (("Widget", "w", json!({"status": null})), 1),
            (("ConfigMap", "c", json!({"data": {"a": "edited"}})), 1),
            (("ConfigMap", "c", json!({"status": {"ready": true}})), 0),
            (("Secret", "s", json!({"type": "b"})), 1),
            (("Secret", "s", json!({"data": {"key": "eA=="}})), 0),
        ] {
            assert_eq!(passes(json!(["/spec"]), change.clone()).await, [1, expected], "{change:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_that_was_reported_is_cleared_once_the_write_has_succeeded() {
        fn report(pass: &mut Pass) -> Result<(), PassError> {
            let has_failed = !pass.input().last_failures.is_empty();
            pass.step(Intent::Apply(
                "ConfigMap".into(),
                json!({"metadata": {"name": "refused"}}).to_string(),
            ))
            .unwrap();
            pass.step(Intent::SetStatus(json!({"hasFailed": has_failed}).to_string())).unwrap();
            Ok(())
        }
        let (world, cache) = (Arc::<World>::default(), Arc::<Cache>::default());
        *world.refusal.lock() =
            Some(tenon_model::write::ApiError::new(403, tenon_model::write::Reason::NotOurs, "no"));
        world.put("Widget", "w", json!({}));
        let active =
            world.revision_with(&cache, report, |it| it["controllers"][0]["fields"] = json!(["/spec"])).await;
        let _policy = Policy::start(cache, Revisions { active: active.clone(), trial: None });
        let has_failed = async || {
            tokio::time::sleep(Duration::from_secs(600)).await;
            let widget = active.peek(&active.spec.grant.manifest.primary_source(0), &"n/w".into());
            widget.unwrap().field::<bool>("/status/hasFailed")
        };
        assert_eq!(has_failed().await, Some(true));
        *world.refusal.lock() = None;
        assert_eq!(has_failed().await, Some(false));
    }

    #[tokio::test(start_paused = true)]
    async fn a_write_through_an_alias_with_fewer_fields_does_not_stand_for_the_whole_object() {
        fn twice(pass: &mut Pass) -> Result<(), PassError> {
            pass.get(&QueryDraft { kind: "Slim".into(), ..QueryDraft::default() }, "w").unwrap().unwrap();
            let label = json!({"metadata": {"labels": {"seen": "yes"}}});
            pass.step(Intent::Patch("Slim".into(), "n/w".into(), label.to_string())).unwrap();
            pass.step(Intent::SetStatus(json!({"done": true}).to_string())).unwrap();
            Ok(())
        }
        let (world, cache) = (Arc::<World>::default(), Arc::<Cache>::default());
        world.put("Widget", "w", json!({"status": {"done": true}}));
        let slim = json!({"alias": "Slim", "apiVersion": "v1", "kind": "Widget", "verbs": ["read", "patch"], "fields": []});
        let active = world.revision_with(&cache, twice, |it| it["kinds"][2] = slim).await;
        let policy = Policy::start(cache, Revisions { active, trial: None });
        tokio::time::sleep(Duration::from_secs(600)).await;
        assert_eq!((world.sent.lock().len(), policy.probe().failing(0).0), (1, 0));
    }

    #[tokio::test(start_paused = true)]
    async fn a_controller_that_is_given_its_status_runs_again_for_its_own_writes() {
        let change = ("ConfigMap", "c", json!({"status": {"ready": true}}));
        assert_eq!(passes(Value::Null, change.clone()).await, [2, 1]);
        assert_eq!(passes(json!(["/spec", "/status"]), change).await, [2, 0]);
    }
}

//! The `plan` interface.

use tenon_model::{
    Key,
    pass::{Intent, StepOption},
    plan::{self, Propagation},
};
use wasmtime::{Result, component::Resource};

use super::{State, handle, number, wit};

type Step = Resource<wit::plan::Step>;
type Event = Resource<wit::plan::Event>;

impl From<wit::types::Key> for Key {
    fn from(key: wit::types::Key) -> Self {
        Self::new(key.namespace.as_deref(), &key.name)
    }
}

impl State {
    fn step(&mut self, intent: Intent) -> Result<Step> {
        handle(self.pass.step(intent)?)
    }

    fn refine(&mut self, step: &Step, option: StepOption) -> Result<()> {
        Ok(self.pass.refine(number(step), option)?)
    }

    fn amend(&mut self, event: &Event, bytes: usize, change: impl FnOnce(&mut plan::Event)) -> Result<()> {
        Ok(self.pass.event(number(event), bytes, change)?)
    }
}

impl wit::plan::Host for State {
    fn apply(&mut self, kind: String, object: String) -> Result<Step> {
        self.step(Intent::Apply(kind, object))
    }

    fn create(&mut self, kind: String, object: String) -> Result<Step> {
        self.step(Intent::Create(kind, object))
    }

    fn patch(&mut self, kind: String, target: wit::types::Key, patch: String) -> Result<Step> {
        self.step(Intent::Patch(kind, target.into(), patch))
    }

    fn delete(&mut self, kind: String, target: wit::types::Key) -> Result<Step> {
        self.step(Intent::Delete(kind, target.into()))
    }

    fn evict(&mut self, kind: String, target: wit::types::Key) -> Result<Step> {
        self.step(Intent::Evict(kind, target.into()))
    }

    fn add_finalizer(&mut self, kind: String, target: wit::types::Key, name: String) -> Result<Step> {
        self.step(Intent::AddFinalizer(kind, target.into(), name))
    }

    fn remove_finalizer(&mut self, kind: String, target: wit::types::Key, name: String) -> Result<Step> {
        self.step(Intent::RemoveFinalizer(kind, target.into(), name))
    }

    fn set_status(&mut self, status: String) -> Result<Step> {
        self.step(Intent::SetStatus(status))
    }

    fn emit(&mut self, reason: String, message: String) -> Result<Event> {
        handle(self.pass.emit(reason, message)?)
    }

    fn wake_at(&mut self, time: u64) -> Result<()> {
        self.pass.wake_at(time);
        Ok(())
    }

    fn retry(&mut self, reason: String) -> Result<()> {
        Ok(self.pass.retry(reason)?)
    }

    fn remember(&mut self, note: String) -> Result<()> {
        Ok(self.pass.remember(note)?)
    }

    fn unfinished(&mut self) -> Result<()> {
        self.pass.leave_unfinished();
        Ok(())
    }

    fn start_over(&mut self) -> Result<()> {
        self.pass.ask_to_start_over();
        Ok(())
    }

    fn skip(&mut self) -> Result<()> {
        Ok(self.pass.skip()?)
    }
}

impl wit::plan::HostStep for State {
    fn after(&mut self, step: Step, earlier: Step) -> Result<()> {
        self.refine(&step, StepOption::After(number(&earlier)))
    }

    fn unowned(&mut self, step: Step) -> Result<()> {
        self.refine(&step, StepOption::Unowned)
    }

    fn adopt(&mut self, step: Step) -> Result<()> {
        self.refine(&step, StepOption::Adopt)
    }

    fn unguarded(&mut self, step: Step) -> Result<()> {
        self.refine(&step, StepOption::Unguarded)
    }

    fn subresource(&mut self, step: Step, name: String) -> Result<()> {
        self.refine(&step, StepOption::Subresource(name))
    }

    fn grace_period(&mut self, step: Step, seconds: u32) -> Result<()> {
        self.refine(&step, StepOption::GracePeriod(seconds))
    }

    fn exact(&mut self, step: Step) -> Result<()> {
        self.refine(&step, StepOption::Exact)
    }

    fn propagation(&mut self, step: Step, policy: wit::plan::Propagation) -> Result<()> {
        let policy = match policy {
            wit::plan::Propagation::Background => Propagation::Background,
            wit::plan::Propagation::Foreground => Propagation::Foreground,
            wit::plan::Propagation::Orphan => Propagation::Orphan,
        };
        self.refine(&step, StepOption::Propagation(policy))
    }

    fn cluster(&mut self, step: Step, name: String) -> Result<()> {
        self.refine(&step, StepOption::Cluster(name))
    }

    fn otherwise(&mut self, step: Step, status: String) -> Result<()> {
        self.refine(&step, StepOption::Otherwise(status))
    }

    fn error_at(&mut self, step: Step, pointer: String) -> Result<()> {
        self.refine(&step, StepOption::ErrorAt(pointer))
    }

    fn drop(&mut self, _: Step) -> Result<()> {
        Ok(())
    }
}

impl wit::plan::HostEvent for State {
    fn warning(&mut self, event: Event) -> Result<()> {
        self.amend(&event, 0, |event| event.warning = true)
    }

    fn annotate(&mut self, event: Event, key: String, value: String) -> Result<()> {
        self.amend(&event, key.len() + value.len(), |event| drop(event.annotations.insert(key, value)))
    }

    fn component(&mut self, event: Event, name: String) -> Result<()> {
        self.amend(&event, name.len(), |event| event.component = Some(name))
    }

    fn after(&mut self, event: Event, step: Step) -> Result<()> {
        self.amend(&event, 0, |event| event.after.push(number(&step)))
    }

    fn if_changed(&mut self, event: Event, step: Step) -> Result<()> {
        self.amend(&event, 0, |event| event.if_changed.push(number(&step)))
    }

    fn if_failed(&mut self, event: Event, step: Step) -> Result<()> {
        self.amend(&event, 0, |event| event.if_failed.push(number(&step)))
    }

    fn drop(&mut self, _: Event) -> Result<()> {
        Ok(())
    }
}

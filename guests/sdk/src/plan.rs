//! Planning writes, Events and wake-ups. Nothing happens until the pass returns.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    Key, Kind, Pass, json,
    sys::{self, plan},
};

/// A planned write. Steps are independent unless ordered by [`Self::after`] or aimed at one object.
pub struct Step(pub(crate) plan::Step);

/// A planned Event on the reconciled object.
pub struct Event(plan::Event);

/// What happens to a deleted object's dependents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    /// They go afterwards.
    Background,
    /// They go first.
    Foreground,
    /// They stay.
    Orphan,
}

pub(crate) fn target(key: impl Into<Key>) -> sys::Key {
    let Key { namespace, name } = key.into();
    sys::Key { namespace, name }
}

impl Pass {
    /// Makes an object match `object` by server-side apply, owned by the reconciled object.
    ///
    /// Its type and namespace are filled in. Nothing is sent if it matches already, and an object that is
    /// someone else's is left alone, which fails the step.
    pub fn apply<T>(&self, kind: Kind<T>, object: &impl Serialize) -> Result<Step> {
        Ok(Step(plan::apply(kind.alias, &json::to_string(object)?)))
    }

    /// Creates an object if it is absent, owned by the reconciled object. Never updates it.
    pub fn create<T>(&self, kind: Kind<T>, object: &impl Serialize) -> Result<Step> {
        Ok(Step(plan::create(kind.alias, &json::to_string(object)?)))
    }

    /// Merges a JSON patch into an object that this pass read, unless it has changed since.
    pub fn patch<T>(&self, kind: Kind<T>, key: impl Into<Key>, patch: &impl Serialize) -> Result<Step> {
        Ok(Step(plan::patch(kind.alias, &target(key), &json::to_string(patch)?)))
    }

    /// Deletes an object that this pass read, but not a later one of the same name.
    pub fn delete<T>(&self, kind: Kind<T>, key: impl Into<Key>) -> Step {
        Step(plan::delete(kind.alias, &target(key)))
    }

    /// Evicts a Pod that this pass read, honouring disruption budgets.
    pub fn evict<T>(&self, kind: Kind<T>, key: impl Into<Key>) -> Step {
        Step(plan::evict(kind.alias, &target(key)))
    }

    /// Adds a declared finalizer to an object that this pass read.
    pub fn add_finalizer<T>(&self, kind: Kind<T>, key: impl Into<Key>, name: &str) -> Step {
        Step(plan::add_finalizer(kind.alias, &target(key), name))
    }

    /// Removes a declared finalizer from an object that this pass read.
    pub fn remove_finalizer<T>(&self, kind: Kind<T>, key: impl Into<Key>, name: &str) -> Step {
        Step(plan::remove_finalizer(kind.alias, &target(key), name))
    }

    /// Sets the reconciled object's whole status. Only the difference is written.
    ///
    /// Put it [`Step::after`] the writes that it reports on, and give it [`Step::error_at`] or a `Ready` condition.
    pub fn set_status(&self, status: &impl Serialize) -> Result<Step> {
        Ok(Step(plan::set_status(&json::to_string(status)?)))
    }

    /// Plans a Normal Event. The reason is one word in upper camel case.
    pub fn emit(&self, reason: &str, message: &str) -> Event {
        Event(plan::emit(reason, message))
    }

    /// Plans a Warning Event.
    pub fn warn(&self, reason: &str, message: &str) -> Event {
        let event = self.emit(reason, message);
        event.0.warning();
        event
    }

    /// Runs again no later than `time`, whatever backoff is in force. The earliest request wins, and each
    /// pass replaces the requests of the one before.
    pub fn wake_at(&self, time: Timestamp) {
        plan::wake_at(time.as_nanosecond().max(0).try_into().unwrap_or(u64::MAX));
    }

    /// [`Self::wake_at`], counted from now.
    pub fn wake_after(&self, delay: Duration) {
        self.wake_at(self.now().checked_add(delay).unwrap_or(Timestamp::MAX));
    }

    /// Carries out the plan, then counts the pass as failed and retries it with backoff.
    pub fn retry(&self, reason: &str) {
        plan::retry(reason);
    }
}

impl Step {
    fn with(self, change: impl FnOnce(&plan::Step)) -> Self {
        change(&self.0);
        self
    }

    /// Skips this step unless one planned earlier succeeds. Having nothing to do is success.
    pub fn after(self, earlier: &Step) -> Self {
        self.with(|step| step.after(&earlier.0))
    }

    /// [`Self::after`] for each of several steps.
    pub fn after_all<'a>(self, earlier: impl IntoIterator<Item = &'a Step>) -> Self {
        earlier.into_iter().fold(self, Self::after)
    }

    /// For a status: the one to write instead if a step before it is refused. The default is the current one.
    ///
    /// With neither this nor [`Self::error_at`], a `Ready` condition in the planned status is set to `False`.
    /// A conflict, a timeout or a 429 is no refusal, and leaves the status as it is.
    pub fn otherwise(self, status: &impl Serialize) -> Result<Self> {
        let status = json::to_string(status)?;
        Ok(self.with(|step| step.otherwise(&status)))
    }

    /// For a status: if a step before it is refused, puts the cause at this JSON pointer, such as `/error`, in
    /// [`Self::otherwise`]. Calls add up. Leave that field out of the planned status, so that success clears it.
    pub fn error_at(self, pointer: &str) -> Self {
        self.with(|step| step.error_at(pointer))
    }

    /// For apply and create: adds no owner reference.
    pub fn unowned(self) -> Self {
        self.with(plan::Step::unowned)
    }

    /// For apply: takes over an existing object that has no controller.
    pub fn adopt(self) -> Self {
        self.with(plan::Step::adopt)
    }

    /// For patch, delete and evict: sends the request on every pass, without having read the object.
    pub fn unguarded(self) -> Self {
        self.with(plan::Step::unguarded)
    }

    /// For patch: aims at `status` or `scale`.
    pub fn subresource(self, name: &str) -> Self {
        self.with(|step| step.subresource(name))
    }

    /// For delete: the seconds to stop in.
    pub fn grace_period(self, seconds: u32) -> Self {
        self.with(|step| step.grace_period(seconds))
    }

    /// For delete: what happens to dependents.
    pub fn propagation(self, policy: Propagation) -> Self {
        self.with(|step| {
            step.propagation(match policy {
                Propagation::Background => plan::Propagation::Background,
                Propagation::Foreground => plan::Propagation::Foreground,
                Propagation::Orphan => plan::Propagation::Orphan,
            });
        })
    }

    /// Writes to a member cluster.
    pub fn cluster(self, name: &str) -> Self {
        self.with(|step| step.cluster(name))
    }
}

impl Event {
    fn with(self, change: impl FnOnce(&plan::Event)) -> Self {
        change(&self.0);
        self
    }

    /// Adds an annotation.
    pub fn annotate(self, key: &str, value: &str) -> Self {
        self.with(|event| event.annotate(key, value))
    }

    /// Sets `source.component`, which otherwise names the policy.
    pub fn component(self, name: &str) -> Self {
        self.with(|event| event.component(name))
    }

    /// Sends it only if this step changes something. Conditions add up: all must hold.
    pub fn if_changed(self, step: &Step) -> Self {
        self.with(|event| event.if_changed(&step.0))
    }

    /// Sends it only if this step fails. A conflict is no failure: the pass just runs again.
    pub fn if_failed(self, step: &Step) -> Self {
        self.with(|event| event.if_failed(&step.0))
    }
}

//! What the host remembers about one object between passes.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    Decision, Object, PassResult,
    backoff::Backoff,
    pass::{Input, Previous, Subject},
    write::{Failure, Outcomes},
};

/// One object's state between passes. Losing it costs nothing but a pass.
///
/// `S` is a subscription: whatever wakes the object when the answer to one of its reads changes.
pub struct ObjectState<S> {
    uid: Box<str>,
    /// What the last pass with a plan read.
    subscriptions: Vec<S>,
    /// What the last pass read, if it failed before it had a plan.
    attempted: Vec<S>,
    wake_at: Option<u64>,
    backoff: Backoff,
    failures: Vec<Failure>,
    spared: BTreeSet<String>,
    /// Only for a guest that leaves notes.
    remembered: Option<Box<Remembered>>,
}

struct Remembered {
    previous: Previous,
    /// When the next pass is due even if nothing changes.
    due_at: Option<u64>,
    was_skipped: bool,
    is_unfinished: bool,
}

impl<S> Default for ObjectState<S> {
    fn default() -> Self {
        let (uid, subscriptions, attempted, wake_at, backoff, failures, spared, remembered) =
            Default::default();
        Self { uid, subscriptions, attempted, wake_at, backoff, failures, spared, remembered }
    }
}

impl<S> ObjectState<S> {
    /// Whether it has been about an object that existed.
    pub fn has_seen_object(&self) -> bool {
        !self.uid.is_empty()
    }

    /// Starts afresh if the name now belongs to another object, and returns whether it did.
    pub fn reset_if_replaced(&mut self, object: Option<&Object>) -> bool {
        let replacement = object.filter(|object| *self.uid != *object.uid());
        replacement.map(|object| *self = Self { uid: object.uid().into(), ..Self::default() }).is_some()
    }

    /// Adds the subject, and what the last pass left behind, to the clock and seed in `input`.
    pub fn input(&self, subject: Subject, input: Input) -> Input {
        Input {
            subject: Some(subject),
            last_failures: self.failures.clone(),
            spared: self.spared.clone(),
            previous: self.remembered.as_ref().map(|it| Previous {
                is_due: !it.previous.is_complete || it.due_at.is_some_and(|time| time <= input.now),
                ..it.previous.clone()
            }),
            ..input
        }
    }

    /// Takes in a finished pass. One without a plan replaces nothing that the last plan left: its reads,
    /// its failed writes, and a wake-up that is still to come.
    pub fn record(&mut self, decision: &Decision, outcomes: &Outcomes, subscriptions: Vec<S>) {
        let Ok(plan) = &decision.plan else {
            self.attempted = subscriptions;
            self.remembered.iter_mut().for_each(|it| (it.due_at, it.was_skipped) = (Some(0), false));
            self.wake_at = self.wake_at.filter(|time| *time > decision.pass.input().now);
            return;
        };
        (self.subscriptions, self.attempted) = (subscriptions, Vec::new());
        self.failures = outcomes.failures(decision.pass.grant(), plan);
        self.wake_at = if outcomes.spare(plan, &mut self.spared) { Some(0) } else { plan.wake_at };
        let earlier = self.remembered.take().filter(|_| plan.is_skipped);
        self.remembered = decision.pass.leave(plan, outcomes).map(|previous| {
            let (was_skipped, due_at) = (earlier.is_some(), earlier.map_or(self.wake_at, |it| it.due_at));
            Box::new(Remembered { previous, due_at, was_skipped, is_unfinished: plan.is_unfinished })
        });
    }

    /// Whether a guest that leaves notes wants another pass, which it then gets even if the object is gone.
    pub fn is_awaited(&self) -> bool {
        self.remembered.is_some() && self.wake_at.is_some()
    }

    /// Tells the next pass to reconcile, whatever has changed.
    pub fn make_due(&mut self) {
        self.remembered.iter_mut().for_each(|it| it.due_at = Some(0));
    }

    /// Has the next pass meet the object as if for the first time.
    pub fn make_new(&mut self) {
        self.remembered.iter_mut().for_each(|it| it.previous.is_new = true);
    }

    /// What wakes the object.
    pub fn subscriptions(&self) -> impl Iterator<Item = &S> {
        self.subscriptions.iter().chain(&self.attempted)
    }

    /// How long from `now` until the wake-up that the policy asked for.
    pub fn wake_in(&self, now: u64) -> Option<Duration> {
        self.wake_at.map(|time| Duration::from_nanos(time.saturating_sub(now)))
    }

    /// How long from `now` until the next pass, unless a change comes first. Each call counts towards the backoff.
    pub fn requeue_after(&mut self, result: &PassResult, now: u64) -> Option<Duration> {
        let wake_in = self.wake_in(now);
        let Some(remembered) = &mut self.remembered else { return self.backoff.next(result, wake_in) };
        if std::mem::take(&mut remembered.was_skipped) {
            return remembered.due_at.map(|time| Duration::from_nanos(time.saturating_sub(now)));
        }
        let next = if remembered.is_unfinished { Backoff::next_within } else { Backoff::next };
        let delay = next(&mut self.backoff, result, wake_in);
        let planned = delay.map(|delay| now.saturating_add(delay.as_nanos() as u64));
        remembered.due_at = planned.into_iter().chain(remembered.due_at).min();
        delay
    }
}

//! Sharing the slots and the processors between policies, so that none can starve another.

use std::{collections::HashMap, num::NonZero, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};

use crate::SLOTS;

pub(crate) struct Shares {
    /// By policy, for those that hold a slot.
    holders: Mutex<Holders>,
    freed: Notify,
    /// Turns on a processor.
    turns: Semaphore,
    processors: usize,
}

#[derive(Default)]
struct Holders {
    taken: usize,
    policies: HashMap<Arc<str>, Holder>,
}

struct Holder {
    slots: usize,
    /// Limits what the policy has in the shared line for turns, so that policies alternate there.
    line: Arc<Semaphore>,
}

/// One of the pool's slots. A full pool fails at once, so calls wait for this instead.
pub(crate) struct Slot<'a> {
    shares: &'a Shares,
    policy: Arc<str>,
    line: Arc<Semaphore>,
}

impl Shares {
    pub(crate) fn new() -> Self {
        let processors = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            holders: Mutex::default(),
            freed: Notify::new(),
            turns: Semaphore::new(processors),
            processors,
        }
    }

    /// A policy gets a slot while it holds fewer than are free. So busy policies end up with equal shares, and
    /// leave as many again for the others.
    pub(crate) async fn slot(&self, policy: &str) -> Slot<'_> {
        loop {
            let freed = self.freed.notified();
            if let Some(slot) = self.try_slot(policy) {
                return slot;
            }
            freed.await;
        }
    }

    fn try_slot(&self, policy: &str) -> Option<Slot<'_>> {
        let Holders { taken, policies } = &mut *self.holders.lock();
        if policies.get(policy).map_or(0, |holder| holder.slots) >= SLOTS - *taken {
            return None;
        }
        let policy = Arc::<str>::from(policy);
        let new = || Holder { slots: 0, line: Semaphore::new(self.processors).into() };
        let holder = policies.entry(policy.clone()).or_insert_with(new);
        (holder.slots, *taken) = (holder.slots + 1, *taken + 1);
        Some(Slot { shares: self, policy, line: holder.line.clone() })
    }
}

impl Slot<'_> {
    /// Waits for a turn on a processor. Without turns, every spinning guest would get a slice before each step of
    /// every other task.
    pub(crate) async fn turn(&self) -> [Option<SemaphorePermit<'_>>; 2] {
        [self.line.acquire().await.ok(), self.shares.turns.acquire().await.ok()]
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let Holders { taken, policies } = &mut *self.shares.holders.lock();
        *taken -= 1;
        match policies.get_mut(&self.policy) {
            Some(holder) if holder.slots > 1 => holder.slots -= 1,
            _ => drop(policies.remove(&self.policy)),
        }
        self.shares.freed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, future::join_all};

    use super::*;

    #[test]
    fn greedy_policies_come_to_equal_shares_and_leave_room_for_another() {
        let shares = Shares::new();
        let grab = |policy| std::iter::from_fn(|| shares.slot(policy).now_or_never()).collect::<Vec<_>>();
        let (mut first, mut second) = (grab("first"), grab("second"));
        assert_eq!((first.len(), second.len()), (64, 32));
        for _ in 0..SLOTS {
            first.pop();
            second.extend(grab("second"));
            first.extend(grab("first"));
        }
        assert!(first.len().abs_diff(second.len()) <= 2, "{} and {}", first.len(), second.len());
        assert!(grab("third").len() >= 16);
    }

    #[tokio::test]
    async fn a_policy_with_one_call_does_not_wait_behind_all_of_anothers() {
        let shares = Shares { processors: 1, turns: Semaphore::new(1), ..Shares::new() };
        let order = Mutex::new(Vec::new());
        let call = async |policy| {
            let slot = shares.slot(policy).await;
            let _turn = slot.turn().await;
            tokio::task::yield_now().await;
            order.lock().push(policy);
        };
        join_all(std::iter::repeat_n("busy", 20).chain(["calm"]).map(call)).await;
        assert_eq!(order.lock()[..3], ["busy", "calm", "busy"]);
    }
}

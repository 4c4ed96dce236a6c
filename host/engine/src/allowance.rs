//! How many objects a policy may delete in a minute.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use tenon_model::write::ApiError;
use tokio::time::Instant;

const WINDOW: Duration = Duration::from_secs(60);
/// Every object that was held back wakes when there is room, so they must not do so for each single deletion.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// The reason of a deletion that was held back.
pub(crate) const HELD_BACK: &str = "DeletesPerMinute";

/// The times of the last minute's deletions. It belongs to the policy, so a swap does not refill it.
#[derive(Default)]
pub(crate) struct Allowance(Mutex<VecDeque<Instant>>);

impl Allowance {
    /// Counts one deletion, unless it would be more than `limit` within a minute.
    pub(crate) fn spend(&self, limit: u32) -> Result<(), ApiError> {
        let mut spent = self.0.lock();
        while spent.pop_front_if(|at| at.elapsed() >= WINDOW).is_some() {}
        if spent.len() >= limit as usize {
            let message = format!("held back: the policy has reached its limit of {limit} deletesPerMinute");
            return Err(ApiError::new(429, HELD_BACK, message));
        }
        spent.push_back(Instant::now());
        Ok(())
    }

    /// Takes back a deletion that did not happen.
    pub(crate) fn refund(&self) {
        self.0.lock().pop_back();
    }

    /// How long to wait for room for another.
    pub(crate) fn next_in(&self) -> Duration {
        self.0
            .lock()
            .front()
            .map_or(WINDOW, |oldest| WINDOW.saturating_sub(oldest.elapsed()))
            .max(SHORTEST_WAIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn no_minute_holds_more_deletions_than_the_limit() {
        let allowance = Allowance::default();
        allowance.spend(2).unwrap();
        tokio::time::advance(WINDOW / 2).await;
        allowance.spend(2).unwrap();
        assert_eq!(allowance.spend(2).unwrap_err().reason, HELD_BACK);
        assert_eq!(allowance.next_in(), WINDOW / 2);
        tokio::time::advance(WINDOW / 2).await;
        assert_eq!(allowance.next_in(), SHORTEST_WAIT);
        allowance.spend(2).unwrap();
        assert!(allowance.spend(2).is_err());
    }
}

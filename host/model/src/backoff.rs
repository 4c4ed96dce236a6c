//! When to run an object again.

use std::time::Duration;

use crate::PassResult;

const FIRST_BACKOFF: Duration = Duration::from_millis(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1000);
/// Conflicts in a row that rerun at once. Beyond that the object is contended, and backs off.
const EAGER_CONFLICTS: u32 = 5;
/// The longest wait for a policy that keeps asking to be woken at once.
const LONGEST_SPIN: Duration = Duration::from_secs(1);

/// One object's recent failures, conflicts and immediate wake-ups.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    failures: u32,
    conflicts: u32,
    spins: u32,
}

impl Backoff {
    /// How long until the next pass, unless a change comes first. `wake_in` is what the plan asked for.
    pub(crate) fn next(&mut self, result: &PassResult, wake_in: Option<Duration>) -> Option<Duration> {
        let retry = match result {
            PassResult::Done => {
                (self.failures, self.conflicts) = (0, 0);
                None
            }
            PassResult::Conflict if self.conflicts < EAGER_CONFLICTS => {
                self.conflicts += 1;
                Some(Duration::ZERO)
            }
            PassResult::Conflict | PassResult::Failed(_) => Some(double(&mut self.failures)),
        };
        let wake = if wake_in == Some(Duration::ZERO) {
            Some((double(&mut self.spins) - FIRST_BACKOFF).min(LONGEST_SPIN))
        } else {
            self.spins = 0;
            wake_in
        };
        retry.into_iter().chain(wake).min()
    }

    /// The same for a pass that has not finished its reconcile, and so is no success yet.
    pub(crate) fn next_within(&mut self, result: &PassResult, wake_in: Option<Duration>) -> Option<Duration> {
        let (failures, delay) = (self.failures, self.next(result, wake_in));
        self.failures = self.failures.max(failures);
        delay
    }
}

fn double(count: &mut u32) -> Duration {
    let delay = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(*count)).min(LONGEST_BACKOFF);
    *count = count.saturating_add(1);
    delay
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_double_the_wait_but_never_delay_a_wake_up() {
        let (mut backoff, failed) =
            (Backoff::default(), PassResult::Failed(crate::FailureCause::Error.with("")));
        let waits: Vec<_> = (0..100).map(|_| backoff.next(&failed, None).unwrap().as_millis()).collect();
        assert_eq!((&waits[..3], waits[99]), (&[5, 10, 20][..], 1_000_000));
        assert_eq!(backoff.next(&failed, Some(Duration::from_secs(3))), Some(Duration::from_secs(3)));
        assert_eq!(backoff.next(&PassResult::Done, None), None);
        assert_eq!(backoff.next(&failed, None), Some(FIRST_BACKOFF));
    }

    #[test]
    fn a_pass_within_a_reconcile_does_not_end_the_backoff() {
        let (mut backoff, failed) =
            (Backoff::default(), PassResult::Failed(crate::FailureCause::Error.with("")));
        backoff.next(&failed, None);
        assert_eq!(backoff.next_within(&PassResult::Done, Some(Duration::ZERO)), Some(Duration::ZERO));
        assert_eq!(backoff.next(&failed, None), Some(FIRST_BACKOFF * 2));
    }

    #[test]
    fn endless_conflicts_and_immediate_wake_ups_do_not_spin() {
        for (result, wake) in [(PassResult::Conflict, None), (PassResult::Done, Some(Duration::ZERO))] {
            let mut backoff = Backoff::default();
            let waits: Vec<_> = (0..20).map(|_| backoff.next(&result, wake).unwrap()).collect();
            assert_eq!(waits[0], Duration::ZERO);
            assert!(waits[19] >= LONGEST_SPIN);
        }
    }
}

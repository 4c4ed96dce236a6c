//! How a policy is doing, in a word.

use tenon_api::{ConditionType, Phase, Reason};
use tenon_client::status::PolicyStatus;

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    NoHost,
    Stalled,
    Rejected,
    Degraded,
    NeedsApproval,
    RollingOut,
    Starting,
    Deleting,
    Paused,
    DryRun,
    Running,
}

/// How something looks. Each has a sign of its own beside its colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mood {
    Bad,
    Attention,
    Busy,
    Idle,
    Good,
}

impl Standing {
    pub(crate) fn of(status: &PolicyStatus) -> Self {
        let policy = &status.policy;
        let ready = policy.status.condition(ConditionType::Ready);
        let is = |reason| ready.is_some_and(|ready| ready.has_reason(reason));
        let is_stalled =
            ready.is_some_and(|it| !it.is_true()) && policy.holds(ConditionType::Progressing).is_none();
        let standings = [
            (Self::NoHost, status.lease.is_down()),
            (Self::Rejected, policy.candidate().is_some_and(|it| it.phase == Phase::Rejected)),
            (Self::Starting, !policy.is_observed()),
            (Self::Stalled, is_stalled),
            (Self::Degraded, policy.holds(ConditionType::Degraded).is_some()),
            (Self::NeedsApproval, is(Reason::AwaitingApproval) || is(Reason::NoSamples)),
            (Self::RollingOut, policy.candidate().is_some()),
            (Self::Deleting, policy.object.is_deleting()),
            (Self::Paused, is(Reason::Paused)),
            (Self::DryRun, is(Reason::DryRun)),
            (Self::Running, policy.holds(ConditionType::Ready).is_some()),
        ];
        standings
            .into_iter()
            .find_map(|(standing, holds)| holds.then_some(standing))
            .unwrap_or(Self::Starting)
    }

    pub(crate) fn look(self) -> (Mood, &'static str) {
        match self {
            Self::NoHost => (Mood::Bad, "No host"),
            Self::Stalled => (Mood::Bad, "Stalled"),
            Self::Rejected => (Mood::Bad, "Upgrade rejected"),
            Self::Degraded => (Mood::Attention, "Degraded"),
            Self::NeedsApproval => (Mood::Attention, "Needs approval"),
            Self::RollingOut => (Mood::Busy, "Rolling out"),
            Self::Starting => (Mood::Busy, "Starting"),
            Self::Deleting => (Mood::Busy, "Being deleted"),
            Self::Paused => (Mood::Idle, "Paused"),
            Self::DryRun => (Mood::Idle, "Dry run"),
            Self::Running => (Mood::Good, "Running"),
        }
    }
}

/// The one thing to know about a policy that is not simply running.
pub(crate) fn trouble(status: &PolicyStatus) -> Option<String> {
    let policy = &status.policy;
    let ready = policy.status.condition(ConditionType::Ready).filter(|it| !it.is_true());
    let failing = policy.status.failing.first().map(|it| format!("{}: {}", it.object, it.message));
    let degraded = policy.holds(ConditionType::Degraded).map(|it| it.message.clone());
    match Standing::of(status) {
        _ if status.is_stale() => status.warning(),
        Standing::Degraded => failing.or(degraded),
        Standing::Rejected | Standing::NeedsApproval | Standing::RollingOut => policy.rollout_obstacle(),
        _ => ready.map(|it| it.message.clone()),
    }
}

//! Telling, on standard error, how a rollout stands.

use tenon_api::{ConditionType, Difference};
use tenon_client::Policy;

use crate::output;

pub(crate) fn say_differences(kinds: &[Difference]) {
    tenon_views::rollout::differences(kinds).lines().skip(1).for_each(output::say);
}

/// For a policy that a wait has returned: it is Ready, or its candidate awaits approval.
pub(crate) fn say_outcome(policy: &Policy) {
    let Some(ready) = policy.status.condition(ConditionType::Ready) else { return };
    policy.candidate().iter().for_each(|candidate| say_differences(&candidate.findings.differences));
    let outcome = if ready.is_true() { "is ready" } else { "awaits approval" };
    output::say(format!("policy {} {outcome}: {}", policy.name(), ready.message));
}

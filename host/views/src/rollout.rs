//! A candidate: how it differs, and what it waits for.

use tenon_api::{Candidate, ConditionType, Counts, Difference, Phase, Reason, State, Strategy};
use tenon_client::Policy;

use super::status::{age, section, settings, source};

/// The sections of `tenon status` about the candidate, if there is one.
pub(crate) fn candidate(policy: &Policy) -> String {
    let Some(it) = &policy.status.candidate else { return String::new() };
    let Counts { pending, same, different, failed, inconclusive, new_deletions, deleted } = it.counts;
    let stage = match it.percent {
        _ if it.rehearsal && it.phase == Phase::Shadow => "Rehearsal".into(),
        0 => format!("{:?}", it.phase),
        percent => format!("{:?} at {percent}%", it.phase),
    };
    let objects = format!(
        "{same} same, {different} different, {failed} failed, {inconclusive} inconclusive, {pending} pending"
    );
    let facts = [
        ("Revision:", Some(it.record.revision.clone())),
        ("Version:", Some(it.record.version.clone())),
        ("Source:", Some(source(&it.record.definition.module))),
        ("Settings:", Some(settings(&it.record.definition.settings))),
        ("Stage:", Some(format!("{stage}, begun {} ago", age(&it.since)))),
        ("Objects:", Some(objects)),
        ("New deletions:", Some(format!("{new_deletions} planned, {deleted} made"))),
        ("Rejected:", it.rejection.clone()),
        ("Needs approval:", it.findings.needs_approval.clone()),
        ("Waits for:", policy.candidate().and_then(|current| waits_for(policy, current))),
    ];
    let facts = facts.into_iter().filter_map(|(name, fact)| Some([name.to_owned(), fact?]));
    section("Candidate", facts) + &differences(&it.findings.differences)
}

/// `None` if the Ready condition has another problem to tell of.
fn waits_for(policy: &Policy, candidate: &Candidate) -> Option<String> {
    let (spec, ready) = (policy.spec().ok()?, policy.status.condition(ConditionType::Ready)?);
    let (name, is_manual) = (policy.name(), spec.rollout.strategy == Strategy::Manual);
    Some(match candidate.counts.pending {
        _ if candidate.phase == Phase::Rejected => {
            format!("another revision, or tenon promote {name} --force")
        }
        0 if is_manual || candidate.findings.needs_approval.is_some() => {
            format!("approval: tenon promote {name}")
        }
        _ if spec.state != State::Active && !candidate.rehearsal => "the state Active".into(),
        _ if let Some(what) = &candidate.waiting_for => what.clone(),
        0 if ready.has_reason(Reason::NoSamples) => "an object to test it on".into(),
        0 if ready.has_reason(Reason::Shadow) || ready.has_reason(Reason::Canary) => {
            "the end of the pause".into()
        }
        0 => return None,
        pending => format!("{} to be reconciled", objects(pending)),
    })
}

/// Such as `1 object`.
pub fn objects(count: i64) -> String {
    format!("{count} object{}", if count == 1 { "" } else { "s" })
}

/// Each kind with its objects, and below those its field paths.
pub fn differences(kinds: &[Difference]) -> String {
    let rows = kinds.iter().flat_map(|kind| {
        let more =
            if usize::try_from(kind.count).is_ok_and(|all| all > kind.objects.len()) { ", …" } else { "" };
        let heading =
            [kind.what.clone(), format!("for {}: {}{more}", objects(kind.count), kind.objects.join(", "))];
        [heading].into_iter().chain(kind.fields.iter().map(|path| [String::new(), path.clone()]))
    });
    section("Differences from the active revision", rows)
}

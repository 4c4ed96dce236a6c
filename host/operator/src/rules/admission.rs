//! Which revision to load for a spec, and what it takes to make that the active one.

use jiff::Timestamp;
use tenon_api::{Claim, PastRevision, Phase, Revision, State, Status};

use super::{Snapshot, format_time, modules};
use crate::load::LoadRequest;

/// Earlier revisions that status remembers.
const HISTORY: usize = 10;

/// What the spec asks to be loaded. `None` if status shows that it has been promoted or rejected.
pub(crate) fn to_load(policy: &Snapshot) -> Option<LoadRequest> {
    let (spec, status, generation) = (policy.spec.as_ref().ok()?, &policy.status, policy.generation());
    // Only a file can hold something else than it did for an earlier leader.
    let is_resolved = |it: &Revision| it.generation == generation && it.definition.module.file.is_none();
    match status.candidate.as_ref().filter(|candidate| is_resolved(&candidate.record)) {
        _ if status.active.as_ref().is_some_and(is_resolved) => None,
        Some(candidate) if candidate.phase == Phase::Rejected => None,
        Some(candidate) => Some(LoadRequest::Recorded(candidate.record.clone().into())),
        None => Some(modules::request(spec, status, generation)),
    }
}

/// Whether the spec no longer names the candidate in status. Until then, what its trial found must be kept.
pub(crate) fn is_candidate_withdrawn(policy: &Snapshot) -> bool {
    let (Some(candidate), Ok(spec)) = (&policy.status.candidate, &policy.spec) else { return false };
    let (tried, named) = (&candidate.record.definition, &spec.definition);
    // Status has the digest where the spec may have a tag.
    let is_same_source =
        tried.module == named.module || (tried.module.oci.is_some() && named.module.oci.is_some());
    !is_same_source || tried.settings != named.settings
}

/// The claims that a revision with `declared` ones gets. A policy that has only ever been a dry run gets none, so
/// that it can run beside the real one.
pub(crate) fn claims_to_hold<'a>(policy: &Snapshot, declared: &'a [Claim]) -> &'a [Claim] {
    if policy.state() == State::DryRun && policy.status.claims.is_empty() { &[] } else { declared }
}

/// Those of `claims` that `others` do not cover.
pub(crate) fn beyond(claims: &[Claim], others: &[Claim]) -> Vec<Claim> {
    claims.iter().filter(|claim| !claim.is_within(others)).cloned().collect()
}

/// The active revision, if `next` is another and not just the same on other terms.
pub(crate) fn replaced_by<'a>(status: &'a Status, next: &Revision) -> Option<&'a Revision> {
    status.active.as_ref().filter(|active| active.revision != next.revision)
}

/// Makes `next` the active revision, with exactly these claims.
pub(crate) fn promote(status: &mut Status, next: &Revision, claims: &[Claim], now: Timestamp) {
    if let Some(Revision { revision, digest, version, definition, .. }) = replaced_by(status, next).cloned() {
        let (module, settings, until) = (definition.module, definition.settings, format_time(now));
        let trial = status.candidate.take().filter(|it| it.record.revision == next.revision);
        let shared_since = trial.and_then(|it| it.acting_since);
        status
            .history
            .insert(0, PastRevision { revision, digest, version, module, settings, until, shared_since });
    }
    status.history.truncate(HISTORY);
    (status.active, status.candidate, status.claims) = (Some(next.clone()), None, claims.into());
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenon_api::{Candidate, FileSource};

    use super::*;
    use crate::rules::fixtures::{at, claim, definition, policy, revision, stage, upgraded, upgrading};

    #[test]
    fn a_source_is_resolved_once_for_each_generation_unless_it_is_a_file() {
        let spec = || Some(LoadRequest::Spec(definition("new").into(), 2));
        let recorded = Some(LoadRequest::Recorded(revision("new", 2).into()));
        let earlier = Candidate { record: revision("other", 1), ..stage(Phase::Rejected, 0) };
        let mut file = revision("new", 2);
        file.definition.module.file = Some(FileSource { path: "m.wasm".into(), copy: None });
        for (case, status, expected) in [
            ("new policy", Status::default(), spec()),
            ("edited", upgrading(None), spec()),
            ("promoted", upgraded(), None),
            ("on trial", upgrading(Some(stage(Phase::Canary, 10))), recorded),
            ("rejected", upgrading(Some(stage(Phase::Rejected, 0))), None),
            ("edited after a rejection", upgrading(Some(earlier)), spec()),
            ("promoted from a file", Status { active: Some(file), ..Status::default() }, spec()),
        ] {
            assert_eq!(to_load(&policy(json!({}), status)), expected, "{case}");
        }
        assert_eq!(to_load(&policy(json!({"state": "Draining"}), upgrading(None))), None);
    }

    #[test]
    fn only_a_policy_that_has_always_been_a_dry_run_claims_nothing() {
        let declared = [claim("a.test/x")];
        for (state, held, expected) in
            [("Active", 0, 1), ("Paused", 0, 1), ("DryRun", 1, 1), ("DryRun", 0, 0)]
        {
            let policy =
                policy(json!({"state": state}), Status { claims: declared[..held].into(), ..upgraded() });
            assert_eq!(claims_to_hold(&policy, &declared), &declared[..expected], "{state} with {held}");
        }
    }

    #[test]
    fn a_claim_that_a_wider_one_covers_is_neither_new_nor_dropped() {
        let claims = [claim("a.test/x"), claim("b.test/x")];
        assert_eq!(beyond(&claims, &[claim("a.test/*")]), [claim("b.test/x")]);
    }

    #[test]
    fn a_promotion_ends_the_trial_and_replaces_the_claims() {
        let mut status =
            Status { claims: vec![claim("a.test/x")], ..upgrading(Some(stage(Phase::Canary, 100))) };
        promote(&mut status, &revision("new", 2), &[claim("b.test/x")], at(9));
        let past = status.history.pop().unwrap();
        assert_eq!(
            (&*past.revision, past.module, past.until),
            ("old", definition("old").module, format_time(at(9)))
        );
        assert_eq!(status, Status { claims: vec![claim("b.test/x")], ..upgraded() });
    }

    #[test]
    fn history_has_the_last_ten_different_revisions_newest_first() {
        let mut status = Status::default();
        for generation in 0..24 {
            promote(&mut status, &revision(&(generation / 2).to_string(), generation), &[], at(0));
        }
        let names: Vec<_> = status.history.iter().map(|past| past.revision.as_str()).collect();
        assert_eq!(names, ["10", "9", "8", "7", "6", "5", "4", "3", "2", "1"]);
    }
}

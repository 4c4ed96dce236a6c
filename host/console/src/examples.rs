//! An example of a kind of difference. Status holds no values, so it comes from the passes that the host remembers.

use tenon_api::Difference;
use tenon_client::{Client, explain};
use tenon_explain::{Pass, Role};
use tenon_model::Key;
use tenon_preview::{Action, Change};

use crate::app::history;

pub(crate) struct Example {
    /// The reconciled object.
    pub(crate) object: Key,
    /// Whose change it is.
    pub(crate) by: Role,
    pub(crate) change: Change,
}

/// For a difference in writes, such as `does not create Secret`, the actions that show it and the kind.
pub(crate) fn subject(difference: &Difference) -> Option<(&'static [Action], &str)> {
    let verbs: [(&str, &[Action]); 5] = [
        ("deletes ", &[Action::Delete, Action::Evict]),
        ("does not delete ", &[Action::Delete, Action::Evict]),
        ("creates ", &[Action::Create]),
        ("does not create ", &[Action::Create]),
        ("changes ", &[Action::Change, Action::Create]),
    ];
    verbs.into_iter().find_map(|(verb, actions)| Some((actions, difference.what.strip_prefix(verb)?)))
}

impl Example {
    /// Asks about the objects that status names, until one shows it.
    pub(crate) async fn find(
        client: &Client,
        policy: &str,
        candidate: &str,
        difference: &Difference,
    ) -> Result<Option<Self>, explain::Error> {
        for object in &difference.objects {
            let object = Key::from(object.as_str());
            let history = history(client, policy, &object).await?;
            let mut passes = history.controllers.iter().flat_map(|it| it.passes.iter().rev());
            if let Some((by, change)) = passes.find_map(|pass| shown_by(pass, candidate, difference)) {
                return Ok(Some(Self { object, by, change: change.clone() }));
            }
        }
        Ok(None)
    }
}

fn shown_by<'a>(pass: &'a Pass, candidate: &str, difference: &Difference) -> Option<(Role, &'a Change)> {
    let (shadow, (actions, kind)) = (pass.shadow.as_ref()?, subject(difference)?);
    let (revision, own, others) = match shadow.role {
        Role::Candidate => (&shadow.revision, &shadow.changes.items, &pass.changes.items),
        Role::Active => (&pass.revision, &pass.changes.items, &shadow.changes.items),
    };
    // A side that was too large to keep would pass for one that does nothing.
    if revision != candidate || [&pass.changes, &shadow.changes].iter().any(|it| it.items.len() < it.total) {
        return None;
    }
    let is_change = actions.contains(&Action::Change);
    let only_in = |these: &'a [Change], those: &[Change]| {
        let is_made_by_both =
            |it: &Change| those.iter().any(|other| (other.action, &other.object) == (it.action, &it.object));
        let shows = |it: &Change| it.action != Action::Create || is_made_by_both(it) == is_change;
        these.iter().find(|it| {
            it.object.of.kind == kind && actions.contains(&it.action) && !those.contains(it) && shows(it)
        })
    };
    let is_omission = difference.what.starts_with("does not");
    let by_candidate = only_in(own, others).filter(|_| !is_omission).map(|it| (Role::Candidate, it));
    by_candidate.or(only_in(others, own).filter(|_| is_omission || is_change).map(|it| (Role::Active, it)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Each side's changes are an action and a ConfigMap's name. The active revision made `unkept` more.
    fn example(
        what: &str,
        active: &[(&str, &str)],
        candidate: &[(&str, &str)],
        unkept: usize,
    ) -> Option<(Role, String)> {
        let list = |changes: &[(&str, &str)], unkept: usize| {
            let change = |(action, name): &(&str, &str)| json!({"action": action, "object": {"apiVersion": "v1", "kind": "ConfigMap", "name": name}});
            json!({"items": Value::from_iter(changes.iter().map(change)), "total": changes.len() + unkept})
        };
        let none = list(&[], 0);
        let pass = json!({
            "at": "2030-01-01T00:00:00Z", "seconds": 0, "revision": "old", "version": "1", "dryRun": false, "wokenBy": [],
            "reads": none, "calls": none, "steps": none, "events": none, "log": none, "result": "done", "changes": list(active, unkept),
            "shadow": {"role": "candidate", "revision": "new", "version": "2", "calls": none, "steps": none, "changes": list(candidate, 0)},
        });
        let (pass, difference) = (
            serde_json::from_value(pass).unwrap(),
            Difference { what: what.into(), ..Difference::default() },
        );
        shown_by(&pass, "new", &difference).map(|(by, change)| (by, change.object.key.to_string()))
    }

    #[test]
    fn an_example_is_of_its_own_kind_of_difference_and_not_what_both_revisions_do() {
        let (active, candidate) = (
            [("delete", "both"), ("create", "old")],
            [("delete", "both"), ("create", "new"), ("change", "edit"), ("delete", "lost")],
        );
        for (what, by, name) in [
            ("deletes ConfigMap", Role::Candidate, "lost"),
            ("creates ConfigMap", Role::Candidate, "new"),
            ("changes ConfigMap", Role::Candidate, "edit"),
            ("does not create ConfigMap", Role::Active, "old"),
        ] {
            assert_eq!(example(what, &active, &candidate, 0), Some((by, name.into())), "{what}");
        }
        assert_eq!(example("deletes Secret", &active, &candidate, 0), None);
        assert_eq!(example("deletes ConfigMap", &[], &candidate, 2), None);
    }
}

//! What a child should be, given all that has been done to it. It knows nothing of field managers.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use tenon_tests::{owners, uid};

use super::{
    path,
    shapes::{Role, Shape},
};
use crate::player::object;

/// Values by the index of their slot.
pub(super) type Fields = BTreeMap<usize, Value>;

/// The step that the policy takes for a child.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Apply,
    Create,
    Delete,
    Ignore,
}

pub(super) struct Child {
    pub(super) name: String,
    pub(super) shape: &'static Shape,
    pub(super) verb: Verb,
    pub(super) unowned: bool,
    pub(super) wanted: Fields,
    pub(super) stored: Option<Stored>,
}

/// The object in the cluster.
#[derive(Default)]
pub(super) struct Stored {
    /// Unknown until it has been seen.
    pub(super) uid: Option<String>,
    /// Whether it is the parent's child. If it is kept too, no reference says so.
    pub(super) is_owned: bool,
    pub(super) is_kept: bool,
    fields: Fields,
    /// The slots about which nothing is promised.
    pub(super) open: BTreeSet<usize>,
    /// Those whose value someone else has applied.
    pub(super) shared: BTreeSet<usize>,
    applied: Fields,
    created: Fields,
}

impl Stored {
    pub(super) fn of(fields: Fields) -> Self {
        Self { fields, ..Self::default() }
    }

    pub(super) fn set(&mut self, slot: usize, value: Option<Value>) {
        self.open.remove(&slot);
        if self.fields.get(&slot).is_some_and(|old| !old.is_array() && Some(old) != value.as_ref()) {
            self.shared.remove(&slot);
        }
        match value {
            Some(value) => self.fields.insert(slot, value),
            None => self.fields.remove(&slot),
        };
    }

    fn apply(&mut self, shape: &Shape, wanted: &Fields, body: &Value) {
        for (slot, last) in std::mem::replace(&mut self.applied, wanted.clone()) {
            // What someone has put in place of an item or a struct may have no path in common with it.
            let is_replaced = last.is_object() && self.fields.get(&slot).is_some_and(|now| *now != last);
            if is_replaced || self.shared.contains(&slot) {
                self.open.insert(slot);
            } else {
                self.set(slot, None);
            }
        }
        for (slot, first) in self.created.clone() {
            let (map, _) = shape.slots[slot].path.rsplit_once('/').unwrap_or_default();
            if shape.slots[slot].role != Role::Key || self.fields.get(&slot) != Some(&first) {
                self.open.insert(slot);
            } else if !path::find(body, map).is_empty() && !self.open.contains(&slot) {
                self.set(slot, None);
                self.created.remove(&slot);
            }
        }
        for (slot, value) in wanted {
            self.set(*slot, Some(value.clone()));
            self.created.remove(slot);
        }
    }
}

impl Child {
    /// An object of this name and kind with these fields.
    pub(super) fn body(&self, fields: &Fields) -> Value {
        let mut body =
            object(self.shape.kind, &self.name, json!({"metadata": {"labels": {"app": self.name}}}));
        for (slot, value) in fields {
            path::set(&mut body, &self.shape.slots[*slot].path, Some(value));
        }
        body
    }

    /// The policy's step, if it has one.
    pub(super) fn step(&self) -> Option<Value> {
        let body = self.body(&self.wanted);
        let adopt = self.unowned || self.stored.as_ref().is_some_and(|stored| !stored.is_owned);
        match self.verb {
            Verb::Apply => {
                Some(json!({"do": "apply", "object": body, "unowned": self.unowned, "adopt": adopt}))
            }
            Verb::Create => Some(json!({"do": "create", "object": body, "unowned": self.unowned})),
            Verb::Delete => Some(json!({"do": "delete", "object": body})),
            Verb::Ignore => None,
        }
    }

    /// Takes that step.
    pub(super) fn reconcile(&mut self) {
        match self.verb {
            Verb::Apply => {
                let body = self.body(&self.wanted);
                let stored = self.stored.get_or_insert_default();
                stored.apply(self.shape, &self.wanted, &body);
                stored.is_owned = !self.unowned;
            }
            Verb::Create if self.stored.is_none() => {
                let (created, is_owned) = (self.wanted.clone(), !self.unowned);
                self.stored = Some(Stored { created, is_owned, ..Stored::of(self.wanted.clone()) });
            }
            Verb::Delete => drop(self.stored.take_if(|stored| !stored.is_kept)),
            Verb::Create | Verb::Ignore => {}
        }
    }

    pub(super) fn lose_parent(&mut self, is_orphaned: bool) {
        self.stored.take_if(|stored| stored.is_owned && !stored.is_kept && !is_orphaned);
        self.stored.iter_mut().for_each(|stored| stored.is_owned = false);
    }

    /// Checks the object in the cluster. `parent` is a UID.
    pub(super) fn check(&mut self, live: Option<&Value>, parent: &str) -> Result<()> {
        let (stored, live) = match (&mut self.stored, live) {
            (None, None) => return Ok(()),
            (None, Some(_)) => bail!("it should be gone"),
            (Some(_), None) => bail!("it is missing"),
            (Some(stored), Some(live)) => (stored, live),
        };
        ensure!(live["metadata"]["deletionTimestamp"].is_null(), "it is being deleted");
        ensure!(
            stored.uid.get_or_insert_with(|| uid(live).into()) == uid(live),
            "it was lost and made again"
        );
        let expected = Vec::from_iter((stored.is_owned && !stored.is_kept).then_some(parent));
        ensure!(owners(live) == expected, "its owners are {:?}, not {expected:?}", owners(live));

        for (index, slot) in self.shape.slots.iter().enumerate().filter(|(it, _)| !stored.open.contains(it)) {
            let expected = stored.fields.get(&index).unwrap_or(&slot.default);
            let found = path::find(live, &slot.path);
            let holds = match found[..] {
                [] => expected.is_null() || (slot.role == Role::Omitted && *expected == json!([])),
                [found] => path::contains(found, expected),
                _ => false,
            };
            ensure!(holds, "{} has {}, not {expected}", slot.path, json!(found));
        }
        Ok(())
    }
}

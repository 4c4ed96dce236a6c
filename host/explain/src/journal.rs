//! The last few passes of each object, within one budget for the whole host.
//!
//! An object makes room among its own passes of the same [`Effect`], so idle ones never push out one that wrote.
//! Past the budget, the policy that holds the most forgets the object that has been quiet for the longest. So
//! neither a busy object nor a busy policy pushes out the rest.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use tenon_model::Key;

/// What an object and a pass count for besides their text.
const OBJECT_OVERHEAD: usize = 400;
const ENTRY_OVERHEAD: usize = 32;

/// An object, and the position of its controller among those that its policy has had.
pub(crate) type ObjectId = (Key, usize);

pub(crate) struct JournalEntry {
    pub(crate) json: Box<[u8]>,
    pub(crate) effect: Effect,
}

/// The most that a pass did, or that its shadow would have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Idle,
    Failed,
    /// It changed an object, or made a call that changes things.
    Wrote,
}

impl Effect {
    /// How many such passes are kept for each object.
    fn kept(self) -> usize {
        match self {
            Self::Idle | Self::Failed => 2,
            Self::Wrote => 8,
        }
    }
}

#[derive(Default)]
pub(crate) struct Journal {
    budget: usize,
    bytes: usize,
    clock: u64,
    policies: HashMap<Arc<str>, PolicyJournal>,
}

/// One policy's part.
#[derive(Default)]
struct PolicyJournal {
    controllers: Vec<String>,
    objects: HashMap<ObjectId, ObjectJournal>,
    by_age: BTreeMap<u64, ObjectId>,
    bytes: usize,
}

#[derive(Default)]
struct ObjectJournal {
    entries: Vec<JournalEntry>,
    written: u64,
    bytes: usize,
}

impl Journal {
    pub(crate) fn new(budget: usize) -> Self {
        Self { budget, ..Self::default() }
    }

    pub(crate) fn add(&mut self, policy: &Arc<str>, controller: &str, key: &Key, entry: JournalEntry) {
        let journal = self.policies.entry(policy.clone()).or_default();
        let position = journal.controllers.iter().position(|name| name == controller).unwrap_or_else(|| {
            journal.controllers.push(controller.into());
            journal.controllers.len() - 1
        });
        let id = (key.clone(), position);
        let object = journal.objects.entry(id.clone()).or_default();
        object.entries.reserve_exact(1);
        let effect = entry.effect;
        object.entries.push(entry);
        let alike = object.entries.iter().enumerate().rev().filter(|(_, entry)| entry.effect == effect);
        if let Some(oldest) = alike.map(|(index, _)| index).nth(effect.kept()) {
            object.entries.remove(oldest);
        }
        let entries: usize = object.entries.iter().map(|entry| entry.json.len() + ENTRY_OVERHEAD).sum();
        let before = std::mem::replace(&mut object.bytes, OBJECT_OVERHEAD + key.name.len() + entries);
        journal.bytes = journal.bytes + object.bytes - before;
        self.bytes = self.bytes + object.bytes - before;
        self.clock += 1;
        journal.by_age.remove(&std::mem::replace(&mut object.written, self.clock));
        journal.by_age.insert(self.clock, id);

        while self.bytes > self.budget
            && let Some(journal) = self.policies.values_mut().max_by_key(|journal| journal.bytes)
            && let Some(object) =
                journal.by_age.pop_first().and_then(|(_, oldest)| journal.objects.remove(&oldest))
        {
            journal.bytes -= object.bytes;
            self.bytes -= object.bytes;
        }
    }

    /// Oldest first.
    pub(crate) fn entries(&self, policy: &str, controller: &str, key: &Key) -> &[JournalEntry] {
        let object = self.policies.get(policy).and_then(|journal| {
            journal
                .objects
                .get(&(key.clone(), journal.controllers.iter().position(|name| name == controller)?))
        });
        object.map_or(&[], |object| &object.entries)
    }

    pub(crate) fn forget(&mut self, policy: &str) {
        self.bytes -= self.policies.remove(policy).map_or(0, |journal| journal.bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(journal: &mut Journal, policy: &str, key: &str, mark: u8, effect: Effect) {
        journal.add(&policy.into(), "c", &key.into(), JournalEntry { json: vec![mark; 1000].into(), effect });
    }

    fn marks(journal: &Journal, policy: &str, key: &str) -> Vec<u8> {
        journal.entries(policy, "c", &key.into()).iter().map(|entry| entry.json[0]).collect()
    }

    #[test]
    fn a_busy_object_keeps_its_last_writes_and_pushes_out_no_other() {
        let mut journal = Journal::new(20_000);
        add(&mut journal, "p", "quiet", 0, Effect::Idle);
        for (marks, effect) in
            [(1..=10, Effect::Wrote), (11..=100, Effect::Failed), (101..=200, Effect::Idle)]
        {
            marks.for_each(|mark| add(&mut journal, "p", "busy", mark, effect));
        }
        assert_eq!(marks(&journal, "p", "busy"), [3, 4, 5, 6, 7, 8, 9, 10, 99, 100, 199, 200]);
        assert_eq!(marks(&journal, "p", "quiet"), [0]);
    }

    #[test]
    fn a_busy_policy_forgets_its_own_oldest_objects() {
        let mut journal = Journal::new(10_000);
        add(&mut journal, "quiet", "a", 0, Effect::Wrote);
        (0..=200).for_each(|mark| add(&mut journal, "busy", &mark.to_string(), mark, Effect::Wrote));
        assert_eq!(marks(&journal, "quiet", "a"), [0]);
        assert_eq!((marks(&journal, "busy", "0"), marks(&journal, "busy", "200")), (vec![], vec![200]));
        let held = journal
            .policies
            .values()
            .flat_map(|policy| policy.objects.values())
            .flat_map(|object| &object.entries);
        assert_eq!(held.count(), 6);
        ["busy", "quiet"].iter().for_each(|policy| journal.forget(policy));
        assert_eq!(journal.bytes, 0);
    }
}

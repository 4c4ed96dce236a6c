//! The last few passes of each object, within one budget for the whole host.
//!
//! An object makes room among its own passes. Past the budget, the policy that holds the most forgets the
//! object that has been quiet for the longest. So neither a busy object nor a busy policy pushes out the rest.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use tenon_model::Key;

/// Passes that are kept for each object.
const PASSES: usize = 5;
/// What an object and a pass count for besides their text.
const OBJECT_OVERHEAD: usize = 400;
const ENTRY_OVERHEAD: usize = 32;

/// An object, and the position of its controller among those that its policy has had.
pub(super) type Subject = (Key, usize);

pub(super) struct Entry {
    pub(super) json: Box<[u8]>,
    /// Whether it wrote or failed. The latest such pass outlives the idle ones after it.
    pub(super) is_eventful: bool,
}

#[derive(Default)]
pub(super) struct Journal {
    budget: usize,
    bytes: usize,
    clock: u64,
    books: HashMap<Arc<str>, Book>,
}

/// One policy's part.
#[derive(Default)]
struct Book {
    controllers: Vec<String>,
    pages: HashMap<Subject, Page>,
    by_age: BTreeMap<u64, Subject>,
    bytes: usize,
}

#[derive(Default)]
struct Page {
    entries: Vec<Entry>,
    written: u64,
    bytes: usize,
}

impl Journal {
    pub(super) fn new(budget: usize) -> Self {
        Self { budget, ..Self::default() }
    }

    pub(super) fn add(&mut self, policy: &Arc<str>, controller: &str, key: &Key, entry: Entry) {
        let book = self.books.entry(policy.clone()).or_default();
        let position = book.controllers.iter().position(|name| name == controller).unwrap_or_else(|| {
            book.controllers.push(controller.into());
            book.controllers.len() - 1
        });
        let subject = (key.clone(), position);
        let page = book.pages.entry(subject.clone()).or_default();
        page.entries.reserve_exact(1);
        page.entries.push(entry);
        if page.entries.len() > PASSES {
            let eventful = page.entries.iter().rposition(|entry| entry.is_eventful);
            page.entries.remove(usize::from(eventful == Some(0)));
        }
        let entries: usize = page.entries.iter().map(|entry| entry.json.len() + ENTRY_OVERHEAD).sum();
        let before = std::mem::replace(&mut page.bytes, OBJECT_OVERHEAD + key.name.len() + entries);
        book.bytes = book.bytes + page.bytes - before;
        self.bytes = self.bytes + page.bytes - before;
        self.clock += 1;
        book.by_age.remove(&std::mem::replace(&mut page.written, self.clock));
        book.by_age.insert(self.clock, subject);

        while self.bytes > self.budget
            && let Some(book) = self.books.values_mut().max_by_key(|book| book.bytes)
            && let Some(page) = book.by_age.pop_first().and_then(|(_, oldest)| book.pages.remove(&oldest))
        {
            book.bytes -= page.bytes;
            self.bytes -= page.bytes;
        }
    }

    /// Oldest first.
    pub(super) fn entries(&self, policy: &str, controller: &str, key: &Key) -> &[Entry] {
        let page = self.books.get(policy).and_then(|book| {
            book.pages.get(&(key.clone(), book.controllers.iter().position(|name| name == controller)?))
        });
        page.map_or(&[], |page| &page.entries)
    }

    pub(super) fn forget(&mut self, policy: &str) {
        self.bytes -= self.books.remove(policy).map_or(0, |book| book.bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(journal: &mut Journal, policy: &str, key: &str, mark: u8, is_eventful: bool) {
        journal.add(&policy.into(), "c", &key.into(), Entry { json: vec![mark; 1000].into(), is_eventful });
    }

    fn marks(journal: &Journal, policy: &str, key: &str) -> Vec<u8> {
        journal.entries(policy, "c", &key.into()).iter().map(|entry| entry.json[0]).collect()
    }

    #[test]
    fn a_busy_object_keeps_its_last_write_and_pushes_out_no_other() {
        let mut journal = Journal::new(10_000);
        add(&mut journal, "p", "quiet", 0, false);
        (1..=200).for_each(|mark| add(&mut journal, "p", "busy", mark, mark <= 7));
        assert_eq!(marks(&journal, "p", "busy"), [7, 197, 198, 199, 200]);
        assert_eq!(marks(&journal, "p", "quiet"), [0]);
    }

    #[test]
    fn a_busy_policy_forgets_its_own_oldest_objects() {
        let mut journal = Journal::new(10_000);
        add(&mut journal, "quiet", "a", 0, true);
        (0..=200).for_each(|mark| add(&mut journal, "busy", &mark.to_string(), mark, true));
        assert_eq!(marks(&journal, "quiet", "a"), [0]);
        assert_eq!((marks(&journal, "busy", "0"), marks(&journal, "busy", "200")), (vec![], vec![200]));
        let held = journal.books.values().flat_map(|book| book.pages.values()).flat_map(|page| &page.entries);
        assert_eq!(held.count(), 6);
        ["busy", "quiet"].iter().for_each(|policy| journal.forget(policy));
        assert_eq!(journal.bytes, 0);
    }
}

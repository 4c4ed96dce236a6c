//! Working out which entry of a node's list of templates each of its children stands for.

use std::collections::{BTreeMap, VecDeque};

use crate::{api::Node, names};

pub(super) struct Slots<'a> {
    /// For each entry of the list, its child.
    pub(super) filled: Vec<Option<&'a Node>>,
    /// The children that stand for none.
    pub(super) strays: Vec<&'a Node>,
}

/// A child with a slot's derived name has that slot. The others, oldest first, take the first that fits them.
pub(super) fn assign<'a>(owner_uid: &str, templates: &[String], children: &'a [Node]) -> Slots<'a> {
    let mut filled = vec![None; templates.len()];
    let mut unplaced: BTreeMap<_, _> = children.iter().map(|child| (&child.metadata.name, child)).collect();
    for attempt in 0..names::ATTEMPTS {
        for (slot, template) in templates.iter().enumerate() {
            if filled[slot].is_none() && !unplaced.is_empty() {
                let name = names::derive(template, owner_uid, slot, attempt);
                if unplaced.get(&name).is_some_and(|child| child.spec.template_name == *template) {
                    filled[slot] = unplaced.remove(&name);
                }
            }
        }
    }

    let mut free = BTreeMap::<_, VecDeque<_>>::new();
    for (slot, template) in templates.iter().enumerate().filter(|(slot, _)| filled[*slot].is_none()) {
        free.entry(template).or_default().push_back(slot);
    }
    let mut unplaced: Vec<_> = unplaced.into_values().collect();
    unplaced.sort_by_key(|child| child.metadata.creation_timestamp);
    let mut strays = Vec::new();
    for child in unplaced {
        match free.get_mut(&child.spec.template_name).and_then(VecDeque::pop_front) {
            Some(slot) => filled[slot] = Some(child),
            None => strays.push(child),
        }
    }
    Slots { filled, strays }
}

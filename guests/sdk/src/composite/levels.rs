//! Putting operands in dependency order.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use super::Operand;

/// Indexes of operands, sorted by name, whose requirements are all on lower levels.
pub(super) type Level = Vec<usize>;

pub(super) fn sort<P>(operands: &[Operand<P>]) -> Result<Vec<Level>> {
    let mut waiting = BTreeMap::new();
    for (index, Operand { name, .. }) in operands.iter().enumerate() {
        ensure!(waiting.insert(*name, index).is_none(), "two operands are called {name}");
    }
    for Operand { name, requires, .. } in operands {
        if let Some(unknown) = requires.iter().find(|required| !waiting.contains_key(*required)) {
            bail!("operand {name} requires {unknown}, which is not an operand");
        }
    }
    let mut levels = Vec::new();
    while let Some(&first) = waiting.values().next() {
        let blocker = |index: usize| operands[index].requires.iter().find_map(|it| waiting.get(it).copied());
        let level: Level = waiting.values().copied().filter(|index| blocker(*index).is_none()).collect();
        if level.is_empty() {
            let names: Vec<_> = cycle(first, blocker).into_iter().map(|index| operands[index].name).collect();
            bail!("operands require each other: {}", names.join(" -> "));
        }
        waiting.retain(|_, index| !level.contains(index));
        levels.push(level);
    }
    Ok(levels)
}

/// Follows `next` until it repeats itself, and returns the loop without the way in.
fn cycle(start: usize, next: impl Fn(usize) -> Option<usize>) -> Vec<usize> {
    let mut path = Vec::new();
    for index in std::iter::successors(Some(start), |index| next(*index)) {
        let seen = path.iter().position(|earlier| *earlier == index);
        path.push(index);
        if let Some(seen) = seen {
            return path.split_off(seen);
        }
    }
    path
}

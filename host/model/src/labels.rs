//! An object's labels in two allocations, where a map of strings would take two for each label.

use std::collections::BTreeMap;

use crate::json::Text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Labels {
    /// Every name and value, in the order of the names.
    text: Box<str>,
    /// Where each label's name starts, where its value starts, and where that ends.
    bounds: Box<[[u32; 3]]>,
}

impl Labels {
    pub(crate) fn new(labels: &BTreeMap<Text<'_>, Text<'_>>) -> Self {
        let mut text =
            String::with_capacity(labels.iter().map(|(name, value)| name.0.len() + value.0.len()).sum());
        let mut push = |part: &str| {
            text.push_str(part);
            u32::try_from(text.len()).unwrap_or(u32::MAX)
        };
        let bounds = labels.iter().map(|(name, value)| [push(""), push(&name.0), push(&value.0)]).collect();
        Self { text: text.into(), bounds }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let part = |start: u32, end: u32| self.text.get(start as usize..end as usize);
        let index =
            self.bounds.binary_search_by(|[start, end, _]| part(*start, *end).cmp(&Some(name))).ok()?;
        let [_, start, end] = self.bounds[index];
        part(start, end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_finds_its_own_value_and_no_part_of_a_neighbour() {
        let pairs = [("a", ""), ("ab", "c"), ("b", "é")];
        let labels = Labels::new(
            &pairs.iter().map(|(name, value)| (Text((*name).into()), Text((*value).into()))).collect(),
        );
        for (name, value) in pairs {
            assert_eq!(labels.get(name), Some(value));
        }
        assert_eq!(["", "abc", "c"].map(|name| labels.get(name)), [None; 3]);
    }
}

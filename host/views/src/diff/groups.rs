//! Showing the same thing once, however many objects it happens to.

use std::{collections::HashMap, hash::Hash};

use tenon_preview::Reference;

use crate::text::{PlanView, Tone};

/// Objects or paths that one line names.
const NAMED: usize = 5;
/// A change with more sets of values than this is shown with one of them.
const VARIANTS: usize = 5;

/// One thing that happens to one object.
pub(super) struct Entry<'a> {
    pub(super) tone: Tone,
    /// Such as `- delete`.
    pub(super) start: String,
    pub(super) object: &'a Reference,
    /// What it is, without values.
    pub(super) shape: String,
    /// The body, [without names](without_names).
    pub(super) variant: String,
    /// The lines under the first.
    pub(super) body: PlanView,
}

pub(super) fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(NAMED).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// `text` without UIDs, and without the names and namespaces of these objects where they stand as words.
pub(super) fn without_names(text: &str, objects: [&Reference; 2]) -> String {
    let is_uid = |word: &str| word.len() == 36 && word.bytes().all(|c| c.is_ascii_hexdigit() || c == b'-');
    let mut text: String =
        text.split('"').filter(|word| !is_uid(word)).flat_map(|word| [word, "\""]).collect();
    for name in objects.into_iter().flat_map(|it| it.key.namespace.iter().chain([&it.key.name])) {
        let (mut rest, mut done) = (String::new(), 0);
        for (start, found) in text.match_indices(&**name) {
            let end = start + found.len();
            if !text[..start].ends_with(char::is_alphanumeric)
                && !text[end..].starts_with(char::is_alphanumeric)
            {
                rest.extend([&text[done..start], "\0"]);
                done = end;
            }
        }
        text = rest + &text[done..];
    }
    text
}

/// The items with the same key, in the order of their first ones.
fn grouped<T, K: Eq + Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(item);
    }
    groups
}

impl PlanView {
    pub(super) fn groups<'a>(&mut self, entries: impl Iterator<Item = &'a Entry<'a>>) {
        for alike in grouped(entries, |it| (&it.start, &it.object.of, &it.object.cluster, &it.shape)) {
            let variants = grouped(alike.iter().copied(), |it| &it.variant);
            if variants.len() > VARIANTS {
                self.group(&alike, Some(variants.len()));
            } else {
                variants.iter().for_each(|same| self.group(same, None));
            }
        }
    }

    fn group(&mut self, entries: &[&Entry<'_>], variants: Option<usize>) {
        let Some(Entry { tone, start, object, body, .. }) = entries.first() else { return };
        let objects = grouped(entries, |it| &it.object.key);
        if objects.len() == 1 {
            self.line(2, *tone, format_args!("{start} {object}"));
        } else {
            let place = object.cluster.as_ref().map(|name| format!(" in cluster {name}")).unwrap_or_default();
            let names = some_of(objects.iter().map(|same| &same[0].object.key));
            self.line(
                2,
                *tone,
                format_args!("{start} {} {} objects{place}: {names}", objects.len(), object.of.kind),
            );
        }
        match variants {
            Some(count) => self.line(
                6,
                Tone::Faint,
                format_args!(
                    "# as for {}; there are {count} sets of values, and -o json has all",
                    object.key
                ),
            ),
            None if entries.iter().any(|it| it.body != *body) => {
                self.line(6, Tone::Faint, format_args!("# as for {}; only names differ", object.key))
            }
            None => {}
        }
        self.lines.extend_from_slice(&body.lines);
    }
}

#[cfg(test)]
mod tests {
    use tenon_model::Type;

    use super::*;
    use crate::text::Style;

    fn shown(count: usize, value: impl Fn(usize) -> String) -> String {
        let object = |number| Reference {
            of: Type::new("v1", "Pod"),
            key: (*format!("shop/w{number}")).into(),
            cluster: None,
        };
        let objects: Vec<_> = (0..count).map(object).collect();
        let entry = |(number, object)| {
            let body = PlanView::of(|view| view.line(0, Tone::Plain, value(number)));
            Entry {
                tone: Tone::Plain,
                start: "~ change".into(),
                object,
                shape: String::new(),
                variant: without_names(&body.text(Style::Plain), [object; 2]),
                body,
            }
        };
        let entries: Vec<_> = objects.iter().enumerate().map(entry).collect();
        PlanView::of(|view| view.groups(entries.iter())).text(Style::Plain)
    }

    #[test]
    fn the_same_change_to_many_objects_is_shown_once_even_if_it_holds_their_names() {
        let first =
            "  ~ change 2000 Pod objects: shop/w0, shop/w1, shop/w2, shop/w3, shop/w4 and 1995 more\n";
        assert_eq!(shown(2000, |_| "x".into()), format!("{first}x\n"));
        assert_eq!(
            shown(2000, |number| format!("w{number}.shop")),
            format!("{first}      # as for shop/w0; only names differ\nw0.shop\n")
        );
        let values =
            format!("{first}      # as for shop/w0; there are 2000 sets of values, and -o json has all\n0\n");
        assert_eq!(shown(2000, |number| number.to_string()), values);
    }

    #[test]
    fn one_object_that_differs_from_the_rest_is_shown_apart() {
        let text = shown(2000, |number| if number == 700 { "0" } else { "3" }.into());
        assert!(
            text.starts_with("  ~ change 1999 Pod objects")
                && text.ends_with("3\n  ~ change Pod shop/w700\n0\n"),
            "{text}"
        );
    }
}

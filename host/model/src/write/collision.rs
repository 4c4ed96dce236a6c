//! Finding what collides with an apply, from the API server's reasons for refusing it.
//!
//! An apply is merged with what others wrote and with defaults, and the whole may be invalid though each part
//! is not: two ports of one name, or a `rollingUpdate` beside `type: Recreate`. The stored object was valid,
//! so a cause that lies in or beside a part that the policy did not apply names a collision.

use serde_json::Value;

use super::{
    Cause,
    ownership::{Claims, Identity},
};
use crate::json;

/// How validations say that a field does not go with another.
const EXCLUDES: [&str; 7] = [
    "may not be specified",
    "may not be set",
    "may not be used",
    "may only be",
    "can only be",
    "must be empty",
    "exclusive",
];
/// How they say that only one of some fields may be there.
const ONLY_ONE: [&str; 5] = ["more than 1", "more than one", "only one", "exactly one", "at most one"];
/// Fields to try, one at a time, where the cause does not say which one is too many.
const GUESSES: usize = 4;

/// The object in the three forms that tell whose each part is.
pub(super) struct Parts<'a> {
    pub(super) merged: &'a Value,
    pub(super) live: &'a Value,
    pub(super) applied: &'a Value,
    pub(super) claims: Claims<'a>,
}

/// One value on the way to a cause's field.
struct Place<'a> {
    pointer: String,
    merged: &'a Value,
    live: Option<&'a Value>,
    /// `None` if the policy does not apply it.
    applied: Option<&'a Value>,
    claims: Claims<'a>,
    is_item: bool,
}

impl<'a> Place<'a> {
    fn enter(&self, name: &str) -> Option<Self> {
        let pointer = format!("{}/{}", self.pointer, name.replace('~', "~0").replace('/', "~1"));
        let Value::Array(items) = self.merged else {
            let [live, applied] = [self.live, self.applied].map(|it| it?.get(name));
            let claims = self.claims.member(name);
            return Some(Self {
                pointer,
                merged: self.merged.get(name)?,
                live,
                applied,
                claims,
                is_item: false,
            });
        };
        let merged = items.get(name.parse::<usize>().ok()?)?;
        let identity = self.claims.identity(items, &[]);
        let [live, applied] = [self.live, self.applied].map(|list| match identity {
            Identity::None => list.map(|_| merged),
            _ => list?.as_array()?.iter().find(|item| identity.pairs(item, merged, json::same)),
        });
        Some(Self { pointer, merged, live, applied, claims: self.claims.item(merged), is_item: true })
    }

    fn is_foreign(&self) -> bool {
        self.applied.is_none()
    }

    /// Its members or items.
    fn parts(&self) -> Vec<Self> {
        match self.merged {
            Value::Object(members) => members.keys().filter_map(|name| self.enter(name)).collect(),
            Value::Array(items) => {
                (0..items.len()).filter_map(|index| self.enter(&index.to_string())).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Parts<'_> {
    /// The merged object without what may be behind one of these causes, in each way that is worth a try.
    pub(super) fn remedies(&self, causes: &[Cause]) -> Vec<Value> {
        let mut removals: Vec<_> =
            causes.iter().map(|cause| self.removals(cause)).filter(|it| !it.is_empty()).collect();
        // The surest first. Its removal may well settle the other causes.
        removals.sort_by_key(|ways| (ways.len(), ways[0].len()));
        let without = |pointers: Vec<String>| {
            let mut object = self.merged.clone();
            pointers.iter().rev().for_each(|pointer| json::remove(&mut object, pointer));
            object
        };
        removals.into_iter().next().into_iter().flatten().map(without).collect()
    }

    /// Ways to remove a cause, each as JSON pointers.
    fn removals(&self, Cause { reason, field, message }: &Cause) -> Vec<Vec<String>> {
        // A schema's `oneOf` has its field in the message.
        let field = if field == "<nil>" {
            message.split('"').find(|it| it.starts_with("spec"))
        } else {
            Some(&**field)
        };
        let names: Vec<_> =
            field.unwrap_or_default().split(['.', '[', ']']).filter(|it| !it.is_empty()).collect();
        let (merged, live, applied) = (self.merged, Some(self.live), Some(self.applied));
        let mut way = vec![Place {
            pointer: String::new(),
            merged,
            live,
            applied,
            claims: self.claims.clone(),
            is_item: false,
        }];
        for name in &names {
            let Some(next) = way.last().and_then(|place| place.enter(name)) else { break };
            way.push(next);
        }
        let (last, is_there) = (&way[way.len() - 1], way.len() > names.len());
        let just = |place: &Place<'_>| vec![vec![place.pointer.clone()]];
        let all = |places: Vec<&Place<'_>>| {
            let pointers: Vec<_> = places.iter().map(|place| place.pointer.clone()).collect();
            Vec::from_iter(Some(pointers).filter(|pointers| !pointers.is_empty()))
        };

        // What is left of something that the policy has dropped, such as a probe's defaults.
        if let Some(rest) = way.iter().skip(2).find(|place| place.is_foreign())
            && !rest.is_item
            && rest.merged.is_object()
            && rest.live.is_some_and(|live| live != rest.merged)
        {
            return just(rest);
        }
        let item =
            way.iter().rposition(|place| place.is_item).map(|index| (&way[index], way[index - 1].parts()));
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        match (reason.as_str(), item) {
            ("FieldValueDuplicate", Some((item, items))) if is_there => {
                let inner = &last.pointer[item.pointer.len()..];
                let twins = items.iter().filter(|other| other.merged.pointer(inner) == Some(last.merged));
                let (foreign, applied): (Vec<_>, Vec<_>) = twins.partition(|twin| twin.is_foreign());
                if applied.is_empty() { Vec::new() } else { all(foreign) }
            }
            // A Service's only port may go without a name.
            ("FieldValueRequired", Some((item, items))) if last.is_item && names.last() == Some(&"name") => {
                if item.is_foreign() {
                    just(item)
                } else {
                    all(items.iter().filter(|it| it.is_foreign()).collect())
                }
            }
            ("FieldValueNotFound", Some((item, _))) if item.is_foreign() => just(item),
            _ if !is_there || way.len() < 2 || message.contains("immutable") => Vec::new(),
            _ if last.is_foreign() => {
                let is_excluded = reason == "FieldValueForbidden" || says(&EXCLUDES) || says(&ONLY_ONE);
                if is_excluded && !last.is_item && way.len() > 2 { just(last) } else { Vec::new() }
            }
            _ if says(&EXCLUDES) || says(&ONLY_ONE) => {
                let siblings = if way.len() > 2 { way[way.len() - 2].parts() } else { Vec::new() };
                let is_named = |place: &Place<'_>| {
                    let mut words = message.split(|c: char| !c.is_alphanumeric());
                    words.any(|word| place.pointer.rsplit('/').next() == Some(word))
                };
                let mut suspects: Vec<_> = last.parts().into_iter().chain(siblings).collect();
                suspects.retain(|it| it.is_foreign() && !it.is_item && (is_named(it) || says(&ONLY_ONE)));
                suspects.sort_by_key(|it| (!is_named(it), !it.merged.is_object()));
                suspects.iter().take(GUESSES).flat_map(just).collect()
            }
            _ => Vec::new(),
        }
    }
}

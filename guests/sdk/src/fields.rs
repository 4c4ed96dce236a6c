//! Naming the fields of an object, by JSON pointers or by the type that it is read as.

use std::{cell::Cell, collections::BTreeSet};

use serde::{
    Deserializer,
    de::{
        DeserializeOwned, Error as _, IntoDeserializer, Visitor,
        value::{Error, MapDeserializer},
    },
    forward_to_deserialize_any,
};
use serde_json::Value;

use crate::Kind;

/// Below this many levels of structs a field is taken whole, which also ends a type that holds itself.
const DEPTH: usize = 3;

type Names = &'static [&'static str];

/// Some fields of an object. It converts from a list of JSON pointers, and from a [`Kind`], whose type then names them.
#[derive(Clone, Debug, Default)]
pub struct Fields(Vec<Part>);

/// Every pass declares its policy anew, so nothing is worked out until the manifest is asked for.
#[derive(Clone, Copy, Debug)]
enum Part {
    Pointers(Names),
    Type(fn(Probe<'_>)),
}

impl From<Names> for Fields {
    fn from(pointers: Names) -> Self {
        Self(vec![Part::Pointers(pointers)])
    }
}

impl<const N: usize> From<&'static [&'static str; N]> for Fields {
    fn from(pointers: &'static [&'static str; N]) -> Self {
        pointers.as_slice().into()
    }
}

impl<T: DeserializeOwned> From<Kind<T>> for Fields {
    fn from(_: Kind<T>) -> Self {
        Self(vec![Part::Type(|probe| drop(T::deserialize(probe)))])
    }
}

impl Fields {
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub(crate) fn describe(&self) -> Value {
        let mut pointers = BTreeSet::new();
        for part in &self.0 {
            match part {
                Part::Pointers(given) => pointers.extend(given.iter().map(|it| (*it).to_owned())),
                Part::Type(read) => explore(*read, &[], &mut pointers),
            }
        }
        pointers.into_iter().collect()
    }
}

fn explore(read: fn(Probe<'_>), path: &[&str], pointers: &mut BTreeSet<String>) {
    let found = Cell::new(None);
    read(Probe { path, found: &found });
    match found.get() {
        // A struct with no fields still tells whether it is there.
        Some(names) if path.is_empty() || (path.len() < DEPTH && !names.is_empty()) => {
            names.iter().for_each(|name| explore(read, &[path, &[name]].concat(), pointers));
        }
        _ => {
            // `describe` has no error of its own; the host reports a panic's message.
            assert!(!path.is_empty(), "only a struct with no flattened field can name an object's fields");
            let segments = path.iter().map(|name| format!("/{}", name.replace('~', "~0").replace('/', "~1")));
            pointers.insert(segments.collect());
        }
    }
}

/// Leads a type's `Deserialize` down a path of fields, and notes those of the struct at its end.
#[derive(Clone, Copy)]
struct Probe<'a> {
    path: &'a [&'a str],
    found: &'a Cell<Option<Names>>,
}

impl IntoDeserializer<'_> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("the path has ended"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Some((name, path)) = self.path.split_first() else {
            self.found.set(Some(names));
            return self.deserialize_any(visitor);
        };
        visitor.visit_map(MapDeserializer::new(std::iter::once((*name, Self { path, ..self }))))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[test]
    #[expect(dead_code, reason = "only the types' shapes are used")]
    fn a_type_names_the_fields_that_it_reads() {
        #[derive(Deserialize)]
        struct Thing {
            spec: Option<Spec>,
            status: Open,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Spec {
            #[serde(alias = "a/b")]
            node_name: String,
            items: Vec<Spec>,
            next: Option<Box<Link>>,
            on: Option<Empty>,
        }
        #[derive(Deserialize)]
        struct Empty {}
        #[derive(Deserialize)]
        struct Link {
            next: Box<Link>,
        }
        #[derive(Deserialize)]
        struct Open {
            known: u8,
            #[serde(flatten)]
            rest: Value,
        }
        let fields = Fields::from(Kind::<Thing>::new("a.test/v1", "Thing")).and((&["/data"]).into());
        let expected = [
            "/data",
            "/spec/a~1b",
            "/spec/items",
            "/spec/next/next",
            "/spec/nodeName",
            "/spec/on",
            "/status",
        ];
        assert_eq!(fields.describe(), json!(expected));
    }
}

//! Scanning JSON text gives the answers that a parsed tree does.

use std::{fmt, sync::Arc};

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, SeqAccess},
};
use serde_json::{Value, json};
use tenon_model::{Filter, Object, Projection, Type};

use super::assert_printable;
use crate::{Properties, Target, private::error_path};

/// A line with JSON pointers, and then the object.
pub(super) const OBJECT: Target = Target {
    name: "object",
    seeds: &[
        r#"/spec/a~1b/1/~0 /metadata/labels
{"kind":"Pod","metadata":{"name":"a","labels":{"x":"1"},"managedFields":[{}]},"spec":{"a/b":[0,{"~":"x"}]}}"#,
        r#"/s/*/t /s/1 /é"
{ "metadata": {"name": "b", "resourceVersion": "7"}, "s": [ {"t": 1.5, "u": null}, [] ], "\u00e9\"": true }"#,
    ],
    words: r#"/ /* /0 /1 0 + ~0 ~1 /s /metadata { } [ ] , : "s":1, "kind":"a\"", \" \u0073 null"#,
    properties: Properties::OfText(object),
};

pub(super) const ERROR_PATH: Target = Target {
    name: "error-path",
    seeds: &[
        r#"{"spec":{"type":"a\",{[é\\","ports":[{"port":1},{"port":true}]}}"#,
        "{\n\"a\": [[],\n[0, false]]}",
    ],
    words: r#"{ } [ ] , : " \" \\ "a":1, [], {}, true null"#,
    properties: Properties::OfText(path),
};

fn object(input: &str) -> Option<()> {
    let (pointers, raw) = input.split_once('\n')?;
    let pointers: Vec<_> = pointers.split(' ').collect();
    _ = Object::parse(raw, &Type::new("v1", "Pod"));
    // The API server never repeats a key, and parsers differ on which one would count.
    let mut tree: Value = serde_json::from_str(raw).ok()?;
    let kind = tree["kind"].as_str().unwrap_or("Pod").to_owned();
    let pretty = format!("{tree:#}");
    let object = Object::parse(&pretty, &Type::new("v1", &kind)).ok()?;
    tree = serde_json::from_str(&pretty).ok()?;
    tree["metadata"].as_object_mut()?.remove("managedFields");
    (tree["apiVersion"], tree["kind"]) = (json!("v1"), json!(kind));
    assert_eq!(object.value(), tree);
    assert_eq!(*object.key().name, tree["metadata"]["name"]);

    let fields = Projection::new(pointers.iter().copied()).inspect_err(assert_printable).ok()?;
    let filter = Filter { fields: Some(Arc::new(fields)), ..Filter::default() };
    let shown: Value = serde_json::from_str(&filter.show(&object)).expect("a projection is JSON");
    assert!(is_part(&shown, &tree), "{shown}");
    for pointer in pointers {
        assert_eq!(object.field::<Value>(pointer).as_ref(), tree.pointer(pointer), "{pointer}");
        assert_eq!(shown.pointer(pointer), tree.pointer(pointer), "{pointer}");
        if let Some((list, rest)) = pointer.split_once("/*/")
            && let Some(Value::Array(items)) = tree.pointer(list)
        {
            for each in (0..items.len()).map(|index| format!("{list}/{index}/{rest}")) {
                assert_eq!(shown.pointer(&each), tree.pointer(&each), "{each}");
            }
        }
    }
    Some(())
}

/// Whether `part` is `whole` with some members left out.
fn is_part(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(name, part)| whole.get(name).is_some_and(|whole| is_part(part, whole)))
        }
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(part, whole)| is_part(part, whole))
        }
        _ => part == whole,
    }
}

/// The SDK finds the place of an error afterwards, and `serde_path_to_error` follows along.
fn path(text: &str) -> Option<()> {
    let error = serde_json::from_str::<Picky>(text).err()?;
    let found = error_path::of_error(text, &error);
    // It sees only objects, and shows keys as they are written.
    if !error.is_data() || !text.starts_with('{') || found.contains('\\') {
        return None;
    }
    let oracle = serde_path_to_error::deserialize::<_, Picky>(&mut serde_json::Deserializer::from_str(text));
    assert_eq!(found, oracle.err()?.path().to_string());
    Some(())
}

/// JSON that is made of only objects, lists, strings and whole numbers.
struct Picky;

impl<'de> Deserialize<'de> for Picky {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self)
    }
}

impl<'de> de::Visitor<'de> for Picky {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object, a list, a string or a whole number")
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        while members.next_entry::<String, Self>()?.is_some() {}
        Ok(self)
    }
}

//! Telling whether an object holds what was applied word for word, in one scan and without building its tree.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, Visitor};
use serde_json::Value;

use crate::json::Text;

/// Whether the JSON `live` has every field of `desired`, with the same values and lists of the same lengths.
pub(super) fn holds(live: &str, desired: &Value) -> bool {
    Expect(desired).deserialize(&mut serde_json::Deserializer::from_str(live)).is_ok()
}

/// Fails at the first difference.
struct Expect<'a>(&'a Value);

fn require<E: de::Error>(is_same: bool) -> Result<(), E> {
    if is_same { Ok(()) } else { Err(E::custom("it differs")) }
}

impl<'de> DeserializeSeed<'de> for Expect<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0 {
            Value::Object(_) => deserializer.deserialize_map(self),
            Value::Array(_) => deserializer.deserialize_seq(self),
            Value::String(_) => deserializer.deserialize_str(self),
            scalar => require(<Value as de::Deserialize>::deserialize(deserializer)? == *scalar),
        }
    }
}

impl<'de> Visitor<'de> for Expect<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("what was applied")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        require(self.0 == text)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for item in self.0.as_array().into_iter().flatten() {
            require(items.next_element_seed(Expect(item))?.is_some())?;
        }
        require(items.next_element::<IgnoredAny>()?.is_none())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let mut found = 0;
        while let Some(Text(name)) = members.next_key()? {
            match self.0.get(&*name) {
                Some(value) => members.next_value_seed(Expect(value)).map(|()| found += 1)?,
                None => members.next_value().map(|IgnoredAny| ())?,
            }
        }
        require(self.0.as_object().is_some_and(|desired| desired.len() == found))
    }
}

//! Cutting an object down to the fields that a query asked for.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use serde_json::{Value, value::RawValue};

use crate::{
    ReadError,
    json::{self, Members, push_name},
    printable,
};

const IDENTITY: [&str; 5] =
    ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace", "/metadata/uid"];

/// A tree of the fields to keep.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Projection {
    whole: bool,
    children: BTreeMap<String, Projection>,
}

impl Projection {
    /// Keeps an object's type, name, namespace and UID.
    pub(crate) fn identity() -> Self {
        let mut projection = Self::default();
        IDENTITY.iter().for_each(|pointer| projection.insert(pointer));
        projection
    }

    /// Keeps an object's identity and what is at `pointers`, in which `*` stands for every element of a list.
    pub fn new<'a>(pointers: impl IntoIterator<Item = &'a str>) -> Result<Self, ReadError> {
        let mut projection = Self::identity();
        for pointer in pointers {
            check_pointer(pointer)?;
            projection.insert(pointer);
        }
        Ok(projection)
    }

    /// The JSON pointers that it keeps, sorted.
    pub fn pointers(&self) -> Vec<String> {
        let below = self.children.iter().flat_map(|(name, child)| {
            let name = escape(name);
            child.pointers().into_iter().map(move |rest| format!("/{name}{rest}"))
        });
        self.whole.then(String::new).into_iter().chain(below).collect()
    }

    /// Whether it keeps all that is at `pointer`.
    pub(crate) fn covers(&self, pointer: &str) -> bool {
        let mut node = self;
        for name in json::segments(pointer) {
            match node.children.get(&*name) {
                _ if node.whole => return true,
                Some(child) => node = child,
                None => return false,
            }
        }
        node.whole
    }

    /// A place that a merge patch would change, and that it does not keep whole.
    pub(crate) fn uncovered_by(&self, patch: &Value) -> Option<String> {
        let outside = |(name, part): (&String, &Value)| {
            let below = self.children.get(name).map_or(Some(String::new()), |it| it.uncovered_by(part))?;
            Some(format!("/{}{below}", escape(name)))
        };
        match patch {
            _ if self.whole => None,
            Value::Object(members) => members.iter().find_map(outside),
            _ => Some(String::new()),
        }
    }

    /// Whether it keeps nothing but an object's type and metadata.
    pub fn is_metadata_only(&self) -> bool {
        self.children.keys().all(|name| matches!(&**name, "apiVersion" | "kind" | "metadata"))
    }

    fn insert(&mut self, pointer: &str) {
        json::segments(pointer)
            .fold(self, |node, name| node.children.entry(name.into()).or_default())
            .whole = true;
    }

    /// The kept fields of a JSON document.
    pub(crate) fn of(&self, text: &str) -> String {
        let mut out = String::new();
        self.write(text, &mut out);
        out
    }

    fn write(&self, text: &str, out: &mut String) {
        if self.whole {
            out.push_str(text);
        } else if text.starts_with('{')
            && let Ok(members) = Members::parse(text)
        {
            out.push('{');
            for (name, child) in &self.children {
                if let Some(value) = members.get(name) {
                    push_name(out, name);
                    child.write(value, out);
                }
            }
            out.push('}');
        } else if let (Some(each), 1) = (self.children.get("*"), self.children.len())
            && let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text)
        {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                each.write(item.get(), out);
            }
            out.push(']');
        } else {
            // A list entered by position stays whole, so that positions keep their meaning.
            out.push_str(text);
        }
    }
}

/// A member's name as a segment of a JSON pointer.
pub(crate) fn escape(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

/// The small projections last made of one object. A long list is read again whenever one member changes, and
/// without this the host would scan the whole text of all the others each time.
#[derive(Debug, Default)]
pub(crate) struct Projected(Mutex<Vec<(Arc<Projection>, Box<str>)>>);

impl Projected {
    const KEPT: usize = 4;

    /// `fields` of `text`, which must be the same on every call.
    pub(crate) fn get(&self, fields: &Arc<Projection>, text: &str) -> String {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, shown)) = kept.iter().find(|(known, _)| known == fields) {
            return shown.to_string();
        }
        let shown = fields.of(text);
        if shown.len() <= text.len() / 2 {
            kept.truncate(Self::KEPT - 1);
            kept.reserve_exact(1);
            kept.insert(0, (fields.clone(), shown.as_str().into()));
        }
        shown
    }
}

/// It says nothing about an object that the object's text does not.
impl PartialEq for Projected {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Projected {}

pub(crate) fn check_pointer(pointer: &str) -> Result<(), ReadError> {
    if json::is_pointer(pointer) {
        return Ok(());
    }
    let shown = printable(pointer, 100);
    Err(ReadError::Invalid(format!("\"{shown}\" is not a JSON pointer such as /spec/nodeName")))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn remembered_projections_are_told_apart_and_bounded() {
        let text = json!({"a0": 0, "a1": 1, "a2": 2, "a3": 3, "a4": 4, "a5": 5}).to_string();
        let projected = Projected::default();
        for n in [0, 1, 0, 2, 3, 4, 5, 0, 5] {
            let fields = Arc::new(Projection::new([format!("/a{n}").as_str()]).unwrap());
            assert_eq!(projected.get(&fields, &text), format!(r#"{{"a{n}":{n}}}"#));
        }
        assert_eq!(projected.0.lock().unwrap().len(), Projected::KEPT);
    }

    #[test]
    fn only_identity_and_the_named_fields_are_kept() {
        let node = json!({
            "kind": "Node",
            "metadata": {"name": "n", "resourceVersion": "4", "labels": {"a": "b"}},
            "status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": "now"}], "images": []},
        });
        let projection =
            Projection::new(["/metadata/labels", "/status/conditions/*/type", "/spec/taints"]).unwrap();
        let kept: Value = serde_json::from_str(&projection.of(&node.to_string())).unwrap();
        let expected = json!({
            "kind": "Node",
            "metadata": {"name": "n", "labels": {"a": "b"}},
            "status": {"conditions": [{"type": "Ready"}]},
        });
        assert_eq!(kept, expected);
        assert!(Projection::new(["spec.taints"]).is_err());
    }
}

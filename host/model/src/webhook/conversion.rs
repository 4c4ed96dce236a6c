//! A `ConversionReview`, and the answer that a guest's converted objects make.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::envelope;
use crate::http::Response;

type Fields = Map<String, Value>;

#[derive(Deserialize)]
pub(super) struct Request {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired: String,
    objects: Vec<Fields>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Converted {
    objects: Vec<Fields>,
}

impl Request {
    /// Each `apiVersion` that it converts from or to.
    pub(super) fn versions(&self) -> impl Iterator<Item = &str> {
        self.objects.iter().filter_map(|object| object.get("apiVersion")?.as_str()).chain([&*self.desired])
    }

    pub(super) fn answer(self, Converted { objects }: Converted) -> Result<Response, String> {
        if objects.len() != self.objects.len() {
            return Err(format!("it has {} objects for {}", objects.len(), self.objects.len()));
        }
        let objects =
            self.objects.into_iter().zip(objects).map(|(old, new)| complete(old, new, &self.desired));
        let objects: Vec<_> = objects.collect();
        let response = json!({"uid": self.uid, "result": {"status": "Success"}, "convertedObjects": objects});
        Ok(envelope("apiextensions.k8s.io/v1", "ConversionReview", &response))
    }
}

/// What the guest leaves out is kept. Of the metadata, the API server lets only labels and annotations change.
fn complete(mut object: Fields, converted: Fields, api_version: &str) -> Fields {
    for (name, value) in converted.into_iter().filter(|(name, value)| name != "kind" && !value.is_null()) {
        match (name.as_str(), object.get_mut("metadata")) {
            ("metadata", Some(Value::Object(metadata))) => {
                let given = ["labels", "annotations"].into_iter().filter(|map| value[map].is_object());
                metadata.extend(given.map(|map| (map.to_owned(), value[map].clone())));
            }
            _ => drop(object.insert(name, value)),
        }
    }
    object.insert("apiVersion".into(), api_version.into());
    object
}

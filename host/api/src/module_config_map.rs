//! A module stored in ConfigMaps, as `tenon deploy` does with a local file.

use std::{collections::HashMap, io, sync::Arc};

use serde_json::{Value, json};
use tenon_model::{Key, Object, Type, json::digest};

use crate::{
    ConfigMapSource, HostNamespace, MODULE_OF_LABEL, ModuleSource, Problem, Reason, decoded, packed,
    policy_type,
};

/// The API server's limit on a ConfigMap's values, less room for the count of parts.
const PART_BYTES: usize = (1 << 20) - 8;
const MAX_PARTS: usize = packed::MAX_BYTES >> 20;
const KEY: &str = "module.wasm.gz";

/// One gzipped module in immutable ConfigMaps that are named after its policy and its content. The spec names the
/// first. If there are more, that one has their count, and they have its name and a number.
#[derive(Clone, Debug)]
pub struct ModuleConfigMaps {
    namespace: String,
    name: String,
    policy: String,
    parts: Vec<String>,
}

impl ModuleConfigMaps {
    /// The annotation that names the first ConfigMap, on each of a module that needs several.
    pub const PART_OF: &str = "tenon.dev/part-of";

    /// Packs `module` for the policy of this name, whose host uses `namespace`.
    pub fn new(namespace: &str, policy: &str, module: &[u8]) -> io::Result<Self> {
        let parts = packed::pack(module, PART_BYTES)?;
        let name = format!("{policy}-{}", &digest(parts.concat().into())[..16]);
        Ok(Self { namespace: namespace.into(), name, policy: policy.into(), parts })
    }

    /// The `spec.module` that names it.
    pub fn source(&self) -> ModuleSource {
        let source = ConfigMapSource { name: self.name.clone(), key: KEY.into() };
        ModuleSource { config_map: Some(source), ..ModuleSource::default() }
    }

    /// The objects to apply, ending with the one that the spec names. `owner` is the `ReconcilePolicy`, once that exists.
    pub fn objects<'a>(&'a self, owner: Option<&'a Object>) -> impl Iterator<Item = (Key, Value)> + 'a {
        self.parts.iter().enumerate().rev().map(move |(index, data)| {
            let key = Key::new(Some(&self.namespace), &part_name(&self.name, index));
            let mut object = json!({
                "apiVersion": "v1", "kind": "ConfigMap", "metadata": key, "immutable": true, "binaryData": {KEY: data},
            });
            object["metadata"]["labels"] = json!({MODULE_OF_LABEL: self.policy});
            if let Some(owner) = owner {
                let (Type { api_version, kind }, name) = (policy_type(), &owner.key().name);
                object["metadata"]["ownerReferences"] =
                    json!([{"apiVersion": api_version, "kind": kind, "name": name, "uid": owner.uid()}]);
            }
            if self.parts.len() > 1 {
                object["metadata"]["annotations"] = json!({Self::PART_OF: self.name});
                if index == 0 {
                    object["data"] = json!({count_key(KEY): self.parts.len().to_string()});
                }
            }
            (key, object)
        })
    }

    /// The joined parts that `source` names, ready to be [unpacked](packed::unpack). The `planned` ConfigMaps come
    /// before the cluster's.
    pub async fn read(
        home: HostNamespace<'_>,
        source: &ConfigMapSource,
        planned: &[Arc<Object>],
    ) -> Result<Vec<u8>, Problem> {
        let (key, mut joined, mut count) = (&source.key, Vec::new(), 1);
        for index in 0..MAX_PARTS {
            let name = part_name(&source.name, index);
            let refuse = |reason, why: &str| {
                Problem::new(reason, format!("the ConfigMap {}/{name} {why}", home.namespace))
            };
            let object = match planned.iter().rfind(|it| *it.key().name == name) {
                Some(object) => Some(object.clone()),
                None => home.get("ConfigMap", &name).await?,
            };
            let object = object.ok_or_else(|| refuse(Reason::ModuleNotFound, "does not exist"))?;
            if object.field("/immutable") != Some(true) {
                return Err(refuse(Reason::ModuleNotAllowed, "must have immutable: true"));
            }
            let part = decoded(&object, "/binaryData", key);
            joined.extend(
                part.ok_or_else(|| refuse(Reason::ModuleNotFound, &format!("has no {key} in binaryData")))?,
            );
            let data = object.field::<HashMap<String, String>>("/data").unwrap_or_default();
            if let Some(text) = data.get(&count_key(key)).filter(|_| index == 0) {
                let why = format!("must have a number from 1 to {MAX_PARTS} in {}", count_key(key));
                let given = text.parse().ok().filter(|count| (1..=MAX_PARTS).contains(count));
                count = given.ok_or_else(|| refuse(Reason::ModuleInvalid, &why))?;
            }
            if index + 1 == count {
                break;
            }
        }
        Ok(joined)
    }
}

fn part_name(first: &str, index: usize) -> String {
    if index == 0 { first.into() } else { format!("{first}-{index}") }
}

fn count_key(key: &str) -> String {
    format!("{key}.parts")
}

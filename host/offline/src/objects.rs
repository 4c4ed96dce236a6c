//! The objects that a user gives.

use std::path::Path;

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tenon_model::{Grant, GrantError, json, manifest::Resources};
use tenon_sandbox::Module;
use tenon_sim::Cluster;

use crate::{files::File, node::Node};

/// Kubernetes objects, each with the file and line that it came from.
#[derive(Clone, Default)]
pub struct Objects(Vec<(String, Value)>);

impl Objects {
    /// Adds the objects of a file, a folder, or standard input for `-`.
    pub fn read(&mut self, path: &Path) -> Result<()> {
        File::read_all(path)?.iter().flat_map(File::roots).try_for_each(|root| self.add(&root))
    }

    /// Each object, after the file and line that it came from.
    pub fn into_vec(self) -> Vec<(String, Value)> {
        self.0
    }

    /// What `module` may do among these objects, which tell the kinds of its resources.
    pub async fn grant(&self, module: &Module, settings: &Value) -> Result<Grant, GrantError> {
        module.grant(&module.manifest().name, settings, &[self]).await
    }

    /// The objects that an HTTP call can take credentials and authorities from.
    pub fn secrets_and_config_maps(&self) -> Vec<Value> {
        let all = self.0.iter().map(|(_, object)| object);
        all.filter(|object| object["kind"] == "Secret" || object["kind"] == "ConfigMap").cloned().collect()
    }

    /// Adds an object, or the items of a list.
    pub(crate) fn add(&mut self, node: &Node<'_>) -> Result<()> {
        self.add_within(node, &Value::Null)
    }

    fn add_within(&mut self, node: &Node<'_>, list: &Value) -> Result<()> {
        let is_list = node.value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        if is_list && (node.get("items").is_some() || node.value["metadata"]["name"].is_null()) {
            return node.each("items", |item| self.add_within(item, node.value)).map(drop);
        }
        if node.value.is_array() {
            return node.items()?.iter().try_for_each(|item| self.add(item));
        }
        node.members()?;
        let mut object = node.value.clone();
        // The API server leaves the type out of the items of a typed list.
        let kind = list["kind"].as_str().and_then(|kind| kind.strip_suffix("List"));
        if let (Some(kind), Value::Null) = (kind.filter(|kind| !kind.is_empty()), &object["kind"]) {
            json::merge(&mut object, &json!({"apiVersion": list["apiVersion"], "kind": kind}));
        }
        if object["apiVersion"] == "v1" && object["kind"] == "Secret" {
            for (key, text) in node.read("stringData", Node::members)?.unwrap_or_default() {
                json::merge(&mut object, &json!({"data": {key: BASE64_STANDARD.encode(text.text()?)}}));
            }
            json::merge(&mut object, &json!({"stringData": null}));
        }
        self.0.push((node.origin(), object));
        Ok(())
    }

    /// Of two objects with one name the later wins. Otherwise their order has no effect, not even on UIDs.
    pub(crate) fn put(&self, cluster: &Cluster, namespace: &str) -> Result<()> {
        self.0.iter().for_each(|(_, object)| cluster.define(object));
        let mut sorted: Vec<_> = self.0.iter().collect();
        sorted.sort_by_key(|(_, object)| {
            let metadata = &object["metadata"];
            let own = metadata["namespace"].as_str().filter(|own| !own.is_empty());
            (object["kind"].as_str(), own.unwrap_or(namespace), metadata["name"].as_str())
        });
        let put = |(origin, object): &(String, Value)| {
            cluster.try_put(object.clone(), namespace).with_context(|| origin.clone())
        };
        sorted.into_iter().try_for_each(put)
    }
}

impl Resources for Objects {
    fn kind_of<'a>(
        &'a self,
        api_version: &'a str,
        plural: &'a str,
    ) -> BoxFuture<'a, Result<Option<String>, String>> {
        let all: Vec<_> = self.0.iter().map(|(_, object)| object.clone()).collect();
        Box::pin(async move { all.kind_of(api_version, plural).await })
    }
}

//! What the simulated API server knows of each kind: the built-in ones, and those whose CRDs it has been given.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use serde_json::{Value, json};
use tenon_conventions::builtin;
use tenon_model::{Definition, Schema, Type, write::Cause};

use crate::validation::Validator;

/// The CRDs, by group and kind. One without a group stands for every custom kind of that name.
#[derive(Default)]
pub(crate) struct Kinds(HashMap<(Option<String>, String), Crd>);

struct Crd {
    namespaced: bool,
    versions: HashMap<String, Version>,
}

struct Version {
    definition: Arc<Definition>,
    openapi: Value,
    /// Where a write to its scale goes, such as `.spec.size`.
    replicas_path: Option<String>,
    /// Built on first use, since a test uses few of the CRDs that it is given.
    validator: OnceLock<Validator>,
}

impl Kinds {
    /// Learns a kind from `object` if that is a CRD, in place of an earlier one for the same kind.
    pub(crate) fn define(&mut self, object: &Value) {
        let spec = &object["spec"];
        let (true, Some(kind)) =
            (object["kind"] == "CustomResourceDefinition", spec["names"]["kind"].as_str())
        else {
            return;
        };
        let versions = spec["versions"].as_array().into_iter().flatten().filter_map(|version| {
            let (name, openapi) = (version["name"].as_str()?, version["schema"]["openAPIV3Schema"].clone());
            let has_status = version["subresources"]["status"].is_object();
            let definition = Arc::new(Definition { has_status, schema: Schema::of_kind(&openapi) });
            let replicas_path = version["subresources"]["scale"]["specReplicasPath"].as_str().map(Into::into);
            Some((name.into(), Version { definition, openapi, replicas_path, validator: OnceLock::new() }))
        });
        let crd = Crd { namespaced: spec["scope"] != "Cluster", versions: versions.collect() };
        self.0.insert((spec["group"].as_str().map(Into::into), kind.into()), crd);
    }

    pub(crate) fn assume_cluster_scoped(&mut self, kind: &str) {
        self.0.insert((None, kind.into()), Crd { namespaced: false, versions: HashMap::new() });
    }

    fn crd(&self, of: &Type) -> Option<&Crd> {
        let find = |group: Option<&str>| self.0.get(&(group.map(Into::into), of.kind.clone()));
        find(Some(of.group())).or_else(|| find(None)).filter(|_| !of.is_built_in())
    }

    fn version(&self, of: &Type) -> Option<&Version> {
        self.crd(of)?.versions.get(of.api_version.rsplit('/').next()?)
    }

    /// What a patch of an object's scale does to the object.
    pub(crate) fn scaling(&self, of: &Type, patch: &Value) -> Value {
        let path = self.version(of).and_then(|it| it.replicas_path.as_deref()).unwrap_or(".spec.replicas");
        let names = path.trim_start_matches('.').rsplit('.');
        let nest = |replicas: &Value| names.fold(replicas.clone(), |inner, name| json!({name: inner}));
        patch["spec"].get("replicas").map_or(json!({}), nest)
    }

    /// An unknown kind is taken to be namespaced.
    pub(crate) fn is_namespaced(&self, of: &Type) -> bool {
        match builtin::resource(of.group(), &of.kind) {
            Some(resource) => resource.namespaced,
            None => self.crd(of).is_none_or(|crd| crd.namespaced),
        }
    }

    /// What a host would learn from discovery. An unknown kind is taken to have the `status` subresource.
    pub(crate) fn definition(&self, of: &Type) -> Arc<Definition> {
        self.version(of).map(|version| version.definition.clone()).unwrap_or_else(|| {
            let has_status = builtin::resource(of.group(), &of.kind).is_none_or(|it| it.has_status);
            Arc::new(Definition { has_status, schema: None })
        })
    }

    /// The `openAPIV3Schema` of a custom kind.
    pub(crate) fn openapi(&self, of: &Type) -> Option<&Value> {
        self.version(of).map(|version| &version.openapi).filter(|openapi| openapi.is_object())
    }

    /// The ways in which `object` breaks the schema of its kind.
    pub(crate) fn violations(&self, of: &Type, object: &Value) -> Vec<Cause> {
        let Some(Version { openapi, validator, .. }) = self.version(of) else { return Vec::new() };
        validator.get_or_init(|| Validator::new(openapi)).violations(object)
    }
}

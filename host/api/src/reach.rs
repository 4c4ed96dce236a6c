//! What a revision reconciles and may touch, for those who have not loaded its module.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_cluster::Served;
use tenon_model::{Grant, Selector, Type};

use crate::rbac;

/// What the active revision reconciles and may touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Reach {
    /// The objects of each of its controllers.
    pub controllers: Vec<Reconciled>,
    /// The rights that its module asks for, for people.
    pub rights: Vec<String>,
}

/// The objects of one controller.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reconciled {
    /// The controller's name.
    pub name: String,
    /// The objects' apiVersion.
    pub api_version: String,
    /// The objects' kind.
    pub kind: String,
    /// Whether they are in namespaces.
    pub namespaced: bool,
    /// The labels that they have.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    #[schemars(with = "String")]
    pub selector: Selector,
    /// The annotations that they have.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    #[schemars(with = "String")]
    pub annotation_selector: Selector,
}

impl Reach {
    /// `served` has those of the grant's kinds that are installed.
    pub fn new(grant: &Grant, served: &BTreeMap<Type, Served>) -> Self {
        let manifest = &grant.manifest;
        let controllers = manifest.controllers.iter().enumerate().map(|(index, controller)| {
            let kind = grant.kind(&manifest.primary_source(index));
            let mut selector = kind.selector.clone();
            selector.and(controller.selector.clone());
            Reconciled {
                name: controller.name.clone(),
                api_version: kind.api_version.clone(),
                kind: kind.kind.clone(),
                namespaced: served.get(&kind.of()).is_none_or(|served| served.namespaced),
                selector,
                annotation_selector: controller.annotation_selector.clone(),
            }
        });
        let rights = manifest.kinds.iter().filter_map(|kind| {
            Some(rbac::required_rights(manifest, kind, served.get(&kind.of())?, &grant.namespaces))
        });
        Self { controllers: controllers.collect(), rights: rbac::describe(&rights.flatten().collect()) }
    }
}

impl Reconciled {
    /// The objects' type.
    pub fn of(&self) -> Type {
        Type::new(&self.api_version, &self.kind)
    }
}

//! Metacontroller's composite and decorator controllers. The settings are the controller's manifest.

mod api;
mod children;
mod claim;
mod config;
mod endpoint;
mod hook;
mod object;
mod protocol;
mod reconcile;
mod related;
mod revision;
mod rolling;
mod selector;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use serde_json::Map;
use tenon_sdk::{prelude::*, sys::companion};

use crate::config::{Config, Style, forever};

/// What a build has fixed about a module that holds its hooks.
#[derive(serde::Deserialize)]
struct Built {
    name: String,
    /// The manifest to follow where there are no settings.
    controller: Value,
    crds: Vec<String>,
}

fn built() -> Option<Built> {
    serde_json::from_str(&companion::describe()?).ok()
}

fn policy() -> Policy {
    let (name, crds) =
        built().map_or(("metacontroller", Vec::new()), |built| (forever(built.name), built.crds));
    let policy = Policy::new(name, env!("CARGO_PKG_VERSION"))
        .settings::<Map<String, Value>>()
        .crds(include_str!("../crds.yaml"))
        .configure(configure);
    crds.into_iter().map(forever).fold(policy, Policy::crds)
}

fn configure(mut policy: Policy, settings: Value) -> Result<Policy> {
    let manifest = built().filter(|_| settings == json!({})).map_or(settings, |built| built.controller);
    let config = Rc::new(Config::new(manifest)?);
    for (index, parent) in config.parents.iter().enumerate() {
        let shared = config.clone();
        let reconcile =
            move |pass: &Pass, object| reconcile::reconcile(pass, &shared, &shared.parents[index], object);
        let controller = Controller::new(parent.resource.alias, parent.resource.kind, reconcile)
            .selector(parent.labels)
            .annotation_selector(parent.annotations);
        // Without a finalize hook, it still removes the finalizer that an earlier one left.
        let controller = config.finalizer.into_iter().fold(controller, Controller::finalizer);
        let labels = (config.style == Style::Decorator).then_some(Can::Patch);
        policy = policy
            .controller(controller)
            .uses(parent.resource.kind.can(labels.into_iter().chain([Can::Status])));
    }
    for child in &config.children {
        let claims = [Can::Patch, Can::Adopt].into_iter().filter(|_| config.style == Style::Composite);
        policy = policy.uses(child.resource.kind.can(claims.chain([Can::Apply, Can::Delete])));
    }
    if config.rolls() {
        policy =
            policy.uses(revision::KIND.can([Can::Read, Can::Create, Can::Patch, Can::Delete, Can::Adopt]));
    }
    Ok(config.resources.iter().fold(policy, |policy, resource| policy.uses(resource.kind.can([Can::Read]))))
}

tenon_sdk::export!(policy, configurer);

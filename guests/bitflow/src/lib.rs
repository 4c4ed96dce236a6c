//! Bitflow pipelines: steps run pods over the sources that they match, and those pods offer new sources.
//!
//! ```text
//! source ─▶ step ─▶ pod ─▶ output source ─▶ another step ─▶ …
//! ```
//!
//! The work is split so that frequent changes are cheap. A pod that is bound or gets its address wakes only
//! passes that read a handful of objects. Passes that survey a whole namespace see neither change. A source that
//! comes or goes is dealt with alone (`backlog`), and its pod's neighbours are counted but not decoded (`census`).

mod api;
mod backlog;
mod census;
mod config;
mod controllers;
mod ingest;
mod layout;
mod leftovers;
mod lookup;
mod names;
mod nodes;
mod occupancy;
mod outputs;
mod pods;
mod re2;
mod restarts;
mod schedule;
mod scope;
mod script;
mod server;
mod sizing;
mod step;
mod template;
mod types;
mod url;
mod validate;

use tenon_sdk::prelude::*;

use crate::{
    api::{SOURCE, STEP, label},
    config::CONFIG_MAP,
    controllers::{pod, restart, source, step as steps},
    nodes::NODE,
    pods::POD,
};

/// Pods with the default ID label and no step. A selector cannot follow settings; `restart` covers the rest.
const STRAYS: &str = "controller=bitflow,!bitflow-step-name";

fn policy() -> Policy {
    Policy::new("bitflow", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("step", STEP, steps::reconcile).on_deleted(steps::deleted))
        .controller(Controller::new("restart", STEP.cast(), restart::reconcile))
        .controller(Controller::new("pod", POD, pod::reconcile).selector(label::STEP))
        .controller(Controller::new("stray", POD, pod::reconcile).selector(STRAYS))
        .controller(Controller::new("source", SOURCE, source::reconcile))
        .uses(STEP.can([Can::Patch, Can::Status]))
        .uses(SOURCE.can([Can::Create, Can::Patch, Can::Delete, Can::Status]))
        .uses(POD.can([Can::Create, Can::Delete]))
        .uses(NODE.can([Can::Read]).fields(nodes::Nodes::FIELDS).fields(&["/metadata/annotations"]))
        .uses(CONFIG_MAP.can([Can::Read]).fields(&["/data"]))
        .one_at_a_time()
        .settings::<scope::Settings>()
        .crds(include_str!("../crds.yaml"))
        .serve(server::handle)
}

tenon_sdk::export!(policy, server);

#[cfg(test)]
mod tests;

//! A WebApp is a ConfigMap, then a Deployment, then, once that has rolled out, a Service.

mod api;
mod children;

use tenon_sdk::{
    composite::{Cleanup, Composite, Operand, Phase},
    conditions::{self, State},
    prelude::*,
};

use crate::api::{Status, WebApp};

const WEB_APP: Kind<WebApp> = Kind::new("demo.example.com/v1alpha1", "WebApp");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
const SERVICE: Kind = Kind::new("v1", "Service");

/// Settings of the webapp policy.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Settings {
    /// How a deleted WebApp's children are removed.
    #[serde(default)]
    cleanup_strategy: Cleanup,
}

fn policy() -> Policy {
    let deployment = Operand::child("deployment", DEPLOYMENT, children::deployment);
    let webapp = Composite::new("webapp", WEB_APP)
        .validate(api::validate)
        .finalizer("demo.example.com/webapp")
        .cleanup(|pass| Ok(pass.settings::<Settings>()?.cleanup_strategy))
        .suspend_when(|app| app.spec.suspend)
        .operand(Operand::child("config", CONFIG_MAP, children::config_map))
        .operand(deployment.requires("config").ready_when(has_rolled_out))
        .operand(Operand::child("service", SERVICE, children::service).requires("deployment"))
        .status(update_status);
    Policy::new("webapp", env!("CARGO_PKG_VERSION"))
        .composite(webapp)
        .settings::<Settings>()
        .crds(include_str!("../crds.yaml"))
}

tenon_sdk::export!(policy);

fn has_rolled_out(pass: &Pass, app: &WebApp) -> Result<bool> {
    let Some(Object::<Value> { metadata, status: Some(status), .. }) =
        pass.children(DEPLOYMENT.cast()).get(pass.name())?
    else {
        return Ok(false);
    };
    let counts = ["replicas", "updatedReplicas", "availableReplicas"].map(|field| status[field].as_i64());
    Ok(metadata.deletion_timestamp.is_none()
        && status["observedGeneration"].as_i64() >= metadata.generation
        && counts.iter().all(|count| count.unwrap_or(0) == app.spec.replicas))
}

fn update_status(pass: &Pass, app: &WebApp, phase: Phase, status: &mut Status) -> Result<()> {
    let deployment = pass.children(DEPLOYMENT).get(pass.name())?.unwrap_or_default();
    let service = pass.children(SERVICE).get(pass.name())?;
    let namespace = app.metadata.namespace.as_deref().unwrap_or_default();
    status.observed_generation = app.metadata.generation;
    status.ready_replicas = deployment["status"]["readyReplicas"].as_i64().unwrap_or(0);
    status.endpoint = service.map(|_| format!("{}.{namespace}.svc:80", pass.name()));

    let (ready, progressing, reason, message) = match phase {
        Phase::Suspended => (false, false, "Suspended", "spec.suspend is set"),
        Phase::Deleting => (false, true, "Deleting", "The children are being removed"),
        Phase::Ready => (true, false, "Available", "Every child is current and ready"),
        _ => (false, true, "RollingOut", "A child is not yet current and ready"),
    };
    for (type_, holds) in [("Ready", ready), ("Progressing", progressing)] {
        let state = State::new(type_, holds, reason, message);
        conditions::set(&mut status.conditions, state, app.metadata.generation, pass.now());
    }
    Ok(())
}

#[cfg(test)]
mod tests;

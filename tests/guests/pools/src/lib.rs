//! A policy with each type of webhook. The tests of the other languages have the same ones, and run the same cases.

use serde::{Deserialize, Serialize};
use tenon_sdk::{Admission, Operation, Version, Webhook, k8s::api::core::v1::ConfigMap, prelude::*};

#[derive(Deserialize, Serialize)]
struct Old {
    size: u32,
    tier: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Spec {
    replicas: u32,
    tier: Option<String>,
}

/// Less than the whole spec, of which the rest must survive.
#[derive(Deserialize, Serialize)]
struct Tiered {
    tier: Option<String>,
}

const OLD_POOL: Kind<Object<Old>> = Kind::new("test.example.com/v1", "Pool");
const POOL: Kind<Object<Spec>> = Kind::new("test.example.com/v2", "Pool");
const CONFIG_MAP: Kind<ConfigMap> = Kind::builtin();

fn policy() -> Policy {
    let operations = [Operation::Create, Operation::Update, Operation::Delete];
    Policy::new("pools", env!("CARGO_PKG_VERSION"))
        .crds(include_str!("../crds.yaml"))
        .uses(POOL.can([Can::Status]))
        .uses(CONFIG_MAP.can([Can::Read]))
        .controller(Controller::new("pool", POOL, reconcile))
        .webhook(Webhook::mutating("defaults", POOL.cast(), defaults).selector("!plain"))
        .webhook(Webhook::validating("limits", POOL, limits).operations(operations))
        .webhook(Webhook::conversion("versions", POOL, [Version::new(OLD_POOL, upgrade, downgrade)]))
}

fn reconcile(pass: &Pass, pool: Object<Spec>) -> Result<()> {
    pass.set_status(&json!({"observed": pool.spec.replicas}))?;
    Ok(())
}

fn defaults(_: &Pass, request: &mut Admission<Object<Tiered>>) -> Result<()> {
    request.object.spec.tier.get_or_insert_with(|| "standard".into());
    Ok(())
}

fn limits(pass: &Pass, request: &mut Admission<Object<Spec>>) -> Result<()> {
    let replicas = request.object.spec.replicas;
    if request.operation == Operation::Delete {
        if request.object.spec.tier.as_deref() == Some("gold") && request.user.username != "owner" {
            request.refuse("only its owner may delete a gold pool");
        }
        return Ok(());
    }
    if let Some(most) = pass.get(CONFIG_MAP, "quota")?.and_then(|quota| quota.data?.remove("replicas"))
        && replicas > most.parse()?
    {
        request.refuse(format!("the quota is {most}"));
    }
    if request.old.as_ref().is_some_and(|old| replicas < old.spec.replicas) {
        request.refuse("a pool cannot shrink");
    }
    if replicas == 1 {
        request.warn("one replica has no spare");
    }
    Ok(())
}

fn upgrade(Object { metadata, spec, status }: Object<Old>) -> Result<Object<Spec>> {
    Ok(Object { metadata, spec: Spec { replicas: spec.size, tier: spec.tier }, status })
}

fn downgrade(Object { metadata, spec, status }: Object<Spec>) -> Result<Object<Old>> {
    Ok(Object { metadata, spec: Old { size: spec.replicas, tier: spec.tier }, status })
}

tenon_sdk::export!(policy, server);

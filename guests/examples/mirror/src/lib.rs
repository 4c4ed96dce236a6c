//! Copies a Secret or ConfigMap into every namespace that matches a selector.

use serde::{Deserialize, Serialize};
use tenon_sdk::{
    Step,
    conditions::{self, State},
    k8s::apimachinery::pkg::apis::meta::v1::Condition,
    prelude::*,
};

/// On a source: the Mirrors that may copy it, separated by commas.
const ALLOW: &str = "mirror.example.com/allow";

const MIRROR: Kind<Mirror> = Kind::new("mirror.example.com/v1", "Mirror");
const NAMESPACE: Kind<Item> = Kind::new("v1", "Namespace");
const SECRET: Kind<Item> = Kind::new("v1", "Secret");
const CONFIG_MAP: Kind<Item> = Kind::new("v1", "ConfigMap");

#[derive(Deserialize)]
struct Mirror {
    metadata: ObjectMeta,
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    source: Source,
    namespace_selector: String,
}

#[derive(Deserialize)]
struct Source {
    kind: String,
    namespace: String,
    name: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Status {
    copies: usize,
    conditions: Vec<Condition>,
}

/// A Namespace, Secret or ConfigMap.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    metadata: ObjectMeta,
    r#type: Option<String>,
    data: Option<Value>,
    binary_data: Option<Value>,
}

fn policy() -> Policy {
    Policy::new("mirror", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("mirror", MIRROR, reconcile))
        .uses(MIRROR.can([Can::Status]))
        .uses(NAMESPACE.can([Can::Read]))
        .uses(SECRET.can([Can::Apply, Can::Delete]))
        .uses(CONFIG_MAP.can([Can::Apply, Can::Delete]))
        .crds(include_str!("../crds.yaml"))
}

fn reconcile(pass: &Pass, Mirror { metadata, spec, mut status }: Mirror) -> Result<()> {
    if metadata.deletion_timestamp.is_some() {
        // The Mirror owns its copies, so the garbage collector removes them.
        return Ok(());
    }
    let kind = [SECRET, CONFIG_MAP].into_iter().find(|kind| kind.name() == spec.source.kind);
    let kind = kind.context("spec.source.kind must be Secret or ConfigMap")?;
    ensure!(!spec.namespace_selector.trim().is_empty(), "spec.namespaceSelector is empty");

    let mut copies = Vec::new();
    let (reason, message) =
        match pass.query(kind).in_namespace(&spec.source.namespace).get(&spec.source.name)? {
            // One answer for both, so that a Mirror cannot be used to learn which Secrets exist.
            None => not_shared(),
            Some(source) if !allows(&source, pass.name()) => not_shared(),
            Some(source) if source.r#type.as_deref() == Some("kubernetes.io/service-account-token") => {
                ("Refused", "a ServiceAccount's token is never copied".into())
            }
            Some(source) => match &copy(pass, kind, &spec, &source, &mut copies)?[..] {
                [] => ("Copied", "every matching namespace has a copy".into()),
                taken => {
                    let first = taken[..taken.len().min(10)].join(", ");
                    (
                        "NameTaken",
                        format!("the name is someone else's in {} of the namespaces: {first}", taken.len()),
                    )
                }
            },
        };
    // Of both kinds, since the source's may have changed. Only what this Mirror controls is pruned.
    let removals = [pass.prune(SECRET)?, pass.prune(CONFIG_MAP)?];

    status.copies = copies.len();
    let ready = State::new("Ready", reason == "Copied", reason, &message);
    conditions::set(&mut status.conditions, ready, metadata.generation, pass.now());
    pass.set_status(&status)?.after_all(copies.iter().chain(removals.iter().flatten()));
    Ok(())
}

fn not_shared() -> (&'static str, String) {
    ("NotShared", format!("the source does not exist, or its annotation {ALLOW} does not name this Mirror"))
}

fn allows(source: &Item, mirror: &str) -> bool {
    let allowed = source.metadata.annotations.as_ref().and_then(|annotations| annotations.get(ALLOW));
    allowed.is_some_and(|names| names.split(',').any(|name| name.trim() == mirror))
}

/// Plans a copy for each matching namespace, and returns those in which the name is someone else's.
fn copy(
    pass: &Pass,
    kind: Kind<Item>,
    spec: &Spec,
    source: &Item,
    copies: &mut Vec<Step>,
) -> Result<Vec<String>> {
    let (name, uid) = (&spec.source.name, pass.uid());
    let namespaces = pass.query(NAMESPACE).selector(&spec.namespace_selector);
    let namesakes = pass.query(kind).all_namespaces().where_equals("/metadata/name", name);
    let namesakes = namesakes.fields(&["/metadata/ownerReferences", "/type"]).list()?;
    let mut taken = Vec::new();
    for Item { metadata, .. } in namespaces.fields(&["/metadata/deletionTimestamp"]).list()? {
        let namespace = metadata.name.unwrap_or_default();
        if namespace == spec.source.namespace || metadata.deletion_timestamp.is_some() {
            continue;
        }
        match namesakes.iter().find(|item| item.metadata.namespace.as_ref() == Some(&namespace)) {
            Some(item) if controller(item) != uid.as_deref() => taken.push(namespace),
            // A Secret's type cannot change. The old copy is pruned, and its deletion brings another pass.
            Some(item) if item.r#type != source.r#type => {}
            _ => {
                // Labels and annotations stay behind: they speak to other controllers, and one is the consent.
                let copy = json!({
                    "metadata": {"namespace": namespace, "name": name},
                    "type": source.r#type,
                    "data": source.data,
                    "binaryData": source.binary_data,
                });
                copies.push(pass.apply(kind, &copy)?);
            }
        }
    }
    Ok(taken)
}

fn controller(item: &Item) -> Option<&str> {
    let mut owners = item.metadata.owner_references.iter().flatten();
    owners.find(|owner| owner.controller == Some(true)).map(|owner| owner.uid.as_str())
}

tenon_sdk::export!(policy);

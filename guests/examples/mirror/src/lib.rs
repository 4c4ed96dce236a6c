//! Copies a Secret or ConfigMap into every namespace that matches a selector.

use serde::{Deserialize, Serialize};
use tenon_sdk::{
    Query, Step,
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

#[derive(Clone, Default, Serialize, Deserialize)]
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

/// What the matching namespaces have, and the steps that give the others a copy.
#[derive(Default)]
struct Copies {
    steps: Vec<Step>,
    /// How many copies match the source before those steps.
    current: usize,
    /// Namespaces in which the name is someone else's.
    taken: Vec<String>,
    /// Namespaces whose copy has to go first.
    replacing: Vec<String>,
}

impl Copies {
    /// The reason and message of `Ready`, once the steps have succeeded.
    fn summary(&self) -> (&'static str, String) {
        let (reason, problem, namespaces) = match self {
            Self { taken, .. } if !taken.is_empty() => ("NameTaken", "the name is someone else's", taken),
            Self { replacing, .. } if !replacing.is_empty() => {
                ("Replacing", "a copy of another type has yet to go", replacing)
            }
            _ => return ("Copied", "every matching namespace has a copy".into()),
        };
        let first = namespaces[..namespaces.len().min(10)].join(", ");
        (reason, format!("{problem} in {} of the namespaces: {first}", namespaces.len()))
    }
}

fn policy() -> Policy {
    Policy::new("mirror", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("mirror", MIRROR, reconcile))
        .uses(MIRROR.can([Can::Status]))
        .uses(NAMESPACE.can([Can::Read]).fields(&["/metadata/deletionTimestamp"]))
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

    let mut copies = Copies::default();
    let (reason, message) =
        match pass.query(kind).in_namespace(&spec.source.namespace).get(&spec.source.name)? {
            // One answer for both, so that a Mirror cannot be used to learn which Secrets exist.
            None => not_shared(),
            Some(source) if !allows(&source, pass.name()) => not_shared(),
            Some(source) if source.r#type.as_deref() == Some("kubernetes.io/service-account-token") => {
                ("Refused", "a ServiceAccount's token is never copied".into())
            }
            Some(source) => {
                copies = copy(pass, kind, &spec, &source)?;
                copies.summary()
            }
        };
    // Of both kinds, since the source's may have changed. Only what this Mirror controls is pruned.
    let removals = [pass.prune(SECRET)?, pass.prune(CONFIG_MAP)?];

    let mut refused = Status { copies: copies.current, ..status.clone() };
    let cause =
        conditions::set_write_failed(&mut refused.conditions, "Ready", metadata.generation, pass.now());
    status.copies = copies.steps.len();
    let ready = State::new("Ready", reason == "Copied", reason, &message);
    conditions::set(&mut status.conditions, ready, metadata.generation, pass.now());
    let writes = copies.steps.iter().chain(removals.iter().flatten());
    pass.set_status(&status)?.after_all(writes).otherwise(&refused)?.error_at(&cause);
    Ok(())
}

fn not_shared() -> (&'static str, String) {
    ("NotShared", format!("the source does not exist, or its annotation {ALLOW} does not name this Mirror"))
}

fn allows(source: &Item, mirror: &str) -> bool {
    let allowed = source.metadata.annotations.as_ref().and_then(|annotations| annotations.get(ALLOW));
    allowed.is_some_and(|names| names.split(',').any(|name| name.trim() == mirror))
}

/// Plans a copy for each matching namespace.
fn copy(pass: &Pass, kind: Kind<Item>, spec: &Spec, source: &Item) -> Result<Copies> {
    let name = &spec.source.name;
    let namespaces = pass.query(NAMESPACE).selector(&spec.namespace_selector);
    let named = |query: Query<Item>| {
        query.all_namespaces().where_equals("/metadata/name", name).fields(&["/type"]).list()
    };
    let (namesakes, own) = (named(pass.query(kind))?, named(pass.children(kind))?);
    let mut copies = Copies::default();
    for Item { metadata, .. } in namespaces.fields(&["/metadata/deletionTimestamp"]).list()? {
        let namespace = metadata.name.unwrap_or_default();
        if namespace == spec.source.namespace || metadata.deletion_timestamp.is_some() {
            continue;
        }
        let is_here = |item: &&Item| item.metadata.namespace.as_ref() == Some(&namespace);
        match own.iter().find(is_here) {
            None if namesakes.iter().any(|item| is_here(&item)) => copies.taken.push(namespace),
            // A Secret's type cannot change. The old copy is pruned, and its deletion brings another pass.
            Some(item) if item.r#type != source.r#type => copies.replacing.push(namespace),
            existing => {
                // Labels and annotations stay behind: they speak to other controllers, and one is the consent.
                let copy = json!({
                    "metadata": {"namespace": namespace, "name": name},
                    "type": source.r#type,
                    "data": source.data,
                    "binaryData": source.binary_data,
                });
                copies.current += usize::from(existing.is_some() && pass.is_applied(kind, &copy)?);
                copies.steps.push(pass.apply(kind, &copy)?);
            }
        }
    }
    Ok(copies)
}

tenon_sdk::export!(policy);

#[cfg(test)]
mod tests;

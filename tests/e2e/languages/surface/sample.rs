//! A kind with every sort of field. sample.py and sample.ts have the same.
#![expect(dead_code, reason = "only the schemas are used")]

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use tenon_sdk::{Crd, prelude::*};

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    /// Without waiting for the disk.
    Fast,
    #[default]
    Safe,
}

/// Where the data goes.
#[derive(Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Disk {
    #[schemars(range(min = 1))]
    size_gb: u32,
    storage_class: Option<String>,
}

impl Default for Disk {
    fn default() -> Self {
        Self { size_gb: 10, storage_class: None }
    }
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Port {
    Number(u16),
    Name(String),
}

#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Source {
    Git { url: String },
    Image { reference: String },
}

#[derive(JsonSchema)]
struct Spec {
    /// What to call it.
    #[schemars(pattern("^[a-z]+$"))]
    title: String,
    #[serde(default = "one")]
    replicas: u64,
    note: Option<String>,
    #[serde(default)]
    mode: Mode,
    fallback: Option<Mode>,
    #[serde(default)]
    disk: Disk,
    spares: Option<BTreeMap<String, Disk>>,
    ports: Option<Vec<Port>>,
    tags: Option<BTreeSet<String>>,
    source: Option<Source>,
    extra: Option<Value>,
}

fn one() -> u64 {
    1
}

#[derive(JsonSchema)]
struct Status {
    conditions: Vec<Value>,
}

pub(crate) fn crd() -> Crd {
    let sample: Kind<Object<Spec, Status>> = Kind::new("rust.example.com/v1", "Sample");
    sample.crd().short_name("smp").category("samples-of-types").column("Size", ".spec.disk.sizeGb")
}

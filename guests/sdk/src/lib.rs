//! Write Tenon policies in Rust.
//!
//! A policy is a function from one object to a plan. It reads through a [`Pass`], which subscribes the object
//! to every answer, and plans writes on it, which the host checks and carries out afterwards. Nothing
//! survives from one pass to the next.
//!
//! ```
//! use tenon_sdk::{k8s::api::core::v1::{ConfigMap, Service}, prelude::*};
//!
//! const SERVICE: Kind<Service> = Kind::builtin();
//! const CONFIG_MAP: Kind<ConfigMap> = Kind::builtin();
//!
//! fn policy() -> Policy {
//!     Policy::new("addresses", "1.0.0")
//!         .uses(CONFIG_MAP.can([Can::Apply]))
//!         .controller(Controller::new("service", SERVICE, reconcile))
//! }
//!
//! fn reconcile(pass: &Pass, service: Service) -> Result<()> {
//!     let address = service.spec.and_then(|spec| spec.cluster_ip);
//!     pass.apply(CONFIG_MAP, &json!({"metadata": {"name": pass.name()}, "data": {"ip": address}}))?;
//!     Ok(())
//! }
//!
//! tenon_sdk::export!(policy);
//!
//! let mut test = tenon_sdk::testing::harness(policy);
//! test.put_yaml("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: 10.0.0.7}}");
//! test.settle();
//! assert_eq!(test.get("ConfigMap", "default/web").unwrap()["data"]["ip"], "10.0.0.7");
//! ```

#[cfg(all(feature = "allocator", any(target_arch = "wasm32", test)))]
mod arena;
pub mod composite;
pub mod conditions;
pub mod consist;
mod crd;
pub mod duration;
mod fields;
mod helpers;
pub mod http;
#[doc(hidden)]
pub mod json;
mod kind;
mod memory;
pub mod metrics;
mod pass;
mod path;
mod plan;
mod policy;
mod query;
#[doc(hidden)]
pub mod sys;
pub mod telemetry;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
pub mod updates;
mod webhook;

pub use anyhow::{self, Error, Result};
pub use crd::Crd;
pub use fields::Fields;
pub use helpers::{JobRun, JobState};
pub use jiff;
pub use k8s_openapi as k8s;
pub use kind::{Access, Can, Key, Kind, Object};
pub use memory::{Change, Previous};
pub use pass::{Failure, Pass};
pub use plan::{Event, Propagation, Step};
pub use policy::{Controller, Policy};
pub use query::{Query, ReadError};
pub use schemars;
pub use serde_json;
pub use tenon_conventions::quantity;
pub use webhook::{Admission, Operation, User, Version, Webhook};

/// Kubernetes' rules for names and labels.
pub mod names {
    pub use tenon_conventions::names::{is_dns_label, is_dns_subdomain, is_label_value, is_qualified_name};
}

/// What most policies need.
pub mod prelude {
    pub use anyhow::{Context as _, bail, ensure};
    pub use jiff::Timestamp;
    pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
    pub use serde_json::Value;

    pub use crate::{Can, Controller, Key, Kind, Object, Pass, Policy, Result, json};
}

//! Keeping a plan from bringing back what the garbage collector has taken.
//!
//! Kinds have separate watches, so a child's deletion can arrive long before that of its owner. A pass in between
//! would make the child again, as often as it is collected. So once an owner has lost a child, it is fetched
//! before it is given a new one. First children cost no request.

use std::collections::HashMap;

use serde_json::Value;
use tenon_model::{Key, Source, plan::Target};
use tokio::sync::Mutex;

use crate::Revision;

/// The controller that a new object names.
pub(crate) struct Owner<'a> {
    pub(crate) target: Target,
    pub(crate) uid: &'a str,
}

impl<'a> Owner<'a> {
    /// `None` if there is none, or if the policy may not read its kind.
    pub(crate) fn of(revision: &Revision, child: &Target, body: &'a Value) -> Option<Self> {
        let owners = body["metadata"]["ownerReferences"].as_array()?;
        let owner = owners.iter().find(|owner| owner["controller"] == true)?;
        let cluster = child.source.cluster.clone();
        let kind = revision.spec.grant.manifest.kinds.iter().position(|kind| {
            let is_its = owner["apiVersion"] == *kind.api_version && owner["kind"] == *kind.kind;
            is_its && kind.is_readable() && (kind.members || cluster.is_none())
        })?;
        let source = Source { cluster, kind };
        let namespace =
            if revision.is_namespaced(&source)? { Some(child.key.namespace.as_deref()?) } else { None };
        let key = Key::new(namespace, owner["name"].as_str()?);
        Some(Self { target: Target { source, key }, uid: owner["uid"].as_str()? })
    }
}

/// Which owners one plan has found gone, so that it asks once for all of an owner's children.
#[derive(Default)]
pub(crate) struct Verdicts(Mutex<HashMap<String, bool>>);

impl Verdicts {
    pub(crate) async fn is_gone(&self, uid: &str, ask: impl Future<Output = bool>) -> bool {
        let mut verdicts = self.0.lock().await;
        if let Some(is_gone) = verdicts.get(uid) {
            return *is_gone;
        }
        *verdicts.entry(uid.into()).or_insert(ask.await)
    }
}

//! Which objects are a parent's: those that it controls, after adopting and releasing by its selector.

use tenon_sdk::prelude::*;

use crate::{
    config::Config,
    object::{self, is_deleting, items},
    selector::{LabelSelector, Selector},
};

/// The label that a generated selector looks for.
pub(crate) const UID_LABEL: &str = "controller-uid";

/// A composite parent's selector for its children.
pub(crate) fn selector(pass: &Pass, config: &Config, parent: &Value) -> Result<Selector> {
    if config.generates_selector {
        return Ok(Selector::default().and(UID_LABEL, &pass.uid().unwrap_or_default()));
    }
    let given: Option<LabelSelector> =
        serde_json::from_value(parent["spec"]["selector"].clone()).context("spec.selector")?;
    let selector = given.unwrap_or_default().check().context("spec.selector")?;
    ensure!(!selector.is_empty(), "spec.selector needs matchLabels or matchExpressions");
    Ok(selector)
}

/// Gives `parent` the objects that match and have no controller. Returns whether there were any.
pub(crate) fn adopt(pass: &Pass, kind: Kind, parent: &Value, selector: &Selector) -> Result<bool> {
    let fields = ["/metadata/ownerReferences", "/metadata/deletionTimestamp"];
    let mut orphans = pass.query(kind).selector(&selector.text()).fields(&fields).list()?;
    orphans.retain(|it| {
        let is_free =
            !items(&it["metadata"]["ownerReferences"]).iter().any(|owner| owner["controller"] == true);
        let can_be_owned = pass.key().namespace.is_none() || object::key(it).namespace.is_some();
        is_free && can_be_owned && !is_deleting(it) && it["metadata"]["uid"] != parent["metadata"]["uid"]
    });
    let reference = json!({
        "apiVersion": parent["apiVersion"],
        "kind": parent["kind"],
        "name": pass.name(),
        "uid": parent["metadata"]["uid"],
        "controller": true,
        "blockOwnerDeletion": true,
    });
    for orphan in &orphans {
        set_owner(pass, kind, orphan, Some(&reference))?;
    }
    Ok(!orphans.is_empty())
}

/// Frees a child that no longer matches.
pub(crate) fn release(pass: &Pass, kind: Kind, child: &Value) -> Result<()> {
    set_owner(pass, kind, child, None)
}

fn set_owner(pass: &Pass, kind: Kind, object: &Value, reference: Option<&Value>) -> Result<()> {
    let uid = pass.uid();
    let others = items(&object["metadata"]["ownerReferences"])
        .iter()
        .filter(|it| it["uid"].as_str() != uid.as_deref());
    let owners = Some(others.chain(reference).collect::<Vec<_>>()).filter(|all| !all.is_empty());
    pass.patch(kind, object::key(object), &json!({"metadata": {"ownerReferences": owners}})).map(drop)
}

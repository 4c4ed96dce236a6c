//! The admission and conversion webhooks that a module answers.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_conventions::names::{is_dns_label, is_word};

use super::{Kind, Manifest, ManifestError, validate::require};
use crate::Selector;

const MAX_WEBHOOKS: usize = 128;

/// Requests about one kind that the API server is to send to the module's `server` export.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Webhook {
    /// A DNS label, unique among the webhooks.
    pub name: String,
    /// What it does.
    #[serde(rename = "type")]
    pub role: WebhookRole,
    /// The alias of its kind, which needs no verb. A conversion needs that kind's CRD in `crds`.
    pub kind: String,
    /// Where it is served. The default is `/NAME`. Webhooks of one type may share a path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// For admission: the requests that it sees. The default is CREATE and UPDATE.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub operations: BTreeSet<Operation>,
    /// For admission: see the requests for this subresource, and not those for the object itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
    /// For admission: see only objects whose labels match, before or after the request.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    #[schemars(with = "String")]
    pub selector: Selector,
    /// For admission: let requests through while it fails or cannot be reached. By default they are refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignore_failure: bool,
    /// For conversion: each `apiVersion` that it converts. If given, these must include all of the CRD's.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub versions: BTreeSet<String>,
}

/// What a webhook does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WebhookRole {
    /// Changes or refuses an object before it is checked.
    Mutating,
    /// Refuses a request, or lets it through.
    Validating,
    /// Converts objects between the versions of a CRD.
    Conversion,
}

/// What a request does to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    /// Creates it.
    Create,
    /// Updates or patches it.
    Update,
    /// Deletes it.
    Delete,
    /// Opens a stream to it, as `exec` does.
    Connect,
}

impl Webhook {
    /// Where it is served.
    pub fn path(&self) -> String {
        self.path.clone().unwrap_or_else(|| format!("/{}", self.name))
    }

    /// The requests that it sees, if it is for admission.
    pub fn operations(&self) -> BTreeSet<Operation> {
        if self.operations.is_empty() {
            return [Operation::Create, Operation::Update].into();
        }
        self.operations.clone()
    }
}

impl Manifest {
    /// The webhooks that do this, each with its kind.
    pub fn webhooks_for(&self, role: WebhookRole) -> impl Iterator<Item = (&Webhook, &Kind)> {
        self.webhooks_with_kinds().filter(move |(webhook, _)| webhook.role == role)
    }

    /// The webhooks that are served at a path, which may have a query.
    pub fn webhooks_at(&self, target: &str) -> Vec<(&Webhook, &Kind)> {
        let path = target.split_once('?').map_or(target, |(path, _)| path);
        self.webhooks_with_kinds().filter(|(webhook, _)| webhook.path() == path).collect()
    }

    fn webhooks_with_kinds(&self) -> impl Iterator<Item = (&Webhook, &Kind)> {
        self.webhooks.iter().filter_map(|webhook| Some((webhook, &self.kinds[self.kind(&webhook.kind)?])))
    }

    pub(super) fn validate_webhooks(&self, crds: &[Value]) -> Result<(), ManifestError> {
        let too_many = format!("has more than {MAX_WEBHOOKS} entries");
        require(self.webhooks.len() <= MAX_WEBHOOKS, "webhooks", too_many)?;
        for (index, webhook) in self.webhooks.iter().enumerate() {
            let (place, earlier) =
                (|field: &str| format!("webhooks[{index}].{field}"), &self.webhooks[..index]);
            let Webhook { name, role, kind: alias, .. } = webhook;
            require(is_dns_label(name), place("name"), "must be a DNS label")?;
            require(earlier.iter().all(|it| it.name != *name), place("name"), format!("repeats {name:?}"))?;
            let Some(kind) = self.kind(alias).map(|index| &self.kinds[index]) else {
                return Err(ManifestError::new(place("kind"), format!("{alias:?} is not an alias in kinds")));
            };
            let path = webhook.path();
            let is_segment = |segment: &str| is_dns_label(segment) || is_word(segment, "-.");
            let is_path = path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_segment));
            let is_path = is_path && path.len() <= 253 && path == path.to_lowercase();
            require(is_path, place("path"), "must be like /check/widgets, in lower case")?;
            let is_free = earlier.iter().all(|it| it.role == *role || it.path() != path);
            require(is_free, place("path"), format!("{path} serves a webhook of another type"))?;
            if *role == WebhookRole::Conversion {
                let is_same =
                    |other: &Kind| other.kind == kind.kind && other.of().group() == kind.of().group();
                let count = self.webhooks_for(*role).filter(|(_, other)| is_same(other)).count();
                require(count == 1, place("kind"), format!("{} has more than one conversion", kind.kind))?;
                validate_conversion(webhook, kind, crds, place)?;
            } else {
                validate_admission(webhook, place)?;
            }
        }
        Ok(())
    }
}

impl Kind {
    /// The one of `crds` that defines it.
    pub fn crd<'a>(&self, crds: &'a [Value]) -> Option<&'a Value> {
        crds.iter().find(|crd| {
            crd["spec"]["group"] == self.of().group() && crd["spec"]["names"]["kind"] == *self.kind
        })
    }
}

/// Each `apiVersion` of a CRD.
pub fn api_versions(crd: &Value) -> impl Iterator<Item = String> {
    let versions = crd["spec"]["versions"].as_array().into_iter().flatten();
    versions.filter_map(|it| Some(format!("{}/{}", crd["spec"]["group"].as_str()?, it["name"].as_str()?)))
}

fn validate_admission(webhook: &Webhook, place: impl Fn(&str) -> String) -> Result<(), ManifestError> {
    require(webhook.versions.is_empty(), place("versions"), "is only for conversion")?;
    let is_subresource = webhook.subresource.as_deref().is_none_or(is_dns_label);
    require(is_subresource, place("subresource"), "must be the name of one subresource")?;
    require(webhook.selector.expressions().is_some(), place("selector"), "cannot have > or <")
}

fn validate_conversion(
    webhook: &Webhook,
    kind: &Kind,
    crds: &[Value],
    place: impl Fn(&str) -> String,
) -> Result<(), ManifestError> {
    for (field, is_absent) in [
        ("operations", webhook.operations.is_empty()),
        ("subresource", webhook.subresource.is_none()),
        ("selector", webhook.selector.is_empty()),
        ("ignoreFailure", !webhook.ignore_failure),
    ] {
        require(is_absent, place(field), "is only for admission")?;
    }
    let crd = kind.crd(crds).filter(|crd| crd["metadata"]["name"].is_string());
    let missing = || ManifestError::new(place("kind"), format!("the module ships no CRD for {}", kind.kind));
    api_versions(crd.ok_or_else(missing)?).try_for_each(|version| {
        let is_known = webhook.versions.is_empty() || webhook.versions.contains(&version);
        require(is_known, place("versions"), format!("lacks {version}, which the CRD has"))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::Manifest;

    #[test]
    fn a_webhook_that_could_not_be_registered_or_would_miss_a_version_is_refused() {
        let versions = json!([{"name": "v1"}, {"name": "v2"}]);
        let spec = json!({"group": "a.test", "names": {"kind": "Pool"}, "versions": versions});
        let crd =
            json!({"kind": "CustomResourceDefinition", "metadata": {"name": "pools.a.test"}, "spec": spec});
        for (change, expected) in [
            (json!({}), ""),
            (json!({"path": "/first", "operations": ["DELETE"], "selector": "a in (b)"}), ""),
            (json!({"type": "conversion", "versions": ["a.test/v1", "a.test/v2"]}), ""),
            (json!({"name": "first"}), "webhooks[1].name: repeats"),
            (json!({"kind": "Lake"}), "not an alias"),
            (json!({"path": "/a?b"}), "webhooks[1].path"),
            (json!({"path": "/a/../b"}), "webhooks[1].path"),
            (json!({"path": "/first", "type": "mutating"}), "another type"),
            (json!({"subresource": "*"}), "one subresource"),
            (json!({"selector": "a>1"}), "cannot have >"),
            (json!({"type": "conversion", "kind": "Pod"}), "ships no CRD for Pod"),
            (json!({"type": "conversion", "versions": ["a.test/v2"]}), "lacks a.test/v1"),
            (json!({"type": "conversion", "ignoreFailure": true}), "only for admission"),
        ] {
            let mut second = json!({"name": "second", "type": "validating", "kind": "Pool"});
            crate::json::merge(&mut second, &change);
            let manifest = json!({
                "manifestVersion": 1, "name": "m", "version": "1", "controllers": [], "crds": [crd.to_string()],
                "kinds": [
                    {"alias": "Pool", "apiVersion": "a.test/v2", "kind": "Pool", "optional": true},
                    {"alias": "Pod", "apiVersion": "v1", "kind": "Pod"},
                ],
                "webhooks": [{"name": "first", "type": "validating", "kind": "Pod"}, second],
            });
            let said =
                Manifest::parse(&manifest.to_string()).err().map(|it| it.to_string()).unwrap_or_default();
            assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{change}: {said}");
        }
    }
}

//! The fields of a `CompositeController` and a `DecoratorController`.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

use crate::selector::{LabelSelector, Requirement};

#[derive(Deserialize)]
pub(crate) struct Manifest {
    pub(crate) metadata: Metadata,
    pub(crate) spec: Spec,
}

#[derive(Deserialize)]
pub(crate) struct Metadata {
    pub(crate) name: String,
    pub(crate) annotations: Option<BTreeMap<String, String>>,
}

/// That of both kinds, of which each uses a part.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Spec {
    pub(crate) parent_resource: Option<ParentRule>,
    pub(crate) child_resources: Option<Vec<ChildRule>>,
    pub(crate) generate_selector: Option<bool>,
    pub(crate) resources: Option<Vec<ParentRule>>,
    pub(crate) attachments: Option<Vec<ChildRule>>,
    pub(crate) hooks: Hooks,
    pub(crate) endpoint_configs: Option<Vec<EndpointConfig>>,
    pub(crate) resync_period_seconds: Option<i32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ParentRule {
    pub(crate) api_version: String,
    pub(crate) resource: String,
    pub(crate) label_selector: Option<LabelSelector>,
    pub(crate) annotation_selector: Option<AnnotationSelector>,
    pub(crate) revision_history: Option<RevisionHistory>,
    pub(crate) ignore_status_changes: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct AnnotationSelector {
    pub(crate) match_annotations: Option<BTreeMap<String, String>>,
    pub(crate) match_expressions: Option<Vec<Requirement>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RevisionHistory {
    pub(crate) field_paths: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ChildRule {
    pub(crate) api_version: String,
    pub(crate) resource: String,
    pub(crate) update_strategy: Option<UpdateStrategy>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct UpdateStrategy {
    pub(crate) method: Option<Method>,
    pub(crate) status_checks: Option<StatusChecks>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub(crate) enum Method {
    #[default]
    #[serde(alias = "")]
    OnDelete,
    Recreate,
    InPlace,
    RollingRecreate,
    RollingInPlace,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StatusChecks {
    pub(crate) conditions: Option<Vec<ConditionCheck>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConditionCheck {
    #[serde(rename = "type")]
    pub(crate) condition: String,
    pub(crate) status: Option<String>,
    pub(crate) reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hooks {
    pub(crate) sync: Option<Hook>,
    pub(crate) finalize: Option<Hook>,
    pub(crate) customize: Option<Hook>,
    /// Metacontroller accepts these two, and never calls them.
    #[serde(rename = "preUpdateChild")]
    _pre_update_child: Option<IgnoredAny>,
    #[serde(rename = "postUpdateChild")]
    _post_update_child: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hook {
    pub(crate) version: Option<Version>,
    pub(crate) webhook: Option<Webhook>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Version {
    #[default]
    V1,
    V2,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Webhook {
    pub(crate) url: Option<String>,
    pub(crate) service: Option<Service>,
    pub(crate) path: Option<String>,
    pub(crate) timeout: Option<String>,
    #[serde(rename = "responseUnMarshallMode")]
    pub(crate) mode: Option<Mode>,
    /// A hook that is never asked conditionally always answers in full.
    #[serde(rename = "etag")]
    _etag: Option<IgnoredAny>,
    pub(crate) ca_bundle: Option<CaBundle>,
    #[serde(rename = "clientTLS")]
    pub(crate) client_tls: Option<ClientTls>,
    pub(crate) authorization: Option<Authorization>,
    pub(crate) basic_auth: Option<BasicAuth>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    Loose,
    Strict,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Service {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) port: Option<u16>,
    pub(crate) protocol: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct EndpointConfig {
    pub(crate) host: String,
    pub(crate) ca_bundle: Option<CaBundle>,
    #[serde(rename = "clientTLS")]
    pub(crate) client_tls: Option<ClientTls>,
    pub(crate) authorization: Option<Authorization>,
    pub(crate) basic_auth: Option<BasicAuth>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum CaBundle {
    Inline(String),
    SecretRef(Reference),
    ConfigMapRef(Reference),
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reference {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) key: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ClientTls {
    pub(crate) secret_ref: Reference,
    pub(crate) cert_key: Option<String>,
    pub(crate) private_key_key: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Authorization {
    #[serde(rename = "type")]
    pub(crate) scheme: Option<String>,
    pub(crate) secret_ref: Reference,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BasicAuth {
    pub(crate) secret_ref: Reference,
    pub(crate) username_key: Option<String>,
    pub(crate) password_key: Option<String>,
}

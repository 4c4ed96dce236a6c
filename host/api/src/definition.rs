//! The part of a spec from which a revision is made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::schema::{DNS_LABEL, DNS_NAME, DURATION, any_object, is_default};

/// Everything that a running revision is made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    /// Where the module comes from.
    pub module: ModuleSource,
    /// The ServiceAccount, in the host's namespace, as which the policy reads and writes. Never the host's own.
    #[schemars(length(max = 253), pattern(DNS_NAME))]
    pub service_account_name: String,
    /// The namespaces that the policy works in. The default is all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(max = 63), pattern(DNS_LABEL)))]
    pub namespaces: Vec<String>,
    /// The module's controllers to run. The default is all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 63), pattern(DNS_LABEL)))]
    pub controllers: Vec<String>,
    /// The module's settings, checked against its schema. They are copied to status, so keep secrets out.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub settings: Map<String, Value>,
    /// What the policy may use.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: Limits,
    /// The HTTP calls that the policy may make. The default is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub egress: Vec<EgressRule>,
    /// Member clusters, for the kinds that the module declares for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub clusters: Vec<Member>,
    /// Answer HTTP requests with the module's server export, on every replica.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serve: Option<Serve>,
}

/// Exactly one source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.oci), has(self.configMap), has(self.file)].exists_one(given, given)",
    "message": "give exactly one of oci, configMap and file",
}]))]
pub struct ModuleSource {
    /// An artifact in an OCI registry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oci: Option<OciSource>,
    /// An immutable ConfigMap in the host's namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map: Option<ConfigMapSource>,
    /// A file that the host has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<FileSource>,
}

/// An artifact in an OCI registry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OciSource {
    /// REGISTRY/NAME:TAG or REGISTRY/NAME@DIGEST. A tag is resolved when this field changes, and no other edit follows it.
    #[serde(rename = "ref")]
    #[schemars(length(min = 1, max = 512))]
    pub reference: String,
    /// A Secret of type kubernetes.io/dockerconfigjson in the host's namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(DNS_NAME))]
    pub pull_secret: Option<String>,
}

/// A module in a ConfigMap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigMapSource {
    /// The ConfigMap's name.
    #[schemars(length(max = 253), pattern(DNS_NAME))]
    pub name: String,
    /// The key under binaryData. Its value may be gzipped.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

/// A module in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileSource {
    /// A path under the host's --module-dir. It is read for each generation of the policy, and by each new leader.
    #[schemars(length(min = 1, max = 512))]
    pub path: String,
    /// The digest of a module that the active or the previous revision took from this path. The host then runs its copy of that, whatever the file holds now. Any other digest has no effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^sha256:[0-9a-f]{64}$"))]
    pub copy: Option<String>,
}

/// What a policy may use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// Memory for one pass, from 1Mi to 2Gi. The default is what the module asks for, or else 64Mi.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^[0-9]{1,10}(Ki|Mi|Gi|k|M|G)?$"))]
    pub memory: Option<String>,
    /// CPU time for one pass, from 10ms to 1m. The default is 2s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION))]
    pub cpu_per_pass: Option<String>,
    /// Passes at once. The default is 16.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 64))]
    pub concurrency: Option<i32>,
    /// Deletions and evictions in any minute. Further ones wait, and 0 holds back all. The default is 600.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1_000_000))]
    pub deletes_per_minute: Option<i32>,
}

/// One set of HTTP calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EgressRule {
    /// Host names or addresses, in which * stands for any text.
    #[schemars(length(min = 1, max = 32), inner(length(min = 1, max = 253)))]
    pub hosts: Vec<String>,
    /// http or https. The default is both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^https?$"))]
    pub scheme: Option<String>,
    /// The ports that may be called. The default is 80 for http and 443 for https.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(range(min = 1, max = 65535)))]
    pub ports: Vec<i32>,
    /// The HTTP methods that may be used. The default is all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 7), inner(pattern("^(GET|HEAD|OPTIONS|POST|PUT|PATCH|DELETE)$")))]
    pub methods: Vec<String>,
    /// Paths must start with these whole segments. The default is /.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024), pattern("^/"))]
    pub path_prefix: Option<String>,
    /// Says that these calls change nothing, so that a dry run, a diff and a revision in shadow send their POSTs too. The rule then allows no PUT, PATCH or DELETE.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
    /// The Secrets that these calls may use, each as NAME in the reconciled object's namespace, or as NAMESPACE/NAME. A NAME may hold *.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 317)))]
    pub secrets: Vec<String>,
    /// The ConfigMaps whose certificate authorities these calls may trust, named in the same way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 317)))]
    pub config_maps: Vec<String>,
}

/// A member cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    /// The name by which the module knows it.
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub name: String,
    /// A Secret in the host's namespace, with a self-contained kubeconfig under the key kubeconfig.
    #[schemars(length(max = 253), pattern(DNS_NAME))]
    pub kubeconfig_secret: String,
}

/// Where a policy answers HTTP requests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!(has(self.tlsSecret) && has(self.issueCertificate) && self.issueCertificate)",
    "message": "give tlsSecret or issueCertificate, not both",
}]))]
pub struct Serve {
    /// A port that no other policy of the shard uses.
    #[schemars(range(min = 1024, max = 65535))]
    pub port: i32,
    /// Serve HTTPS, with this Secret of type kubernetes.io/tls in the host's namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(DNS_NAME))]
    pub tls_secret: Option<String>,
    /// Serve HTTPS with a certificate that the host issues and renews, and fill in the caBundle of the policy's webhooks. Apply what tenon webhooks prints first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub issue_certificate: bool,
}

impl EgressRule {
    /// For people, with one line for each host.
    pub fn describe(&self) -> Vec<String> {
        let methods = match &self.methods[..] {
            [] if self.read_only => "GET,HEAD,OPTIONS,POST".into(),
            [] => "any method".into(),
            listed => listed.join(","),
        };
        let ports: Vec<_> = self.ports.iter().map(ToString::to_string).collect();
        let ports = if ports.is_empty() { String::new() } else { format!(":{}", ports.join(",")) };
        let uses = [("Secrets", &self.secrets), ("ConfigMaps", &self.config_maps)].map(|(kind, names)| {
            if names.is_empty() { String::new() } else { format!(", with the {kind} {}", names.join(", ")) }
        });
        let (uses, read_only) = (uses.concat(), if self.read_only { ", read-only" } else { "" });
        let (scheme, path) =
            (self.scheme.as_deref().unwrap_or("http(s)"), self.path_prefix.as_deref().unwrap_or("/"));
        self.hosts
            .iter()
            .map(|host| format!("{methods} {scheme}://{host}{ports}{path}{read_only}{uses}"))
            .collect()
    }
}

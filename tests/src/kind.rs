//! Kinds, and readers for the JSON of their objects.

use serde_json::Value;

/// A kind.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    /// Its `apiVersion`.
    pub api_version: &'static str,
    /// Its `kind`.
    pub name: &'static str,
    /// Its resource.
    pub plural: &'static str,
    pub(crate) namespaced: bool,
}

impl Kind {
    /// A kind, by the names that its CRD gives it.
    pub const fn new(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version, name, plural, namespaced: true }
    }

    /// The same, for a kind whose objects are in no namespace.
    pub const fn cluster_scoped(self) -> Self {
        Self { namespaced: false, ..self }
    }
}

/// Bitflow's source.
pub const BITFLOW_SOURCE: Kind = Kind::new("bitflow.com/v1", "BitflowSource", "bitflow-sources");
/// Bitflow's step.
pub const BITFLOW_STEP: Kind = Kind::new("bitflow.com/v1", "BitflowStep", "bitflow-steps");
/// `PersistentVolumeClaim`.
pub const CLAIM: Kind = Kind::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
/// `ConfigMap`.
pub const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap", "configmaps");
/// `Deployment`.
pub const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment", "deployments");
/// The core `Event`.
pub const EVENT: Kind = Kind::new("v1", "Event", "events");
/// `Job`.
pub const JOB: Kind = Kind::new("batch/v1", "Job", "jobs");
/// `Lease`.
pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease", "leases");
/// `Pod`.
pub const POD: Kind = Kind::new("v1", "Pod", "pods");
/// Tenon's own `ReconcilePolicy`.
pub const POLICY: Kind =
    Kind::new("tenon.dev/v1alpha1", "ReconcilePolicy", "reconcilepolicies").cluster_scoped();
/// `Role`.
pub const ROLE: Kind = Kind::new("rbac.authorization.k8s.io/v1", "Role", "roles");
/// `RoleBinding`.
pub const ROLE_BINDING: Kind = Kind::new("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings");
/// `Secret`.
pub const SECRET: Kind = Kind::new("v1", "Secret", "secrets");
/// `Service`.
pub const SERVICE: Kind = Kind::new("v1", "Service", "services");
/// `ServiceAccount`.
pub const SERVICE_ACCOUNT: Kind = Kind::new("v1", "ServiceAccount", "serviceaccounts");
/// `StatefulSet`.
pub const STATEFUL_SET: Kind = Kind::new("apps/v1", "StatefulSet", "statefulsets");
/// The `webapp` policy's kind.
pub const WEB_APP: Kind = Kind::new("demo.example.com/v1alpha1", "WebApp", "webapps");
/// The `widget` policy's kind.
pub const WIDGET: Kind = Kind::new("bench.example.com/v1", "Widget", "widgets");
/// Chaos Mesh's `Workflow`.
pub const WORKFLOW: Kind = Kind::new("chaos-mesh.org/v1alpha1", "Workflow", "workflows");
/// Chaos Mesh's `WorkflowNode`.
pub const WORKFLOW_NODE: Kind = Kind::new("chaos-mesh.org/v1alpha1", "WorkflowNode", "workflownodes");

/// The string, or the empty one for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An object's name.
pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

/// An object's UID.
pub fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

/// The UIDs in an object's owner references.
pub fn owners(object: &Value) -> Vec<&str> {
    let references = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    references.map(|reference| text(&reference["uid"])).collect()
}

/// A condition as `Status/Reason`: just `Status` if it has no reason, and empty if it is absent.
pub fn condition(object: &Value, of_type: &str) -> String {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    let Some(found) = conditions.find(|condition| condition["type"] == of_type) else { return String::new() };
    match (text(&found["status"]), text(&found["reason"])) {
        (status, "") => status.to_owned(),
        (status, reason) => format!("{status}/{reason}"),
    }
}

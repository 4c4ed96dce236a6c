//! What discovery says of Kubernetes' own kinds, for where there is no cluster to ask.

/// How the API server serves one of its own kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
    /// Whether it has the `status` subresource.
    pub has_status: bool,
}

/// Each API group, its cluster-scoped kinds, and its kinds that have the `status` subresource.
const GROUPS: &[(&str, &str, &str)] = &[
    (
        "",
        "ComponentStatus Namespace Node PersistentVolume",
        "Namespace Node PersistentVolume PersistentVolumeClaim Pod ReplicationController ResourceQuota Service",
    ),
    (
        "admissionregistration.k8s.io",
        "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration \
         ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
        "ValidatingAdmissionPolicy",
    ),
    ("apiextensions.k8s.io", "CustomResourceDefinition", "CustomResourceDefinition"),
    ("apiregistration.k8s.io", "APIService", "APIService"),
    ("apps", "", "DaemonSet Deployment ReplicaSet StatefulSet"),
    ("authentication.k8s.io", "SelfSubjectReview TokenReview", ""),
    ("authorization.k8s.io", "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview", ""),
    ("autoscaling", "", "HorizontalPodAutoscaler"),
    ("batch", "", "CronJob Job"),
    (
        "certificates.k8s.io",
        "CertificateSigningRequest ClusterTrustBundle",
        "CertificateSigningRequest PodCertificateRequest",
    ),
    ("coordination.k8s.io", "", ""),
    ("discovery.k8s.io", "", ""),
    ("events.k8s.io", "", ""),
    (
        "flowcontrol.apiserver.k8s.io",
        "FlowSchema PriorityLevelConfiguration",
        "FlowSchema PriorityLevelConfiguration",
    ),
    ("internal.apiserver.k8s.io", "StorageVersion", "StorageVersion"),
    ("networking.k8s.io", "IPAddress IngressClass ServiceCIDR", "Ingress ServiceCIDR"),
    ("node.k8s.io", "RuntimeClass", ""),
    ("policy", "", "PodDisruptionBudget"),
    ("rbac.authorization.k8s.io", "ClusterRole ClusterRoleBinding", ""),
    ("resource.k8s.io", "DeviceClass DeviceTaintRule ResourceSlice", "ResourceClaim"),
    ("scheduling.k8s.io", "PriorityClass", ""),
    (
        "storage.k8s.io",
        "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
        "VolumeAttachment",
    ),
    ("storagemigration.k8s.io", "StorageVersionMigration", "StorageVersionMigration"),
];

/// How a kind is served, or `None` if its group is not one of Kubernetes' own. The core group is empty.
pub fn resource(group: &str, kind: &str) -> Option<Resource> {
    let (_, cluster_scoped, with_status) = GROUPS.iter().find(|(name, ..)| *name == group)?;
    let is_among = |kinds: &str| kinds.split_whitespace().any(|name| name == kind);
    Some(Resource { namespaced: !is_among(cluster_scoped), has_status: is_among(with_status) })
}

/// The namespaced kinds without `status` that can be watched, which [`GROUPS`] has no need to name.
const PLAIN_KINDS: &[(&str, &str)] = &[
    ("", "ConfigMap Endpoints Event LimitRange PodTemplate Secret ServiceAccount"),
    ("apps", "ControllerRevision"),
    ("coordination.k8s.io", "Lease LeaseCandidate"),
    ("discovery.k8s.io", "EndpointSlice"),
    ("events.k8s.io", "Event"),
    ("networking.k8s.io", "NetworkPolicy"),
    ("rbac.authorization.k8s.io", "Role RoleBinding"),
    ("resource.k8s.io", "ResourceClaimTemplate"),
    ("storage.k8s.io", "CSIStorageCapacity"),
];

/// The kind that Kubernetes serves as a resource, such as `ConfigMap` for `configmaps`.
pub fn kind_of(group: &str, plural: &str) -> Option<&'static str> {
    let listed =
        GROUPS.iter().flat_map(|(name, scoped, with_status)| [(*name, *scoped), (*name, *with_status)]);
    let of_group = listed.chain(PLAIN_KINDS.iter().copied()).filter(|(name, _)| *name == group);
    of_group.flat_map(|(_, kinds)| kinds.split_whitespace()).find(|kind| english_plural(kind) == plural)
}

/// The usual name of a kind's resource, which all of Kubernetes' own have.
pub fn english_plural(kind: &str) -> String {
    let word = kind.to_ascii_lowercase();
    match word.strip_suffix('y') {
        _ if word == "endpoints" => word,
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|end| word.ends_with(end)) => format!("{word}es"),
        _ => format!("{word}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scope_goes_by_group_and_kind() {
        for (group, kind, namespaced) in [
            ("", "Node", Some(false)),
            ("", "Pod", Some(true)),
            ("authentication.k8s.io", "TokenReview", Some(false)),
            ("flowcontrol.apiserver.k8s.io", "FlowSchema", Some(false)),
            ("networking.k8s.io", "IPAddress", Some(false)),
            ("resource.k8s.io", "DeviceClass", Some(false)),
            ("storage.k8s.io", "VolumeAttributesClass", Some(false)),
            ("ipam.cluster.x-k8s.io", "IPAddress", None),
            ("longhorn.io", "Node", None),
        ] {
            assert_eq!(resource(group, kind).map(|it| it.namespaced), namespaced, "{kind}.{group}");
        }
    }
}

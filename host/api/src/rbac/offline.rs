//! How kinds are served, as far as that can be told without a cluster.

use futures::future::BoxFuture;
use serde_json::Value;
use tenon_cluster::Served;
use tenon_conventions::builtin::{self, Resource, english_plural};
use tenon_model::{
    Manifest, Type, is_dns_label,
    manifest::{Kind, Resources},
};

/// Stands in for discovery.
#[derive(Debug)]
pub struct OfflineDiscovery {
    crds: Vec<Value>,
}

impl OfflineDiscovery {
    /// Knows Kubernetes' own kinds, and those whose CRDs the module ships.
    pub fn new(manifest: &Manifest) -> Self {
        Self { crds: manifest.crd_objects().unwrap_or_default() }
    }

    /// A kind that is not known is taken to be namespaced and to have `/status`.
    pub fn served(&self, kind: &Kind) -> Served {
        self.known(kind).unwrap_or_else(|| Served {
            plural: kind.plural.clone().unwrap_or_else(|| english_plural(&kind.kind)),
            namespaced: true,
            has_status: true,
        })
    }

    /// Whether the name of this kind's resource is only a guess.
    pub fn guesses(&self, kind: &Kind) -> bool {
        kind.plural.is_none() && self.known(kind).is_none()
    }

    /// Built-in kinds come first, so that a module cannot ask for ConfigMaps and be given Secrets.
    fn known(&self, kind: &Kind) -> Option<Served> {
        let (group, version) = kind.api_version.split_once('/').unwrap_or(("", &kind.api_version));
        if let Some(Resource { namespaced, .. }) = builtin::resource(group, &kind.kind) {
            return Some(Served { plural: english_plural(&kind.kind), namespaced, has_status: true });
        }
        let mut specs = self.crds.iter().map(|crd| &crd["spec"]);
        let spec = specs.find(|spec| spec["group"] == group && spec["names"]["kind"] == *kind.kind)?;
        let version = spec["versions"].as_array()?.iter().find(|it| it["name"] == version)?;
        Some(Served {
            plural: spec["names"]["plural"].as_str().filter(|plural| is_dns_label(plural))?.into(),
            namespaced: spec["scope"] != "Cluster",
            has_status: version["subresources"]["status"].is_object(),
        })
    }
}

/// The name of a kind makes no difference to the rights over its resource, so any will do.
impl Resources for OfflineDiscovery {
    fn kind_of<'a>(
        &'a self,
        api_version: &'a str,
        plural: &'a str,
    ) -> BoxFuture<'a, Result<Option<String>, String>> {
        Box::pin(async move {
            let stand_in = (!Type::new(api_version, plural).is_built_in()).then(|| plural.into());
            Ok(self.crds.kind_of(api_version, plural).await?.or(stand_in))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kind_is_built_in_or_shipped_or_declared_or_guessed() {
        let crd = |group, kind, plural| {
            let names = json!({"kind": kind, "plural": plural});
            let spec =
                json!({"group": group, "names": names, "scope": "Cluster", "versions": [{"name": "v1"}]});
            json!({"kind": "CustomResourceDefinition", "spec": spec}).to_string()
        };
        let cases = [
            ("v1", "Endpoints", None, ("endpoints", true, true), false),
            ("v1", "ConfigMap", Some("secrets"), ("configmaps", true, true), false),
            ("networking.k8s.io/v1", "IngressClass", None, ("ingressclasses", false, true), false),
            ("a.test/v1", "Goose", None, ("geese", false, false), false),
            ("a.test/v1", "Sheep", Some("sheep"), ("sheep", true, true), false),
            ("a.test/v1", "Proxy", None, ("proxies", true, true), true),
            ("a.test/v1", "Gateway", None, ("gateways", true, true), true),
        ];
        for (api_version, kind, plural, expected, is_guess) in cases {
            let manifest = json!({
                "manifestVersion": 1, "name": "m", "version": "1", "controllers": [{"name": "c", "kind": "it"}],
                "kinds": [{"alias": "it", "apiVersion": api_version, "kind": kind, "plural": plural, "verbs": ["read"]}],
                "crds": [crd("a.test", "Goose", "geese"), crd("a.test", "Proxy", "*"), crd("", "ConfigMap", "secrets")],
            });
            let manifest = Manifest::parse(&manifest.to_string()).unwrap();
            let (offline, kind) = (OfflineDiscovery::new(&manifest), &manifest.kinds[0]);
            let Served { plural, namespaced, has_status } = offline.served(kind);
            assert_eq!(((&*plural, namespaced, has_status), offline.guesses(kind)), (expected, is_guess));
        }
    }
}

//! Finding the kinds of which a manifest names only the resource.

use futures::future::BoxFuture;
use serde_json::Value;
use tenon_conventions::builtin;

use super::Manifest;

/// Somewhere to look resources up.
pub trait Resources: Sync {
    /// The kind that is served as the resource `plural` of `api_version`, if any is.
    fn kind_of<'a>(
        &'a self,
        api_version: &'a str,
        plural: &'a str,
    ) -> BoxFuture<'a, Result<Option<String>, String>>;
}

/// A resource whose kind could not be found. It may be found later.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unresolved {
    /// Nothing defines it.
    #[error("no CRD was found for the resource {0}")]
    Unknown(String),
    /// The search failed.
    #[error("cannot look up the resource {0}: {1}")]
    Failed(String, String),
}

/// The CRDs among some objects tell, and failing those the objects' own kinds.
impl Resources for Vec<Value> {
    fn kind_of<'a>(
        &'a self,
        api_version: &'a str,
        plural: &'a str,
    ) -> BoxFuture<'a, Result<Option<String>, String>> {
        let group = group(api_version);
        let crds = self.iter().filter(|it| it["kind"] == "CustomResourceDefinition").map(|crd| &crd["spec"]);
        let defined = crds.filter(|spec| spec["group"] == group && spec["names"]["plural"] == plural);
        let met =
            self.iter().filter(|it| it["apiVersion"] == api_version).filter_map(|it| it["kind"].as_str());
        let mut kinds = defined
            .filter_map(|spec| spec["names"]["kind"].as_str())
            .chain(met.filter(|kind| builtin::english_plural(kind) == plural));
        Box::pin(std::future::ready(Ok(kinds.next().map(Into::into))))
    }
}

fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl Manifest {
    /// Kubernetes' own kinds need no cluster, and the manifest's rules about them apply from the start.
    pub(super) fn resolve_built_in(&mut self) {
        for entry in self.kinds.iter_mut().filter(|entry| entry.kind.is_empty()) {
            let found =
                entry.plural.as_ref().and_then(|plural| builtin::kind_of(group(&entry.api_version), plural));
            entry.kind = found.unwrap_or_default().into();
        }
    }

    /// Whether every entry has its kind.
    pub fn is_resolved(&self) -> bool {
        self.kinds.iter().all(|entry| !entry.kind.is_empty())
    }

    /// Gives every entry its kind, from the first of `places` that knows it, or else from the module's own CRDs.
    pub async fn resolve(&mut self, places: &[&dyn Resources]) -> Result<(), Unresolved> {
        let shipped = self.crd_objects().unwrap_or_default();
        let places = [places, &[&shipped]].concat();
        for entry in self.kinds.iter_mut().filter(|entry| entry.kind.is_empty()) {
            let plural = entry.plural.as_deref().unwrap_or_default();
            let name = format!("{plural} ({})", entry.api_version);
            let mut found = None;
            for place in &places {
                if found.is_none() {
                    let looked = place.kind_of(&entry.api_version, plural).await;
                    found = looked.map_err(|cause| Unresolved::Failed(name.clone(), cause))?;
                }
            }
            entry.kind = found.ok_or(Unresolved::Unknown(name))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use serde_json::json;

    use super::*;

    fn resolved(api_version: &str, plural: &str, objects: Vec<Value>) -> Result<String, String> {
        let kinds = json!([{"alias": "it", "apiVersion": api_version, "plural": plural, "verbs": ["read"]}]);
        let controllers = json!([{"name": "c", "kind": "it"}]);
        let text = json!({"manifestVersion": 1, "name": "m", "version": "1", "controllers": controllers, "kinds": kinds});
        let mut manifest = Manifest::parse(&text.to_string()).unwrap();
        manifest.resolve(&[&objects]).now_or_never().unwrap().map_err(|error| error.to_string())?;
        Ok(manifest.kinds[0].kind.clone())
    }

    #[test]
    fn a_resource_gets_its_kind_from_kubernetes_a_crd_or_an_object() {
        let crd = |group, plural, kind| json!({"kind": "CustomResourceDefinition", "spec": {"group": group, "names": {"plural": plural, "kind": kind}}});
        assert_eq!(resolved("v1", "configmaps", vec![crd("", "configmaps", "Secret")]).unwrap(), "ConfigMap");
        assert_eq!(resolved("v1", "endpoints", vec![]).unwrap(), "Endpoints");
        assert_eq!(resolved("networking.k8s.io/v1", "networkpolicies", vec![]).unwrap(), "NetworkPolicy");
        assert_eq!(resolved("a.test/v1", "mice", vec![crd("a.test", "mice", "Mouse")]).unwrap(), "Mouse");
        let object = json!({"apiVersion": "a.test/v1", "kind": "CatSet"});
        assert_eq!(resolved("a.test/v1", "catsets", vec![object]).unwrap(), "CatSet");
        assert_eq!(
            resolved("a.test/v1", "mice", vec![crd("b.test", "mice", "Mouse")]).unwrap_err(),
            "no CRD was found for the resource mice (a.test/v1)"
        );
    }
}

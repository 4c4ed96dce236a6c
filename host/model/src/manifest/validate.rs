//! The rules of a manifest that its types cannot express.

use tenon_conventions::names::{is_dns_label, is_dns_subdomain, is_qualified_name, is_word};

use super::{Controller, Kind, Manifest, ManifestError, Verb};

/// Each readable kind costs a watch.
const MAX_KINDS: usize = 128;
const DNS_LABEL: &str = "must be at most 63 lower-case letters, digits and hyphens";

pub(super) fn require(
    holds: bool,
    place: impl ToString,
    problem: impl ToString,
) -> Result<(), ManifestError> {
    if holds { Ok(()) } else { Err(ManifestError::new(place, problem)) }
}

impl Manifest {
    pub(super) fn validate(&self) -> Result<(), ManifestError> {
        require(is_dns_label(&self.name), "name", DNS_LABEL)?;
        let is_version = self.version.len() <= 63 && is_word(&self.version, ".-+_");
        require(is_version, "version", "must be at most 63 letters, digits and . - + _")?;
        require(
            self.memory.is_some() == self.memory_bytes().is_some(),
            "memory",
            "must be from 1Mi to 512Mi",
        )?;
        require(self.kinds.len() <= MAX_KINDS, "kinds", format!("has more than {MAX_KINDS} entries"))?;
        let count = self.controllers.len();
        require(count <= MAX_KINDS, "controllers", format!("has more than {MAX_KINDS} entries"))?;
        for (index, kind) in self.kinds.iter().enumerate() {
            let place = |field: &str| format!("kinds[{index}].{field}");
            require(
                self.kind(&kind.alias) == Some(index),
                place("alias"),
                format!("repeats {:?}", kind.alias),
            )?;
            validate_kind(kind, place)?;
        }
        for (index, controller) in self.controllers.iter().enumerate() {
            let place = |field: &str| format!("controllers[{index}].{field}");
            let unique = self.controllers[..index].iter().all(|other| other.name != controller.name);
            require(unique, place("name"), format!("repeats {:?}", controller.name))?;
            self.validate_controller(controller, place)?;
        }
        self.validator().map_err(|error| ManifestError::new("settings", error.to_string()))?;
        self.validate_webhooks(&self.crd_objects()?)
    }

    fn validate_controller(
        &self,
        controller: &Controller,
        place: impl Fn(&str) -> String,
    ) -> Result<(), ManifestError> {
        require(is_dns_label(&controller.name), place("name"), DNS_LABEL)?;
        let alias = &controller.kind;
        let Some(kind) = self.kind(alias).map(|index| &self.kinds[index]) else {
            return Err(ManifestError::new(place("kind"), format!("{alias:?} is not an alias in kinds")));
        };
        require(kind.is_readable(), place("kind"), format!("{alias:?} needs the verb read"))?;
        require(
            controller.finalizers.is_empty() || kind.selector.is_empty(),
            place("finalizers"),
            format!(
                "would be stranded on objects that leave the selector of {alias:?}; select on the controller"
            ),
        )?;
        controller.validate_fields(kind, &place)?;
        controller.finalizers.iter().try_for_each(|name| validate_finalizer(name, place("finalizers")))
    }
}

fn validate_kind(kind: &Kind, place: impl Fn(&str) -> String) -> Result<(), ManifestError> {
    let is_alias = kind.alias.len() <= 63 && is_word(&kind.alias, "-_.");
    require(is_alias, place("alias"), "must be at most 63 letters, digits and - _ .")?;
    let is_api_version = match kind.api_version.split_once('/') {
        Some((group, version)) => is_dns_subdomain(group) && is_dns_label(version),
        None => is_dns_label(&kind.api_version),
    };
    require(is_api_version, place("apiVersion"), "must be a version, or group/version")?;
    let is_named = kind.kind.len() <= 63 && is_word(&kind.kind, "-");
    require(
        is_named || (kind.kind.is_empty() && kind.plural.is_some()),
        place("kind"),
        "must be a kind's name",
    )?;
    require(kind.plural.as_deref().is_none_or(is_dns_label), place("plural"), DNS_LABEL)?;
    for name in &kind.subresources {
        require(is_dns_label(name), place("subresources"), format!("{name:?} is not a subresource"))?;
    }
    let is_pod = kind.of().is_core("Pod");
    require(is_pod || !kind.verbs.contains(&Verb::Evict), place("verbs"), "only Pods can be evicted")?;
    require(is_pod || !kind.subresources.contains("log"), place("subresources"), "only Pods have a log")?;
    let changes = kind.verbs.contains(&Verb::Apply) || kind.verbs.contains(&Verb::Patch);
    require(changes || !kind.verbs.contains(&Verb::Adopt), place("verbs"), "adopt needs apply or patch")?;
    kind.validate_roles(&place)?;
    kind.validate_fields(&place("fields"))?;
    let watched_only = [
        // A kind with no verbs is there for a webhook, and nothing waits for it to be installed.
        ("optional", kind.optional && !kind.verbs.is_empty()),
        ("selector", !kind.selector.is_empty()),
        ("finalizers", !kind.finalizers.is_empty()),
        ("fields", kind.fields.is_some()),
        ("members", kind.members),
    ];
    for (field, is_set) in watched_only {
        require(!is_set || kind.is_readable(), place(field), "needs the verb read")?;
    }
    kind.finalizers.iter().try_for_each(|pattern| {
        let example = pattern.strip_suffix('*').map_or(pattern.clone(), |start| format!("{start}x"));
        validate_finalizer(&example, place("finalizers"))
    })
}

fn validate_finalizer(name: &str, place: String) -> Result<(), ManifestError> {
    // Kubernetes' own finalizers are single words.
    require(
        name.contains(['/', '.']) && is_qualified_name(name),
        place,
        format!("{name:?} is not of the form domain/name"),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_bad_manifest_is_refused_with_the_place_and_the_cause() {
        let good = json!({
            "manifestVersion": 1, "name": "m", "version": "1.0", "settings": {}, "crds": [], "memory": "512Mi",
            "controllers": [{"name": "c", "kind": "Pod", "selector": "", "finalizers": ["tidy.example.com"]}],
            "kinds": [{"alias": "Pod", "apiVersion": "v1", "kind": "Pod", "plural": "pods", "verbs": ["read"]}],
        });
        Manifest::parse(&good.to_string()).unwrap();
        let aliased = format!(
            "kind: CustomResourceDefinition\na: &a {}\nb: [{}]",
            "x".repeat(10_000),
            "*a,".repeat(1000)
        );
        let cases = [
            ("/crds", json!([aliased, aliased]), "crds[1]: line 3"),
            ("/manifestVersion", json!(2), "manifestVersion: is 2, and this host reads 1"),
            ("/name", json!("My Policy"), "name: must be"),
            ("/memory", json!("513Mi"), "memory: must be from 1Mi to 512Mi"),
            ("/controllers", json!([]), "controllers: needs 1"),
            ("/controllers/0", json!({"name": "c", "kind": "Pod", "kinds": 1}), "unknown field `kinds`"),
            ("/controllers/0/kind", json!("Job"), "controllers[0].kind: \"Job\" is not an alias"),
            ("/controllers/0/selector", json!("a b"), "controllers[0].selector: invalid label selector"),
            ("/controllers/0/finalizers", json!(["bare"]), "not of the form domain/name"),
            ("/kinds/0/verbs", json!(["delete"]), "needs the verb read"),
            ("/kinds/0/verbs", json!(["watch"]), "kinds[0].verbs[0]: unknown variant `watch`"),
            ("/kinds/0/verbs", json!(["read", "adopt"]), "adopt needs apply or patch"),
            ("/kinds/0/apiVersion", json!("../v1"), "kinds[0].apiVersion"),
            ("/kinds/0/plural", json!("*"), "kinds[0].plural: must be"),
            ("/settings", json!({"type": 7}), "settings: "),
            ("/settings", json!({"$ref": "file:///etc/schema.json"}), "settings: "),
            ("/crds", json!(["kind: Pod"]), "crds[0]: holds a \"Pod\""),
        ];
        for (pointer, value, expected) in cases {
            let mut manifest = good.clone();
            *manifest.pointer_mut(pointer).unwrap() = value;
            let error = Manifest::parse(&manifest.to_string()).unwrap_err().to_string();
            assert!(error.contains(expected), "{pointer}: {error}");
        }
    }
}

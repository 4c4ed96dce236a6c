//! A controller's manifest, checked, and in one form for both kinds.

use std::time::Duration;

use tenon_sdk::{
    anyhow::anyhow,
    names::is_qualified_name,
    prelude::*,
    updates::{Check, Strategy},
};

use crate::{
    api::{self, ConditionCheck, Method},
    hook::Hook,
    selector::LabelSelector,
};

/// On the manifest: the further resources that its customize hook may ask for, such as `apps/v1/deployments`.
pub(crate) const RELATED: &str = "tenon.dev/related";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Composite,
    Decorator,
}

pub(crate) struct Config {
    /// As it was given. Hooks are sent it.
    pub(crate) manifest: Value,
    pub(crate) style: Style,
    pub(crate) name: String,
    /// `None` if the name is too long to make one of.
    pub(crate) finalizer: Option<&'static str>,
    pub(crate) parents: Vec<Parent>,
    pub(crate) children: Vec<Child>,
    /// Those of the parents and children, and the further ones.
    pub(crate) resources: Vec<Resource>,
    pub(crate) generates_selector: bool,
    pub(crate) resync: Option<Duration>,
    pub(crate) sync: Hook,
    pub(crate) finalize: Option<Hook>,
    pub(crate) customize: Option<Hook>,
}

#[derive(Clone, Copy)]
pub(crate) struct Resource {
    pub(crate) alias: &'static str,
    pub(crate) kind: Kind,
}

pub(crate) struct Parent {
    pub(crate) resource: Resource,
    pub(crate) labels: &'static str,
    pub(crate) annotations: &'static str,
    /// The dotted paths of the fields that a rolling update keeps old versions of.
    pub(crate) history: Vec<String>,
    pub(crate) ignores_status: bool,
}

pub(crate) struct Child {
    pub(crate) resource: Resource,
    pub(crate) strategy: Strategy,
    pub(crate) rolls: bool,
    checks: Vec<ConditionCheck>,
}

/// The SDK's declarations are made of constants. An instance lasts for one call, so nothing piles up.
pub(crate) fn forever(text: String) -> &'static str {
    text.leak()
}

impl Config {
    pub(crate) fn new(manifest: Value) -> Result<Self> {
        let (style, kind) = match (manifest["apiVersion"].as_str(), manifest["kind"].as_str()) {
            (Some("metacontroller.k8s.io/v1alpha1"), Some(kind @ "CompositeController")) => {
                (Style::Composite, kind)
            }
            (Some("metacontroller.k8s.io/v1alpha1"), Some(kind @ "DecoratorController")) => {
                (Style::Decorator, kind)
            }
            _ => bail!(
                "expected a CompositeController or DecoratorController of metacontroller.k8s.io/v1alpha1"
            ),
        };
        let api::Manifest { metadata, spec } =
            serde_path_to_error::deserialize(&manifest).map_err(|error| anyhow!("{error}"))?;
        let (parents, children) = match style {
            Style::Composite => {
                ensure!(
                    spec.resources.is_none() && spec.attachments.is_none(),
                    "spec: resources and attachments are a decorator's"
                );
                (vec![spec.parent_resource.context("spec.parentResource is missing")?], spec.child_resources)
            }
            Style::Decorator => {
                ensure!(
                    spec.parent_resource.is_none()
                        && spec.child_resources.is_none()
                        && spec.generate_selector.is_none(),
                    "spec: parentResource, childResources and generateSelector are a composite's"
                );
                (
                    spec.resources.filter(|all| !all.is_empty()).context("spec.resources is missing")?,
                    spec.attachments,
                )
            }
        };
        let endpoints = spec.endpoint_configs.unwrap_or_default();
        let hook = |name, hook: Option<api::Hook>| {
            let checked = hook.map(|hook| Hook::new(name, hook, &endpoints)).transpose();
            checked.with_context(|| format!("spec.hooks.{name}"))
        };
        let finalizer = format!("metacontroller.io/{}-{}", kind.to_lowercase(), metadata.name);
        let mut config = Self {
            style,
            finalizer: is_qualified_name(&finalizer).then(|| forever(finalizer)),
            name: metadata.name,
            parents: Vec::new(),
            children: Vec::new(),
            resources: Vec::new(),
            generates_selector: spec.generate_selector == Some(true),
            resync: spec
                .resync_period_seconds
                .map(|seconds| Duration::from_secs(seconds.max(1).unsigned_abs().into())),
            sync: hook("sync", spec.hooks.sync)?.context("spec.hooks.sync is missing")?,
            finalize: hook("finalize", spec.hooks.finalize)?,
            customize: hook("customize", spec.hooks.customize)?,
            manifest,
        };
        ensure!(
            config.finalize.is_none() || config.finalizer.is_some(),
            "metadata.name: no finalizer can be made of this name"
        );
        parents.into_iter().try_for_each(|rule| config.add_parent(rule))?;
        children.into_iter().flatten().try_for_each(|rule| config.add_child(rule))?;
        if config.customize.is_some() {
            // A rule's namespaceSelector reads these.
            let named = metadata
                .annotations
                .as_ref()
                .and_then(|all| all.get(RELATED))
                .map_or("v1/namespaces", |it| it);
            for name in named.split([',', ' ', '\n']).filter(|name| !name.is_empty()) {
                let parts = name.rsplit_once('/');
                let (version, plural) = parts
                    .with_context(|| format!("{RELATED}: expected APIVERSION/RESOURCE, not {name:?}"))?;
                config.declare(version.into(), plural.into());
            }
        }
        Ok(config)
    }

    fn add_parent(&mut self, rule: api::ParentRule) -> Result<()> {
        let place = format!("the parent resource {}", rule.resource);
        ensure!(self.resource(&rule.api_version, &rule.resource).is_none(), "{place} is listed twice");
        ensure!(
            self.style == Style::Decorator || rule.annotation_selector.is_none(),
            "{place}: annotationSelector is a decorator's"
        );
        let annotations = rule.annotation_selector.map(|it| LabelSelector {
            match_labels: it.match_annotations,
            match_expressions: it.match_expressions,
        });
        let [labels, annotations] = [rule.label_selector, annotations].map(|selector| {
            selector.unwrap_or_default().check().map(|it| forever(it.text())).context(place.clone())
        });
        let history = rule.revision_history.and_then(|it| it.field_paths).filter(|paths| !paths.is_empty());
        let resource = self.declare(rule.api_version, rule.resource);
        self.parents.push(Parent {
            resource,
            labels: labels?,
            annotations: annotations?,
            history: history.unwrap_or_else(|| vec!["spec".into()]),
            ignores_status: rule.ignore_status_changes == Some(true),
        });
        Ok(())
    }

    fn add_child(&mut self, rule: api::ChildRule) -> Result<()> {
        let place = format!("the child resource {}", rule.resource);
        let api::UpdateStrategy { method, status_checks } = rule.update_strategy.unwrap_or_default();
        let (strategy, rolls) = match method.unwrap_or_default() {
            Method::OnDelete => (Strategy::OnDelete, false),
            Method::Recreate => (Strategy::Recreate, false),
            Method::InPlace => (Strategy::InPlace, false),
            Method::RollingRecreate => (Strategy::Recreate, true),
            Method::RollingInPlace => (Strategy::InPlace, true),
        };
        let resource = self.declare(rule.api_version, rule.resource);
        // Under a second version, each child would look like one that the hook has left out.
        let is_same = |other: &Child| {
            other.resource.group() == resource.group() && other.resource.plural() == resource.plural()
        };
        ensure!(!self.children.iter().any(is_same), "{place} is listed twice");
        ensure!(!rolls || self.style == Style::Composite, "{place}: a decorator has no rolling updates");
        let checks = status_checks.and_then(|it| it.conditions).unwrap_or_default();
        self.children.push(Child { resource, strategy, rolls, checks });
        Ok(())
    }

    fn declare(&mut self, api_version: String, plural: String) -> Resource {
        self.resource(&api_version, &plural).unwrap_or_else(|| {
            let is_taken = self.resources.iter().any(|other| other.alias == plural);
            let alias =
                forever(if is_taken { format!("{plural}-{}", self.resources.len()) } else { plural.clone() });
            let resource =
                Resource { alias, kind: Kind::resource(forever(api_version), forever(plural)).alias(alias) };
            self.resources.push(resource);
            resource
        })
    }

    pub(crate) fn resource(&self, api_version: &str, plural: &str) -> Option<Resource> {
        self.resources
            .iter()
            .copied()
            .find(|it| it.kind.api_version() == api_version && it.plural() == plural)
    }

    pub(crate) fn rolls(&self) -> bool {
        self.children.iter().any(|child| child.rolls)
    }
}

impl Resource {
    pub(crate) fn group(self) -> &'static str {
        self.kind.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    pub(crate) fn plural(self) -> &'static str {
        self.kind.name()
    }

    pub(crate) fn kind_name(self, pass: &Pass) -> String {
        pass.kind_name(self.kind).unwrap_or_default()
    }
}

impl Child {
    pub(crate) fn checks(&self) -> Vec<Check<'_>> {
        let each = self.checks.iter().map(|it| Check {
            condition: &it.condition,
            status: it.status.as_deref(),
            reason: it.reason.as_deref(),
        });
        each.collect()
    }
}

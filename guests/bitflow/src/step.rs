//! A valid step: which sources it reads, and which pods it wants.

use std::{cell::OnceCell, collections::BTreeSet};

use tenon_sdk::{Query, names::is_label_value, prelude::*};

use crate::{
    api::{Head, Meta, SOURCE, STEP, Source, StepObject, StepSpec, label},
    ingest::{self, Rule},
    names::digest,
    restarts,
    scope::Scope,
    script,
    types::{self, DesiredPod, StepType},
    validate::{self, Problems},
};

/// The host bounds a query's size. Rules after these are tested only here.
const SELECTOR_RULES: usize = 16;
/// How far down a pipeline the host filters out a step's own data, which then does not wake the step.
const SELECTOR_DEPTH: usize = 4;

/// What a pass needs to know of the steps that it does not reconcile.
const FIELDS: &[&str] = &[
    "/metadata/deletionTimestamp",
    "/metadata/annotations/bitflow.com~1resized-at",
    restarts::FIELD,
    "/spec",
];

pub(crate) struct Step {
    pub(crate) metadata: Meta,
    pub(crate) spec: StepSpec,
    pub(crate) kind: &'static dyn StepType,
    rules: Vec<Rule>,
    template_hash: OnceCell<String>,
}

/// A step's pods, and why it cannot have some others.
#[derive(Default)]
pub(crate) struct DesiredPods {
    pub(crate) pods: Vec<DesiredPod>,
    pub(crate) skipped: Vec<String>,
}

impl Step {
    pub(crate) fn new(metadata: Meta, spec: StepSpec) -> Result<Self, Problems> {
        let (mut problems, mut rules) = (Problems::default(), Vec::new());
        let kind = types::named(&spec.r#type);
        if kind.is_none() {
            problems.add(".spec.type must be one-to-one, all-to-one or singleton");
        }
        match (kind.is_none_or(StepType::ingests), spec.ingest.is_empty()) {
            (true, true) => problems.add(".spec.ingest must not be empty"),
            (false, false) => problems.add("a singleton needs an empty .spec.ingest"),
            (false, true) => {}
            (true, false) => rules = ingest::rules(&spec.ingest, &mut problems),
        }
        validate::outputs(&spec.outputs, &mut problems);
        validate::template(&spec.template, &mut problems);
        match kind {
            Some(kind) if problems.is_empty() => {
                Ok(Self { metadata, spec, kind, rules, template_hash: OnceCell::new() })
            }
            _ => Err(problems),
        }
    }

    /// `None` for a step that is invalid or being deleted, which counts as absent.
    pub(crate) fn active(object: StepObject) -> Option<Self> {
        Self::new(object.metadata, object.spec).ok().filter(|step| !step.metadata.is_terminating())
    }

    /// The namespace's active steps, sorted by name.
    pub(crate) fn all(scope: &Scope) -> Result<Vec<Self>> {
        Ok(scope.query(STEP).fields(FIELDS).each()?.flatten().filter_map(Self::active).collect())
    }

    /// The active step that a pod or an output is labelled for.
    pub(crate) fn of(scope: &Scope, child: &Meta) -> Result<Option<Self>> {
        let Some(name) = child.label(label::STEP).filter(|name| !name.is_empty()) else { return Ok(None) };
        let step = scope.query(STEP).fields(&["/metadata/deletionTimestamp", "/spec"]).get(name)?;
        Ok(step.and_then(Self::active))
    }

    /// Whether the step that a pod or an output is labelled for is being deleted, or has been.
    pub(crate) fn has_left(scope: &Scope, child: &Meta) -> Result<bool> {
        let Some(name) = child.label(label::STEP).filter(|name| !name.is_empty()) else { return Ok(false) };
        let step = scope.query(STEP.cast::<Head>()).fields(&["/metadata/deletionTimestamp"]).get(name)?;
        Ok(step.is_none_or(|step| step.metadata.is_terminating()))
    }

    pub(crate) fn name(&self) -> &str {
        &self.metadata.name
    }

    pub(crate) fn template_hash(&self) -> &str {
        self.template_hash.get_or_init(|| format!("{:016x}", digest(&self.spec.template.to_string())))
    }

    pub(crate) fn containers(&self) -> usize {
        self.spec.template["spec"]["containers"].as_array().map_or(0, Vec::len)
    }

    /// The node that the template itself binds its pods to.
    pub(crate) fn fixed_node(&self) -> Option<&str> {
        self.spec.template["spec"]["nodeName"].as_str().filter(|name| !name.is_empty())
    }

    /// Every source that it matches, valid or not, sorted by name.
    pub(crate) fn matching(&self, scope: &Scope) -> Result<Vec<Source>> {
        let Some(query) = self.candidates(scope, SOURCE) else { return Ok(Vec::new()) };
        // A source that does not even decode is reported by its own pass.
        Ok(query.each()?.flatten().filter(|source| self.matches(source)).collect())
    }

    pub(crate) fn desired_pods(&self, scope: &Scope) -> Result<DesiredPods> {
        self.desired_pods_for(scope, self.matching(scope)?)
    }

    /// The wanted pod of this name. Given the source that the pod is for, it may need to read no other.
    pub(crate) fn wanted(
        &self,
        scope: &Scope,
        pod: &str,
        source: Option<&str>,
    ) -> Result<Option<DesiredPod>> {
        let find = |desired: DesiredPods| desired.pods.into_iter().find(|wanted| wanted.name == pod);
        let source = source.filter(|name| !name.is_empty() && self.kind.has_pod_per_source());
        if let Some((name, query)) = source.zip(self.candidates(scope, SOURCE)) {
            let input = query.get(name)?.filter(|source| self.matches(source));
            return Ok(find(self.desired_pods_for(scope, input.into_iter().collect())?));
        }
        Ok(find(self.desired_pods(scope)?))
    }

    /// The labels that tie a pod to this step.
    pub(crate) fn labels<'a>(&'a self, pod: &'a DesiredPod) -> impl Iterator<Item = (&'static str, &'a str)> {
        let source = self.kind.own_source(pod).map(|source| (label::SOURCE, source));
        [(label::STEP, self.name()), (label::TYPE, self.kind.name())].into_iter().chain(source)
    }

    /// Whether a live pod is the wanted one, and not just a namesake.
    pub(crate) fn recognises(&self, wanted: &DesiredPod, live: &Meta) -> bool {
        self.labels(wanted).all(|(key, value)| live.label(key) == Some(value))
    }

    /// The pods for these matching sources, which are sorted by name.
    pub(crate) fn desired_pods_for(&self, scope: &Scope, mut inputs: Vec<Source>) -> Result<DesiredPods> {
        inputs.retain(|source| validate::source(source).is_empty());
        let (mut desired, mut names) = (DesiredPods::default(), BTreeSet::new());
        let is_risky = |source: &mut Source| !script::is_inert(&source.spec.url);
        if self.kind.has_pod_per_source()
            && inputs.iter_mut().any(is_risky)
            && script::takes_url(scope, &self.spec.template)?
        {
            desired.skipped.extend(inputs.extract_if(.., is_risky).map(|Source { metadata, .. }| {
                format!(
                    "the URL of {} has shell metacharacters, and would become a part of a -c script",
                    metadata.name
                )
            }));
        }
        for pod in self.kind.pods(self.name(), inputs) {
            let too_long = self.labels(&pod).find(|(_, value)| !is_label_value(value));
            if let Some((key, value)) = too_long.map(|(key, value)| (key, value.to_owned())) {
                desired.skipped.push(format!("{value} is longer than the 63 characters of the label {key}"));
            } else if names.insert(pod.name.clone()) {
                desired.pods.push(pod);
            } else {
                let source = self.kind.own_source(&pod).unwrap_or_default();
                desired.skipped.push(format!("{source} and another source both give the name {}", pod.name));
            }
        }
        Ok(desired)
    }

    /// Whether a source matches, and is valid.
    pub(crate) fn reads(&self, source: &Source) -> bool {
        self.matches(source) && validate::source(source).is_empty()
    }

    fn matches(&self, source: &Source) -> bool {
        self.rules.iter().all(|rule| rule.holds(&source.metadata.labels))
            && source.ancestors().all(|step| step != self.name())
    }

    /// The narrowest read that finds every match.
    pub(crate) fn candidates<T>(&self, scope: &Scope, kind: Kind<T>) -> Option<Query<T>> {
        let path = (1..=SELECTOR_DEPTH).map(|depth| format!("{}{depth}", label::PIPELINE));
        let own = path.chain([label::STEP.into()]).filter(|_| is_label_value(self.name()));
        let not_own = own.map(|key| format!("{key}!={}", self.name()));
        let selectors = self.rules.iter().filter_map(Rule::selector).take(SELECTOR_RULES).chain(not_own);
        let all = || scope.query(kind).fields(Source::FIELDS);
        self.kind.ingests().then(|| selectors.fold(all(), |query, selector| query.selector(&selector)))
    }
}

//! Finding a parent's children, checking those that a hook wants, and making the one into the other.

use std::collections::BTreeMap;

use tenon_sdk::{Propagation, Step, prelude::*, updates::Strategy};

use crate::{
    claim::{self, UID_LABEL},
    config::{Config, Style},
    object::{self, Desired, Observed, annotation, is_deleting, items},
    protocol::Reply,
    revision::History,
    selector::Selector,
};

/// The name of the decorator whose attachment this is. Several may share a parent with its own controller.
const DECORATOR: &str = "metacontroller.k8s.io/decorator-controller";
/// What Metacontroller last wanted a child to be.
const LAST_APPLIED: &str = "metacontroller.k8s.io/last-applied-configuration";

/// One parent's children.
pub(crate) struct Children<'a> {
    pub(crate) pass: &'a Pass,
    pub(crate) config: &'a Config,
    /// Empty for a decorator.
    pub(crate) selector: Selector,
    pub(crate) observed: Observed,
    /// Those that it controls and that do not match.
    strays: Vec<(Kind, Value)>,
}

impl<'a> Children<'a> {
    pub(crate) fn find(pass: &'a Pass, config: &'a Config, parent: &Value) -> Result<Self> {
        let is_composite = config.style == Style::Composite;
        let selector =
            is_composite.then(|| claim::selector(pass, config, parent)).transpose()?.unwrap_or_default();
        let (mut observed, mut strays) = (Observed::new(), Vec::new());
        for (index, rule) in config.children.iter().enumerate() {
            for child in pass.children(rule.resource.kind).list()? {
                if !selector.matches(&child) {
                    strays.push((rule.resource.kind, child));
                } else if is_composite || annotation(&child, DECORATOR) == Some(&config.name) {
                    observed.insert((index, object::key(&child)), child);
                }
            }
        }
        Ok(Self { pass, config, selector, observed, strays })
    }

    /// Plans adoptions and releases. Returns whether there are any, in which case the hook should wait for them.
    pub(crate) fn claim(&self, parent: &Value) -> Result<bool> {
        let mut is_changing = !self.strays.is_empty();
        self.strays.iter().try_for_each(|(kind, child)| claim::release(self.pass, *kind, child))?;
        for rule in self.config.children.iter().filter(|_| self.config.style == Style::Composite) {
            is_changing |= claim::adopt(self.pass, rule.resource.kind, parent, &self.selector)?;
        }
        Ok(is_changing)
    }

    /// Whether a child exists and Tenon has never applied it, so that a field which a hook drops would go unnoticed.
    pub(crate) fn is_unmarked(&self, id: &object::Id) -> bool {
        self.observed.get(id).is_some_and(|child| annotation(child, "tenon.dev/applied").is_none())
    }

    /// Applies to Metacontroller's children what it last applied to them, which changes nothing but Tenon's marks.
    /// From those the host knows what a hook has dropped since. Returns whether there are any such children.
    pub(crate) fn take_over(&self) -> Result<bool> {
        let mut is_changing = false;
        for (id @ (rule, _), child) in &self.observed {
            let rule = &self.config.children[*rule];
            if rule.strategy != Strategy::OnDelete
                && !is_deleting(child)
                && self.is_unmarked(id)
                && let Some(mut last) =
                    annotation(child, LAST_APPLIED).and_then(|text| serde_json::from_str::<Value>(text).ok())
                && last["metadata"]["name"] == child["metadata"]["name"]
            {
                last["metadata"]["namespace"] = child["metadata"]["namespace"].clone();
                leave_out_others(&mut last, Some(child));
                if self.pass.is_applied(rule.resource.kind, &last)? {
                    self.pass.apply(rule.resource.kind, &last)?;
                    is_changing = true;
                }
            }
        }
        Ok(is_changing)
    }

    /// Takes the children out of a reply, and checks and completes them. Of two with one name the later counts.
    pub(crate) fn desired(&self, reply: &mut Reply) -> Result<Desired> {
        let kinds: Vec<_> =
            self.config.children.iter().map(|rule| rule.resource.kind_name(self.pass)).collect();
        let (mut all, mut places) = (Desired::new(), BTreeMap::new());
        for (index, child) in reply.children.take().into_iter().flatten().flatten().enumerate() {
            let (id, child) = self
                .complete(child.into(), &kinds)
                .with_context(|| format!("the hook's child number {}", index + 1))?;
            let place = *places.entry(id.clone()).or_insert(all.len());
            match all.get_mut(place) {
                Some(earlier) => earlier.1 = child,
                None => all.push((id, child)),
            }
        }
        Ok(all)
    }

    fn complete(&self, mut child: Value, kinds: &[String]) -> Result<(object::Id, Value)> {
        let (pass, config) = (self.pass, self.config);
        let mut rules = config.children.iter().zip(kinds);
        let rule = rules.position(|(rule, kind)| {
            child["apiVersion"] == rule.resource.kind.api_version() && child["kind"] == **kind
        });
        let rule = rule.with_context(|| {
            format!(
                "the controller lists no resource for the kind {} of {}",
                child["kind"], child["apiVersion"]
            )
        })?;
        let mut key = object::key(&child);
        ensure!(!key.name.is_empty(), "metadata.name is missing");
        for field in ["labels", "annotations"] {
            let map = &child["metadata"][field];
            let is_sound = map
                .as_object()
                .map_or(map.is_null(), |map| map.values().all(|it| it.is_string() || it.is_null()));
            ensure!(is_sound, "metadata.{field} of {key} must map names to text");
        }
        key.namespace = match pass.is_namespaced(config.children[rule].resource.kind) {
            Some(false) => None,
            _ => Some(
                key.namespace.or(pass.key().namespace.clone()).context("metadata.namespace is missing")?,
            ),
        };
        ensure!(
            pass.key().namespace.is_none() || pass.key().namespace == key.namespace,
            "{key} is outside its parent's namespace, where the parent cannot own it"
        );
        let metadata = &mut child["metadata"];
        metadata["namespace"] = json!(key.namespace);
        if config.style == Style::Decorator {
            metadata["annotations"][DECORATOR] = json!(config.name);
        }
        if config.generates_selector && metadata["labels"][UID_LABEL].is_null() {
            metadata["labels"][UID_LABEL] = json!(pass.uid());
        }
        ensure!(self.selector.matches(&child), "the labels of {key} do not match the parent's selector");
        let id = (rule, key);
        leave_out_others(&mut child, self.observed.get(&id));
        Ok((id, child))
    }

    /// Deletes the children that are not desired, and creates or updates the rest, all `after` some steps.
    ///
    /// Rolling children that share a revision are updated one at a time, since a changed hook makes them all differ.
    pub(crate) fn reconcile(
        &self,
        desired: &Desired,
        history: Option<&History>,
        after: &[Step],
    ) -> Result<Vec<Step>> {
        let (pass, rules, mut steps) = (self.pass, &self.config.children, Vec::new());
        let wanted: std::collections::BTreeSet<_> = desired.iter().map(|(id, _)| id).collect();
        for (rule, key) in self.observed.keys().filter(|id| !wanted.contains(id)) {
            steps.push(
                pass.delete(rules[*rule].resource.kind, key)
                    .propagation(Propagation::Background)
                    .after_all(after),
            );
        }
        let mut rolling = BTreeMap::<_, Vec<_>>::new();
        for (id @ (rule, key), child) in desired {
            let (kind, strategy) = (rules[*rule].resource.kind, rules[*rule].strategy);
            let is_taken = || {
                let query = pass.query(kind).fields(&[]);
                key.namespace
                    .iter()
                    .fold(query, |query, namespace| query.in_namespace(namespace))
                    .get(&key.name)
            };
            if !self.observed.contains_key(id) && is_taken()?.is_some() {
                let kind = rules[*rule].resource.kind_name(pass);
                pass.warn(
                    "NotOurs",
                    &format!(
                        "{kind} {key} is left alone: it exists and is not one of this controller's children"
                    ),
                );
                continue;
            }
            match history.and_then(|history| history.revision_of(id)) {
                Some(revision) => rolling.entry((*rule, &revision.name)).or_default().push(child),
                None => steps.extend(pass.update(kind, child, strategy)?.map(|step| step.after_all(after))),
            }
        }
        for ((rule, _), children) in rolling {
            let rule = &rules[rule];
            let progress = pass.roll(rule.resource.kind, &children, rule.strategy, &rule.checks())?;
            steps.extend(progress.steps.into_iter().map(|step| step.after_all(after)));
        }
        Ok(steps)
    }
}

/// A hook may send an observed child back, with what others have put in its metadata.
fn leave_out_others(child: &mut Value, observed: Option<&Value>) {
    if let Some(Value::Object(annotations)) = child.pointer_mut("/metadata/annotations") {
        annotations.remove(LAST_APPLIED);
    }
    if let (Some(Value::Array(finalizers)), Some(observed)) =
        (child.pointer_mut("/metadata/finalizers"), observed)
    {
        finalizers.retain(|name| !items(&observed["metadata"]["finalizers"]).contains(name));
    }
}

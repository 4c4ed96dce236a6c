//! Checking a finished draft against the grant. One bad step refuses the whole plan.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Intent, Pass, StepOption};
use crate::{
    Key, Object, Overrun, Projection, ReadError, json,
    manifest::{Kind, Verb},
    names::{is_qualified_name, is_word},
    plan::{Change, Deletion, Event, Known, Plan, Step, Target},
    printable,
    write::applied,
};

/// Why a plan was not carried out.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("plan refused: {0}")]
pub struct Refusal(String);

#[derive(Default)]
struct Options {
    after: Vec<usize>,
    unowned: bool,
    adopt: bool,
    unguarded: bool,
    subresource: Option<String>,
    deletion: Deletion,
    cluster: Option<String>,
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

impl Pass {
    /// Checks what the guest planned, and subscribes to the objects that it applies and creates.
    pub fn finish(&mut self) -> Result<Plan, Refusal> {
        let draft = std::mem::take(&mut self.draft);
        let mut steps: Vec<Step> = Vec::with_capacity(draft.steps.len());
        let mut last_on = HashMap::new();
        for (index, (intent, options)) in draft.steps.into_iter().enumerate() {
            let mut step = self.check(index, &intent, options).map_err(|problem| {
                let (verb, kind, key, _) = intent.parts();
                let words = [Some(verb.to_owned()), kind.map(Into::into), key.map(Key::to_string)];
                let what = printable(&words.into_iter().flatten().collect::<Vec<_>>().join(" "), 400);
                Refusal(format!("step {} ({what}): {problem}", index + 1))
            })?;
            // Two aliases of one kind can name the same object.
            let Target { source, key } = &step.target;
            step.previous =
                last_on.insert((source.cluster.clone(), self.grant.kind(source).of(), key.clone()), index);
            step.after.extend(step.previous);
            step.after.sort_unstable();
            step.after.dedup();
            steps.push(step);
        }
        for event in &draft.events {
            let reason = printable(&event.reason, 128);
            check_event(event).map_err(|problem| Refusal(format!("event \"{reason}\": {problem}")))?;
        }
        let retry = (!draft.retry.is_empty()).then(|| draft.retry.join("; "));
        Ok(Plan { steps, events: draft.events, wake_at: draft.wake_at, retry })
    }

    /// Whether an `apply` step for `desired`, with no options, would change nothing.
    pub fn is_applied(&mut self, kind: &str, desired: &str) -> Result<Result<bool, ReadError>, Overrun> {
        let source = match self.grant.source(kind, None) {
            Ok(source) if self.grant.kind(&source).is_readable() => source,
            Ok(_) => {
                return Ok(Err(ReadError::Denied(format!(
                    "the manifest does not give {kind} the verb read"
                ))));
            }
            Err(problem) => return Ok(Err(ReadError::Denied(problem))),
        };
        let (target, mut object) = match self.child(source, desired) {
            Ok(child) => child,
            Err(problem) => return Ok(Err(ReadError::Invalid(problem))),
        };
        let live = match self.follow(&target, None)? {
            Ok(Some(live)) => live,
            other => return Ok(other.map(|_| false)),
        };
        // The step might be `unowned`; the live object tells which was applied.
        if live.controller().is_some() && applied::controller(&object).is_none() {
            let _cannot_be_owned = self.own(&target, &mut object);
        }
        applied::stamp(&mut object, &self.grant.policy);
        Ok(Ok(applied::is_applied(&object, &live)))
    }

    fn check(&mut self, index: usize, intent: &Intent, given: Vec<StepOption>) -> Result<Step, String> {
        let options = Options::gather(index, intent, given)?;
        let (_, alias, key, body) = intent.parts();
        let grant = self.grant.clone();
        let source = match alias {
            Some(alias) => grant.source(alias, options.cluster.as_deref())?,
            None => self.primary_target().ok_or("there is no reconciled object")?.source,
        };
        let kind = grant.kind(&source);
        let allow = |verb, word| {
            require(kind.verbs.contains(&verb), || {
                format!("the manifest does not give {} the verb {word}", kind.alias)
            })
        };
        let allow_subresource = |name: &str| {
            require(kind.subresources.contains(name) && name != "log", || {
                format!(
                    "the manifest does not let it patch {}'s subresource {}",
                    kind.alias,
                    printable(name, 63)
                )
            })
        };
        let change = match intent {
            Intent::Apply(..) | Intent::Create(..) => {
                let is_apply = matches!(intent, Intent::Apply(..));
                if is_apply { allow(Verb::Apply, "apply") } else { allow(Verb::Create, "create") }?;
                let (target, object) = self.child(source, body)?;
                return self.check_child(target, object, is_apply, options);
            }
            Intent::Patch(..) => {
                options
                    .subresource
                    .as_deref()
                    .map_or_else(|| allow(Verb::Patch, "patch"), allow_subresource)?;
                Change::Patch { patch: parse_patch(body)?, subresource: options.subresource }
            }
            Intent::Delete(..) => allow(Verb::Delete, "delete").map(|()| Change::Delete(options.deletion))?,
            Intent::Evict(..) => allow(Verb::Evict, "evict").map(|()| Change::Evict)?,
            Intent::AddFinalizer(..) => {
                self.allow_finalizer(kind, body).map(|()| Change::AddFinalizer(body.into()))?
            }
            Intent::RemoveFinalizer(..) => {
                self.allow_finalizer(kind, body).map(|()| Change::RemoveFinalizer(body.into()))?
            }
            Intent::SetStatus(_) => {
                allow_subresource("status")?;
                let mut status = parse_object(body)?;
                json::strip_nulls(&mut status);
                Change::SetStatus(status)
            }
        };
        let target = match key {
            Some(key) => self.locate(Target { source, key: key.clone() })?,
            None => self.primary_target().ok_or("there is no reconciled object")?,
        };
        let known = if options.unguarded { Known::Unread } else { self.seen(&target) };
        require(options.unguarded || !matches!(known, Known::Unread), || {
            "this pass did not read the object".into()
        })?;
        Ok(Step { target, change, known, after: options.after, previous: None })
    }

    fn allow_finalizer(&self, kind: &Kind, name: &str) -> Result<(), String> {
        require(is_qualified_name(name) && self.grant.manifest.declares_finalizer(kind, name), || {
            format!("the manifest declares no finalizer \"{}\" for {}", printable(name, 300), kind.alias)
        })
    }

    /// Parses an object to apply or create, and fills in its type and namespace.
    fn child(&self, source: crate::Source, text: &str) -> Result<(Target, Value), String> {
        let kind = self.grant.kind(&source);
        let mut object = parse_object(text)?;
        json::strip_nulls(&mut object);
        for (field, declared) in [("apiVersion", &kind.api_version), ("kind", &kind.kind)] {
            require(object.get(field).is_none_or(|given| given == declared), || {
                format!("the object's {field} is not {declared}")
            })?;
            object[field] = declared.as_str().into();
        }
        let metadata =
            object.get_mut("metadata").and_then(Value::as_object_mut).ok_or("the object has no metadata")?;
        for field in SERVER_FIELDS {
            metadata.remove(field);
        }
        require(metadata.get("annotations").is_none_or(Value::is_object), || "malformed annotations".into())?;
        require(metadata.get("ownerReferences").is_none_or(Value::is_array), || {
            "malformed ownerReferences".into()
        })?;
        let name = metadata.get("name").and_then(Value::as_str).ok_or("the object has no metadata.name")?;
        let namespace = metadata.get("namespace").and_then(Value::as_str).filter(|name| !name.is_empty());
        let target = self.locate(Target { source, key: Key::new(namespace, name) })?;
        match &target.key.namespace {
            Some(namespace) => metadata.insert("namespace".into(), (**namespace).into()),
            None => metadata.remove("namespace"),
        };
        if kind.of().is_core("Secret") {
            applied::fold_string_data(&mut object)?;
        }
        Ok((target, object))
    }

    fn check_child(
        &mut self,
        target: Target,
        mut object: Value,
        apply: bool,
        options: Options,
    ) -> Result<Step, String> {
        let grant = self.grant.clone();
        let kind = grant.kind(&target.source);
        for name in object["metadata"]["finalizers"].as_array().into_iter().flatten() {
            if name != "foregroundDeletion" && name != "orphan" {
                self.allow_finalizer(kind, name.as_str().unwrap_or_default())?;
            }
        }
        if !kind.selector.is_empty() {
            let head = Object::parse(&json!({"metadata": object["metadata"]}).to_string(), &kind.of());
            require(head.is_ok_and(|head| kind.selector.matches(&head)), || {
                format!("{} lacks the labels of its kind's selector, {}", target.key, kind.selector)
            })?;
        }
        if !options.unowned {
            self.own(&target, &mut object)?;
        }
        let mut known = Known::Unread;
        if kind.is_readable() {
            let fields = (!apply).then(Projection::identity);
            let live = self.follow(&target, fields).map_err(|overrun| overrun.to_string())?;
            known = match (live.map_err(|error| error.to_string())?, self.seen(&target)) {
                (Some(live), Known::Present(seen)) if apply && live.version() != seen.version() => {
                    Known::Outdated
                }
                (None, Known::Present(_)) => Known::Outdated,
                (live, _) => live.into(),
            };
        }
        let change = if apply {
            applied::stamp(&mut object, &grant.policy);
            Change::Apply { object, adopt: options.adopt }
        } else {
            Change::Create(object)
        };
        Ok(Step { target, change, known, after: options.after, previous: None })
    }

    /// Makes the reconciled object the controller of `object`.
    fn own(&self, target: &Target, object: &mut Value) -> Result<(), String> {
        let refuse = |why: &str| format!("{why}, so the step must be unowned");
        let (Some(owner), Some(primary)) = (self.primary(), self.primary_target()) else {
            return Err(refuse("the reconciled object is gone"));
        };
        require(target.source.cluster.is_none(), || refuse("an owner reference cannot cross clusters"))?;
        let is_beside = primary.key.namespace.is_none() || primary.key.namespace == target.key.namespace;
        require(is_beside, || refuse("an owner reference cannot cross namespaces"))?;
        require(*target != primary, || refuse("an object cannot own itself"))?;
        let is_free = applied::controller(object).is_none_or(|uid| uid == owner.uid());
        require(is_free, || refuse("the object names another controller"))?;

        let kind = self.grant.kind(&primary.source);
        let references = &mut object["metadata"]["ownerReferences"];
        let others = references.as_array().into_iter().flatten().filter(|other| other["uid"] != owner.uid());
        let reference = json!({
            "apiVersion": kind.api_version,
            "kind": kind.kind,
            "name": primary.key.name,
            "uid": owner.uid(),
            "controller": true,
            "blockOwnerDeletion": true,
        });
        *references = others.cloned().chain([reference]).collect();
        Ok(())
    }
}

/// Metadata that only the API server sets, and that a copied object would otherwise carry along.
const SERVER_FIELDS: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

impl Options {
    fn gather(index: usize, intent: &Intent, given: Vec<StepOption>) -> Result<Self, String> {
        use Intent::{Apply, Create, Delete, Evict, Patch, SetStatus};
        let mut options = Self::default();
        for option in given {
            match (option, intent) {
                (StepOption::After(earlier), _) if earlier < index => options.after.push(earlier),
                (StepOption::After(_), _) => return Err("a step can only come after an earlier one".into()),
                (StepOption::Unowned, Apply(..) | Create(..)) => options.unowned = true,
                (StepOption::Adopt, Apply(..)) => options.adopt = true,
                (StepOption::Unguarded, Patch(..) | Delete(..) | Evict(..)) => options.unguarded = true,
                (StepOption::Subresource(name), Patch(..)) => options.subresource = Some(name),
                (StepOption::GracePeriod(seconds), Delete(..)) => {
                    options.deletion.grace_period = Some(seconds)
                }
                (StepOption::Propagation(policy), Delete(..)) => options.deletion.propagation = Some(policy),
                (StepOption::Cluster(name), intent) if !matches!(intent, SetStatus(_)) => {
                    options.cluster = Some(name)
                }
                (option, _) => {
                    return Err(format!(
                        "{} does not apply to this step",
                        printable(&format!("{option:?}"), 100)
                    ));
                }
            }
        }
        Ok(options)
    }
}

fn parse_object(text: &str) -> Result<Value, String> {
    let value: Value = serde_json::from_str(text).map_err(|error| format!("not JSON: {error}"))?;
    require(value.is_object(), || "not a JSON object".into()).map(|()| value)
}

fn parse_patch(text: &str) -> Result<Value, String> {
    let patch = parse_object(text)?;
    if let Some(metadata) = patch.get("metadata") {
        let metadata = metadata.as_object().ok_or("metadata is not an object")?;
        require(!metadata.contains_key("finalizers"), || "finalizers change only by their own steps".into())?;
        if let Some(field) = SERVER_FIELDS.iter().find(|field| metadata.contains_key(**field)) {
            return Err(format!("metadata.{field} is not the policy's to patch"));
        }
    }
    Ok(patch)
}

fn check_event(event: &Event) -> Result<(), String> {
    let is_name = |text: &str, inner| text.len() <= 128 && is_word(text, inner);
    require(is_name(&event.reason, "-_."), || {
        "the reason must be one word of at most 128 characters".into()
    })?;
    require(event.component.as_deref().is_none_or(|name| is_name(name, "-_./")), || {
        "invalid component".into()
    })?;
    match event.annotations.keys().find(|key| !is_qualified_name(key)) {
        Some(key) => Err(format!("\"{}\" is not a valid annotation key", printable(key, 100))),
        None => Ok(()),
    }
}

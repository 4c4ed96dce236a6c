//! Completing and checking an object that a plan applies or creates.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Pass,
    check::SERVER_FIELDS,
    options::{Options, parse_object},
};
use crate::{
    Key, Object, Overrun, Projection, ReadError, Refusal, Source, json,
    manifest::Verb,
    plan::{Change, Known, Step, Target},
    refusal::require,
    write::{FOREGROUND, ORPHAN, applied},
};

type Comparison = (Target, Option<Arc<Object>>, bool);

impl Pass {
    /// Whether an `apply` step for `desired` would change nothing but the host's marks and the owner.
    pub fn is_applied(&mut self, kind: &str, desired: &str) -> Result<Result<bool, ReadError>, Overrun> {
        Ok(self.compare(kind, desired)?.map(|(.., is_applied)| is_applied))
    }

    /// Where `desired` would go, what is there, and whether that [is applied](Self::is_applied).
    pub(super) fn compare(
        &mut self,
        kind: &str,
        desired: &str,
    ) -> Result<Result<Comparison, ReadError>, Overrun> {
        self.weigh(desired)?;
        let source = match self.readable(kind, None) {
            Ok(source) => source,
            Err(error) => return Ok(Err(error)),
        };
        let (target, mut object) = match self.child(source, desired) {
            Ok(child) => child,
            Err(problem) => return Ok(Err(ReadError::Invalid(problem.to_string()))),
        };
        let live = match self.follow(&target, None)? {
            Ok(Some(live)) => live,
            other => return Ok(other.map(|_| (target, None, false))),
        };
        let definition = self.definition(&target.source);
        let is_in_effect = |mut object: Value| {
            applied::stamp(&mut object, &self.grant.policy, definition.as_deref());
            applied::is_in_effect(&object, &live, definition.as_deref())
        };
        // The step might be `unowned`, and an object without a controller might have lost one.
        let is_either = live.controller().is_none() || applied::controller(&object).is_some();
        let is_applied = (is_either && is_in_effect(object.clone()))
            || (self.own(&target, &mut object).is_ok() && is_in_effect(object));
        Ok(Ok((target, Some(live), is_applied)))
    }

    /// Parses an object to apply or create, and fills in its type and namespace.
    pub(super) fn child(&self, source: Source, text: &str) -> Result<(Target, Value), Refusal> {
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

    pub(super) fn check_child(
        &mut self,
        target: Target,
        mut object: Value,
        apply: bool,
        options: Options,
    ) -> Result<Step, Refusal> {
        let grant = self.grant.clone();
        let kind = grant.kind(&target.source);
        for name in object["metadata"]["finalizers"].as_array().into_iter().flatten() {
            if name != FOREGROUND && name != ORPHAN {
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
            applied::stamp(&mut object, &grant.policy, self.definition(&target.source).as_deref());
            Change::Apply { object, adopt: options.adopt, owned: !options.unowned }
        } else {
            Change::Create { object, may_be_applied: kind.verbs.contains(&Verb::Apply) }
        };
        Ok(self.checked(target, change, known, options.after))
    }

    /// Makes the reconciled object the controller of `object`.
    fn own(&self, target: &Target, object: &mut Value) -> Result<(), Refusal> {
        let refuse = |why: &str| format!("{why}, so the step must be unowned");
        let (Some(owner), Some(primary)) = (self.primary(), self.primary_target()) else {
            return Err(refuse("the reconciled object is gone").into());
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

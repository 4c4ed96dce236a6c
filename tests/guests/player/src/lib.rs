//! A policy that takes the steps that each Stunt's spec lists, with no care of its own for what they do.
//!
//! | In the spec | Means |
//! |---|---|
//! | `steps` | the steps of each pass, even while the Stunt is being deleted, unless it has `cleanup` |
//! | `cleanup` | the steps under a finalizer, which goes once they make nothing and no child is left |
//! | `round` | goes to `status.round` once every step has succeeded |
//! | `status` | more fields for that status |
//!
//! A step is `{do, object}`, with the options `unowned`, `adopt` and `orphan`. See `take` for the verbs. With `if`,
//! `unless` or `ifReady`, it depends on another object. The setting `play` names a list to take in place of `steps`.

use std::collections::BTreeMap;

use tenon_sdk::{Propagation, Step, prelude::*};

const FINALIZER: &str = "test.example.com/cleanup";
const STUNT: Kind = Kind::new("test.example.com/v1", "Stunt");
const POD: Kind = Kind::new("v1", "Pod");
const KINDS: [Kind; 9] = [
    POD,
    Kind::new("v1", "ConfigMap"),
    Kind::new("v1", "PersistentVolumeClaim"),
    Kind::new("v1", "Secret"),
    Kind::new("v1", "Service"),
    Kind::new("apps/v1", "Deployment"),
    Kind::new("apps/v1", "StatefulSet"),
    Kind::new("batch/v1", "Job"),
    Kind::new("test.example.com/v1", "Gizmo"),
];

/// The policy.
pub fn policy() -> Policy {
    let policy = Policy::new("player", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("stunt", STUNT, reconcile).finalizer(FINALIZER))
        .settings::<BTreeMap<String, String>>()
        .uses(STUNT.can([Can::Status]))
        .uses(POD.can([Can::Evict]));
    let rights = [Can::Apply, Can::Create, Can::Patch, Can::Delete];
    KINDS.into_iter().fold(policy, |policy, kind| policy.uses(kind.can(rights)))
}

fn reconcile(pass: &Pass, stunt: Value) -> Result<()> {
    let spec = &stunt["spec"];
    let has_cleanup = spec["cleanup"].is_array();
    let is_cleaning = has_cleanup && stunt["metadata"]["deletionTimestamp"].is_string();
    let play =
        pass.settings::<BTreeMap<String, String>>()?.remove("play").filter(|name| spec[name].is_array());
    let listed = spec[if is_cleaning { "cleanup" } else { play.as_deref().unwrap_or("steps") }]
        .as_array()
        .cloned()
        .unwrap_or_default();

    let (mut steps, mut status) = (Vec::new(), spec["status"].clone());
    if has_cleanup && !is_cleaning {
        steps.push(pass.add_finalizer(STUNT, pass.name(), FINALIZER));
    }
    for step in &listed {
        if is_due(pass, step)? {
            steps.extend(take(pass, step, &mut status)?);
        }
    }
    let makes = listed.iter().any(|step| step["do"] == "apply" || step["do"] == "create");
    if is_cleaning && !makes && children(pass)?.is_empty() {
        pass.remove_finalizer(STUNT, pass.name(), FINALIZER).after_all(&steps);
    } else {
        status["round"] = spec["round"].clone();
        pass.set_status(&status)?.after_all(&steps);
    }
    Ok(())
}

fn kind_of(object: &Value) -> Result<Kind> {
    KINDS.into_iter().find(|kind| object["kind"] == kind.name()).context("no such kind")
}

fn is_due(pass: &Pass, step: &Value) -> Result<bool> {
    let holds = |option: &str, test: fn(Option<Value>) -> bool| -> Result<bool> {
        let Some(name) = step[option]["metadata"]["name"].as_str() else { return Ok(true) };
        Ok(test(pass.get(kind_of(&step[option])?, name)?))
    };
    let is_ready = |it: Option<Value>| {
        it.is_some_and(|it| it["status"]["readyReplicas"] == 1 || it["status"]["succeeded"] == 1)
    };
    Ok(holds("if", |it| it.is_some())? && holds("unless", |it| it.is_none())? && holds("ifReady", is_ready)?)
}

fn take(pass: &Pass, step: &Value, status: &mut Value) -> Result<Vec<Step>> {
    let (verb, object) = (step["do"].as_str().unwrap_or_default(), &step["object"]);
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    let kind = || kind_of(object);
    let exists = || -> Result<bool> { Ok(pass.get(kind()?, name)?.is_some()) };
    let mut planned = match verb {
        "replace" if exists()? && !pass.is_applied(kind()?, object)? => {
            return Ok(vec![pass.delete(kind()?, name)]);
        }
        "apply" | "replace" => pass.apply(kind()?, object)?,
        "create" => pass.create(kind()?, object)?,
        "patch" | "delete" | "evict" if !exists()? => return Ok(Vec::new()),
        "patch" => pass.patch(kind()?, name, &json!({"spec": object["spec"]}))?,
        "delete" => pass.delete(kind()?, name),
        "evict" => pass.evict(kind()?, name),
        "prune" => {
            let each = KINDS.into_iter().map(|kind| pass.prune(kind));
            return Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect());
        }
        "compare" => {
            status["isApplied"] = pass.is_applied(kind()?, object)?.into();
            return Ok(Vec::new());
        }
        "list" => {
            status["children"] = children(pass)?.into();
            return Ok(Vec::new());
        }
        other => bail!("{other} is not a step"),
    };
    if step["unowned"] == true {
        planned = planned.unowned();
    }
    if step["adopt"] == true {
        planned = planned.adopt();
    }
    if step["orphan"] == true {
        planned = planned.propagation(Propagation::Orphan);
    }
    Ok(vec![planned])
}

/// The names of the Stunt's children, of all kinds.
fn children(pass: &Pass) -> Result<Vec<Value>> {
    let mut names = Vec::new();
    for kind in KINDS {
        let found = pass.children(kind).fields(&[]).list()?;
        names.extend(found.iter().map(|child| child["metadata"]["name"].clone()));
    }
    Ok(names)
}

tenon_sdk::export!(policy);

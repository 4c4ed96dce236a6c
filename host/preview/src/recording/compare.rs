//! How a replayed plan differs from the recorded one.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::{Value, json};

use super::plan::{PlannedEvent, PlannedStep, StoredPlan};
use crate::{Field, redact};
use tenon_model::{http::Request, secrets::Secrets};

/// What a replay showed. It holds no Secret values.
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// The rest, in a word.
    pub result: Likeness,
    /// Where the plans differ.
    pub differences: Vec<Difference>,
    /// What the pass asked and the recording could not answer.
    pub unanswered: Vec<String>,
}

/// How two plans compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Likeness {
    /// They are equal, and so are the calls that change things.
    Same,
    /// They are not.
    Different,
    /// Something went unanswered, so the replayed plan proves nothing.
    Inconclusive,
}

/// One step, Event, call or ending that is not the same in both.
#[derive(Debug, Serialize)]
pub struct Difference {
    /// Which of them have it.
    pub r#in: Side,
    /// Such as `apply ConfigMap shop/web`.
    pub what: String,
    /// Old values are the recording's. Paths that start with `(` describe a step, not its object.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
}

/// Where something is planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Side {
    /// Only in the recording.
    Recording,
    /// Only in the replay.
    Replay,
    /// In both, differently.
    Both,
}

/// One thing in a plan, in terms that do not depend on its position.
#[derive(PartialEq)]
struct Item<'a> {
    /// Its description, and how many like it came before.
    id: (String, usize),
    body: &'a Value,
    terms: Value,
    is_secret: bool,
}

fn label(step: &PlannedStep) -> String {
    format!("{} {}", step.verb, step.object)
}

fn items(plan: &StoredPlan) -> Vec<Item<'_>> {
    let steps = |positions: &[usize]| {
        let labels: Vec<_> = positions.iter().filter_map(|index| plan.steps.get(*index)).map(label).collect();
        (!labels.is_empty()).then_some(labels)
    };
    let (mut items, mut counts) = (Vec::new(), HashMap::<String, usize>::new());
    let mut add = |what: String, body, terms: Value, is_secret| {
        let count = *counts.entry(what.clone()).and_modify(|count| *count += 1).or_default();
        items.push(Item { id: (what, count), body, terms, is_secret });
    };
    for step in &plan.steps {
        let mut terms = json!({"guard": step.guard, "after": steps(&step.after)});
        step.options.iter().for_each(|(name, value)| terms[name] = value.clone());
        add(label(step), &step.body, terms, step.object.of.is_core("Secret"));
    }
    for PlannedEvent { reason, message, warning, annotations, component, after, if_changed, if_failed } in
        &plan.events
    {
        let terms = json!({
            "message": message,
            "type": if *warning { "Warning" } else { "Normal" },
            "annotations": Some(annotations).filter(|all| !all.is_empty()),
            "component": component,
            "after": steps(after),
            "ifChanged": steps(if_changed),
            "ifFailed": steps(if_failed),
        });
        add(format!("event {reason}"), &Value::Null, terms, false);
    }
    let endings = [
        ("wake-up", plan.wake_at.map(|time| json!({"unixNanos": time}))),
        ("retry", plan.retry.as_ref().map(|reason| json!({"reason": reason}))),
        ("failure", plan.error.as_ref().map(|message| json!({"message": message}))),
    ];
    for (what, terms) in endings {
        terms.into_iter().for_each(|terms| add(what.into(), &Value::Null, terms, false));
    }
    items
}

/// Empty only if the two are equal.
pub(super) fn differences(
    recorded: &StoredPlan,
    replayed: &StoredPlan,
    secrets: &Secrets<'_>,
) -> Vec<Difference> {
    let (olds, news) = (items(recorded), items(replayed));
    let mut left: BTreeMap<_, _> = olds.iter().map(|item| (&item.id, item)).collect();
    let mut pairs: Vec<_> = news.iter().map(|new| (left.remove(&new.id), Some(new))).collect();
    pairs.extend(olds.iter().filter(|old| left.contains_key(&old.id)).map(|old| (Some(old), None)));
    let differing = pairs.into_iter().filter(|(old, new)| old != new);
    let mut all: Vec<_> = differing.filter_map(|(old, new)| difference(old, new, secrets)).collect();
    if all.is_empty() && recorded != replayed {
        all.push(Difference { r#in: Side::Both, what: "the order of the plan".into(), fields: Vec::new() });
    }
    all
}

/// The calls that only one of the two made. If they made the same ones, their order counts.
pub(super) fn call_differences(
    mut recorded: Vec<Request>,
    mut replayed: Vec<Request>,
    describe: impl Fn(&Request) -> String,
) -> Vec<Difference> {
    let difference = |side, what| Difference { r#in: side, what, fields: Vec::new() };
    let is_same = recorded == replayed;
    replayed.retain(|call| recorded.iter().position(|it| it == call).map(|at| recorded.remove(at)).is_none());
    if !is_same && recorded.is_empty() && replayed.is_empty() {
        return vec![difference(Side::Both, "the order of the calls".into())];
    }
    let recorded = recorded.iter().map(|call| difference(Side::Recording, describe(call)));
    recorded.chain(replayed.iter().map(|call| difference(Side::Replay, describe(call)))).collect()
}

fn difference(old: Option<&Item<'_>>, new: Option<&Item<'_>>, secrets: &Secrets<'_>) -> Option<Difference> {
    let (side, item) = match (old, new) {
        (Some(_), Some(new)) => (Side::Both, new),
        (Some(old), None) => (Side::Recording, old),
        (None, new) => (Side::Replay, new?),
    };
    let [before, after] = [old, new].map(|side| side.map_or(&Value::Null, |item| item.body));
    let mut fields = redact::fields(before, after, item.is_secret, secrets);
    if !fields.iter().all(Field::is_bookkeeping) {
        fields.retain(|field| !field.is_bookkeeping());
    }
    let [before, after] = [old, new].map(|side| {
        let mut terms = side.map(|item| item.terms.clone()).unwrap_or_default();
        tenon_model::json::strip_nulls(&mut terms);
        terms
    });
    let terms = redact::fields(&before, &after, false, secrets);
    let telling = terms.into_iter().filter(|field| side == Side::Both || field.path != "guard");
    fields.extend(telling.map(|field| Field { path: format!("({})", field.path), ..field }));
    Some(Difference { r#in: side, what: secrets.name(&item.id.0), fields })
}

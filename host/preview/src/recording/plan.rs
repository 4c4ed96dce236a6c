//! The stored form of a plan: what the guest asked for, before any write is dropped as needless.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::parts::Nanos;
use crate::Reference;
use tenon_model::{
    Grant, PassError,
    plan::{Change, Event, Known, Plan, Step},
    secrets::Secrets,
    write::Outcome,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StoredPlan {
    pub(super) steps: Vec<PlannedStep>,
    pub(super) events: Vec<PlannedEvent>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) wake_at: Option<Nanos>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) retry: Option<String>,
    /// Why there is no plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PlannedStep {
    pub(super) verb: String,
    pub(super) object: Reference,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(super) body: Value,
    /// Only those that are not at their defaults.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(super) options: Map<String, Value>,
    /// The version that guards it, or `absent`, `outdated` or `none`.
    pub(super) guard: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) after: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PlannedEvent {
    pub(super) reason: String,
    pub(super) message: String,
    pub(super) warning: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) annotations: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) component: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) after: Vec<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) if_changed: Vec<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) if_failed: Vec<usize>,
}

impl StoredPlan {
    pub(super) fn of(grant: &Grant, plan: &Result<Plan, PassError>) -> Self {
        let plan = match plan {
            Ok(plan) => plan,
            Err(error) => return Self { error: Some(error.message.clone()), ..Self::default() },
        };
        let event = |Event {
                         reason,
                         message,
                         warning,
                         annotations,
                         component,
                         after,
                         if_changed,
                         if_failed,
                         ..
                     }| {
            PlannedEvent { reason, message, warning, annotations, component, after, if_changed, if_failed }
        };
        Self {
            steps: plan.steps.iter().map(|step| PlannedStep::of(grant, step)).collect(),
            events: plan.events.iter().cloned().map(event).collect(),
            wake_at: plan.wake_at.map(Nanos),
            retry: plan.retry.clone(),
            error: None,
        }
    }

    /// With its texts as they leave a pass. Recordings of the first release hold them as the guest wrote them.
    pub(super) fn redacted(mut self, secrets: &Secrets<'_>) -> Self {
        for event in &mut self.events {
            event.reason = secrets.name(&event.reason);
            event.component = event.component.as_deref().map(|name| secrets.name(name));
            secrets.texts(event.annotations.values_mut().chain([&mut event.message]));
        }
        secrets.texts(self.retry.iter_mut().chain(&mut self.error));
        self
    }
}

impl PlannedStep {
    fn of(grant: &Grant, step: &Step) -> Self {
        let (body, options) = match step.change.clone() {
            Change::Apply { object, adopt, owned } => (object, json!({"adopt": adopt, "unowned": !owned})),
            Change::Create { object, .. } => (object, Value::Null),
            Change::Patch { patch, subresource } => (patch, json!({"subresource": subresource})),
            Change::Delete(how) => {
                (Value::Null, json!({"gracePeriod": how.grace_period, "propagation": how.propagation}))
            }
            Change::Shed { outcome, .. } => {
                (Value::Null, json!({"deferred": matches!(outcome, Outcome::Deferred)}))
            }
            Change::Evict => (Value::Null, Value::Null),
            Change::AddFinalizer(name) | Change::RemoveFinalizer(name) => {
                (Value::Null, json!({"finalizer": name}))
            }
            Change::SetStatus { status, fallback } => {
                let error_at = Some(fallback.error_at).filter(|pointers| !pointers.is_empty());
                (json!({"status": status}), json!({"otherwise": fallback.status, "errorAt": error_at}))
            }
        };
        let mut options = options.as_object().cloned().unwrap_or_default();
        options.retain(|_, value| !value.is_null() && *value != false);
        let guard = match &step.known {
            Known::Unread => "none".into(),
            Known::Outdated => "outdated".into(),
            Known::Absent => "absent".into(),
            Known::Present(object) => object.version().to_string(),
        };
        let object = Reference::to(grant, &step.target);
        Self { verb: step.verb().into(), object, body, options, guard, after: step.after.clone() }
    }
}

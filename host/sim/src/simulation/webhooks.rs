//! Sending requests through a policy's webhooks, as the API server would.

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::executor::block_on;
use serde_json::{Value, json};
use tenon_model::{
    Object, Type, http,
    manifest::{Kind, Operation, Webhook, WebhookRole},
    pass::Level,
    webhook,
};

use super::Simulation;
use crate::{Mistake, admission::describe, api::Id, mistake::or_panic};

/// What the webhooks, and the kind's schema, made of a request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// Why it was refused, if it was.
    pub refusal: Option<String>,
    /// What its sender was warned of.
    pub warnings: Vec<String>,
}

/// One request on its way through the webhooks.
struct Change<'a> {
    id: Id,
    /// Null for a deletion.
    object: Value,
    /// Null for a creation.
    old: Value,
    user: &'a Value,
    verdict: Verdict,
}

/// Who sends a request, unless the test says.
fn somebody() -> Value {
    json!({"username": "test", "groups": ["system:authenticated"]})
}

fn is_version_of(kind: &Kind, of: &Type) -> bool {
    kind.kind == of.kind && kind.of().group() == of.group()
}

impl Simulation {
    /// Creates or updates an object through the mutating webhooks, its schema and the validating webhooks.
    ///
    /// Unless it is refused, it is then stored in the version that the policy reads. Panics if a webhook fails.
    #[track_caller]
    pub fn admit(&mut self, object: Value) -> Verdict {
        or_panic(self.try_admit(object, "default", None))
    }

    /// Like [`Self::admit`], with this default namespace and this `userInfo`.
    #[doc(hidden)]
    pub fn try_admit(
        &mut self,
        mut object: Value,
        namespace: &str,
        user: Option<&Value>,
    ) -> Result<Verdict, Mistake> {
        let mut id = self.identify(&mut object, namespace)?;
        let manifest = self.grant().manifest.clone();
        let read = manifest.kinds.iter().find(|kind| kind.is_readable() && is_version_of(kind, &id.of));
        if let Some(kind) = read.filter(|kind| kind.api_version != id.of.api_version) {
            if let Some(refusal) = self.check_schema(&id, &mut object, &Value::Null) {
                return Ok(Verdict { refusal: Some(refusal), ..Verdict::default() });
            }
            (object, id.of) = (self.try_convert(object, &kind.api_version)?, kind.of());
        }
        let old = self.get(&id.of.kind, &id.key.to_string()).unwrap_or_default();
        // As with kubectl, what the object does not mention of these is kept.
        for field in ["uid", "creationTimestamp", "deletionTimestamp", "finalizers"] {
            if object["metadata"][field].is_null() && !old["metadata"][field].is_null() {
                object["metadata"][field] = old["metadata"][field].clone();
            }
        }
        if object["status"].is_null() && !old["status"].is_null() {
            object["status"] = old["status"].clone();
        }
        let user = user.cloned().unwrap_or_else(somebody);
        let change = self.review(Change { id, object, old, user: &user, verdict: Verdict::default() })?;
        if change.verdict.refusal.is_none() {
            self.try_put(change.object, namespace)?;
        }
        Ok(change.verdict)
    }

    /// Deletes an object, unless a webhook refuses that. Panics if one fails.
    #[track_caller]
    pub fn admit_deletion(&mut self, kind: &str, key: &str) -> Verdict {
        or_panic(self.try_admit_deletion(kind, key, None))
    }

    /// Like [`Self::admit_deletion`], with this `userInfo`.
    #[doc(hidden)]
    pub fn try_admit_deletion(
        &mut self,
        kind: &str,
        key: &str,
        user: Option<&Value>,
    ) -> Result<Verdict, Mistake> {
        let (id, old) = (self.existing(kind, key)?, self.get(kind, key).unwrap_or_default());
        let (object, user) = (Value::Null, user.cloned().unwrap_or_else(somebody));
        let change = self.review(Change { id, object, old, user: &user, verdict: Verdict::default() })?;
        if change.verdict.refusal.is_none() {
            self.try_delete(kind, key)?;
        }
        Ok(change.verdict)
    }

    /// What the conversion webhook makes of an object, pruned by the schema of that version. Panics if it fails.
    #[track_caller]
    pub fn convert(&mut self, object: Value, api_version: &str) -> Value {
        or_panic(self.try_convert(object, api_version))
    }

    /// Like [`Self::convert`], without panicking.
    #[doc(hidden)]
    pub fn try_convert(&mut self, object: Value, api_version: &str) -> Result<Value, Mistake> {
        let Ok(of) = serde_json::from_value::<Type>(object.clone()) else { return Ok(object) };
        if of.api_version == api_version {
            return Ok(object);
        }
        let manifest = self.grant().manifest.clone();
        let found = manifest.webhooks_for(WebhookRole::Conversion).find(|(_, kind)| is_version_of(kind, &of));
        let (webhook, _) =
            found.ok_or_else(|| Mistake(format!("no webhook converts {of} to {api_version}")))?;
        let request = json!({"uid": "1", "desiredAPIVersion": api_version, "objects": [object]});
        let review =
            json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request});
        let response = self.call(webhook, &review)?;
        let mut converted = response["convertedObjects"][0].clone();
        if response["result"]["status"] != "Success" || !converted.is_object() {
            return Err(failed(
                webhook,
                response["result"]["message"].as_str().unwrap_or("it gave no object"),
            ));
        }
        let definition = self.cluster.world.lock().api.kinds.definition(&Type::new(api_version, &of.kind));
        definition.schema.iter().for_each(|schema| drop(schema.prune(&mut converted)));
        Ok(converted)
    }

    fn review<'a>(&mut self, mut change: Change<'a>) -> Result<Change<'a>, Mistake> {
        let manifest = self.grant().manifest.clone();
        // The schema's defaults come first, and its rules only after the mutations.
        self.check_schema(&change.id, &mut change.object, &change.old);
        for role in [WebhookRole::Mutating, WebhookRole::Validating] {
            for (webhook, kind) in manifest.webhooks_for(role) {
                if change.verdict.refusal.is_none() && change.concerns(webhook, kind) {
                    self.ask(webhook, kind, &mut change)?;
                }
            }
            if change.verdict.refusal.is_none() {
                change.verdict.refusal = self.check_schema(&change.id, &mut change.object, &change.old);
            }
        }
        Ok(change)
    }

    /// Prunes and defaults an object, and says how it breaks its schema.
    fn check_schema(&self, id: &Id, object: &mut Value, old: &Value) -> Option<String> {
        let (world, object) = (self.cluster.world.lock(), Some(object).filter(|it| !it.is_null())?);
        let refused = world.api.admission(id, Some(old).filter(|it| !it.is_null())).admit(object).err()?;
        Some(describe(&refused.causes))
    }

    fn ask(&mut self, webhook: &Webhook, kind: &Kind, change: &mut Change<'_>) -> Result<(), Mistake> {
        let mut object = self.try_convert(change.object.clone(), &kind.api_version)?;
        let (of, version) = (kind.of(), kind.api_version.rsplit('/').next());
        let request = json!({
            "uid": "1",
            "kind": {"group": of.group(), "version": version, "kind": of.kind},
            "operation": change.operation(),
            "namespace": change.id.key.namespace,
            "name": change.id.key.name,
            "userInfo": change.user,
            "dryRun": false,
            "object": object,
            "oldObject": self.try_convert(change.old.clone(), &kind.api_version)?,
        });
        let review =
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        let response = self.call(webhook, &review)?;
        let warnings = response["warnings"].as_array().into_iter().flatten();
        change.verdict.warnings.extend(warnings.filter_map(Value::as_str).map(String::from));
        if response["allowed"] != true {
            change.verdict.refusal = Some(response["status"]["message"].as_str().unwrap_or_default().into());
        } else if let Some(patch) = response["patch"].as_str() {
            let patch = BASE64_STANDARD.decode(patch).map_err(|error| failed(webhook, error))?;
            let patch: json_patch::Patch =
                serde_json::from_slice(&patch).map_err(|it| failed(webhook, it))?;
            json_patch::patch(&mut object, &patch).map_err(|error| failed(webhook, error))?;
            change.object = self.try_convert(object, &change.id.of.api_version)?;
        }
        Ok(())
    }

    /// The `response` of the review that the webhook answers with.
    fn call(&mut self, webhook: &Webhook, review: &Value) -> Result<Value, Mistake> {
        self.deliver();
        let request = http::Incoming {
            method: "POST".into(),
            path: webhook.path(),
            headers: vec![("content-type".into(), "application/json".into())],
            body: review.to_string().into(),
            peer: "127.0.0.1".into(),
        };
        let (pass, answer) = block_on(webhook::handle(&*self.guest, self.pass(self.input(None)), request));
        let answer = answer.map_err(|error| failed(webhook, error.message))?;
        if let (200, Ok(mut review)) = (answer.status, serde_json::from_slice::<Value>(&answer.body)) {
            return Ok(review["response"].take());
        }
        let errors = pass.telemetry.logs.iter().filter(|log| matches!(log.level, Level::Error | Level::Warn));
        let text = String::from_utf8_lossy(&answer.body).trim().to_owned();
        Err(failed(webhook, errors.fold(text, |text, log| format!("{text}: {}", log.message))))
    }
}

fn failed(webhook: &Webhook, cause: impl std::fmt::Display) -> Mistake {
    Mistake(format!("the webhook {} fails: {cause}", webhook.name))
}

impl Change<'_> {
    fn operation(&self) -> Operation {
        match (&self.old, &self.object) {
            (Value::Null, _) => Operation::Create,
            (_, Value::Null) => Operation::Delete,
            _ => Operation::Update,
        }
    }

    fn concerns(&self, webhook: &Webhook, kind: &Kind) -> bool {
        let mut versions =
            [&self.object, &self.old].into_iter().map(|it| Object::parse(&it.to_string(), &self.id.of));
        is_version_of(kind, &self.id.of)
            && webhook.subresource.is_none()
            && webhook.operations().contains(&self.operation())
            && versions.any(|object| object.is_ok_and(|object| webhook.selector.matches(&object)))
    }
}

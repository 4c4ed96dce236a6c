//! An `AdmissionReview`, and the answer that a guest's verdict makes.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{changes, envelope, text};
use crate::{
    http::Response,
    manifest::{Kind, Operation, Webhook, WebhookRole},
    printable,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    uid: String,
    kind: GroupVersionKind,
    operation: Operation,
    sub_resource: Option<String>,
    pub(super) namespace: Option<String>,
    #[serde(default)]
    object: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupVersionKind {
    group: String,
    version: String,
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Verdict {
    refusals: Vec<String>,
    warnings: Vec<String>,
    /// The object as the handler left it.
    object: Option<Value>,
    /// The object as the handler got it, if that may lack fields.
    read: Option<Value>,
}

impl Request {
    /// Answers a request that none of these webhooks is declared for, as a registration may be wider.
    pub(super) fn screen(&self, webhooks: &[(&Webhook, &Kind)]) -> Result<(), Response> {
        let GroupVersionKind { group, version, kind } = &self.kind;
        let subresource = self.sub_resource.as_deref().filter(|name| !name.is_empty());
        let mut concerned = webhooks
            .iter()
            .filter(|(webhook, declared)| {
                // A subresource may have a kind of its own, such as Scale.
                let is_kind =
                    subresource.is_some() || (declared.kind == *kind && declared.of().group() == group);
                is_kind
                    && webhook.subresource.as_deref() == subresource
                    && webhook.operations().contains(&self.operation)
            })
            .peekable();
        if concerned.peek().is_none() {
            return Err(self.respond(json!({"allowed": true})));
        }
        if subresource.is_some()
            || concerned.any(|(_, it)| it.api_version.rsplit('/').next() == Some(version))
        {
            return Ok(());
        }
        let version = printable(version, 63);
        Err(text(400, &format!("the webhook is registered for the version {version}, and takes another")))
    }

    pub(super) fn answer(&self, verdict: Verdict, role: WebhookRole) -> Result<Response, String> {
        let mut response = json!({"allowed": verdict.refusals.is_empty()});
        if !verdict.warnings.is_empty() {
            response["warnings"] = json!(verdict.warnings);
        }
        let may_change = role == WebhookRole::Mutating && self.object.is_object();
        if !verdict.refusals.is_empty() {
            response["status"] = json!({"code": 400, "message": verdict.refusals.join("; ")});
        } else if let Some(after) = verdict.object.as_ref().filter(|_| may_change) {
            if !after.is_object() {
                return Err("the changed object is not a JSON object".into());
            }
            let changed =
                changes::carry_over(&self.object, verdict.read.as_ref().unwrap_or(&self.object), after);
            let patch = json_patch::diff(&self.object, &changed);
            if !patch.is_empty() {
                response["patchType"] = "JSONPatch".into();
                response["patch"] = BASE64_STANDARD.encode(json!(patch).to_string()).into();
            }
        }
        Ok(self.respond(response))
    }

    fn respond(&self, mut response: Value) -> Response {
        response["uid"] = json!(self.uid);
        envelope("admission.k8s.io/v1", "AdmissionReview", &response)
    }
}

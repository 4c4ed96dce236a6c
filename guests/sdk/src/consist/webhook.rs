//! The admission hook that gives a Pod its employers' keys before it is stored.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Adapter,
    expectations::Expectations,
    lifecycle_finalizer,
    names::{self, EXPECTATIONS, EXPECTATIONS_POINTER},
    scope::Head,
};
use crate::{
    Pass, ReadError,
    http::{Incoming, Response},
};

#[derive(Deserialize)]
struct Review {
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    kind: Value,
    operation: String,
    #[serde(default)]
    namespace: String,
    dry_run: Option<bool>,
    #[serde(default)]
    object: Value,
}

/// A mutating admission hook at `POST /<adapter's name>`, for [`crate::Policy::serve`].
///
/// A new Pod gets the key of each of [`Adapter::employers_for`], so that it cannot count as available before
/// its first pass. A Pod whose annotation is malformed is refused. Every other request is allowed unchanged.
pub fn webhook<A: Adapter>(pass: &Pass, incoming: Incoming) -> Result<Response> {
    if incoming.path.strip_prefix('/') != Some(A::NAME) {
        return Ok(Response::text(404, "not found\n"));
    }
    if incoming.method != "POST" {
        let mut response = Response::text(405, "only POST is allowed\n");
        response.headers.push(("allow".into(), "POST".into()));
        return Ok(response);
    }
    let request = match serde_json::from_slice::<Review>(&incoming.body) {
        Ok(review) => review.request,
        Err(error) => {
            return Ok(Response::text(400, &format!("the body is not an AdmissionReview: {error}\n")));
        }
    };
    let mut response = admit::<A>(pass, &request)?;
    response["uid"] = request.uid.into();
    Response::json(
        200,
        &json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
    )
}

fn admit<A: Adapter>(pass: &Pass, request: &Request) -> Result<Value> {
    let Request { kind, namespace, object: pod, .. } = request;
    let is_pod = kind["kind"] == "Pod" && kind["group"].as_str().is_none_or(str::is_empty);
    if !is_pod || request.operation != "CREATE" || request.dry_run == Some(true) {
        return Ok(json!({"allowed": true}));
    }
    let annotations = &pod["metadata"]["annotations"];
    let mut expectations = match Expectations::parse(annotations[EXPECTATIONS].as_str().unwrap_or_default()) {
        Ok(expectations) => expectations,
        Err(error) => {
            return Ok(json!({"allowed": false, "status": {"code": 400, "message": format!("{error:#}")}}));
        }
    };
    for name in A::employers_for(pass, namespace, pod)? {
        expectations
            .set(&names::key(A::EMPLOYER.name(), namespace, &name), Some(&lifecycle_finalizer(&name)));
    }
    let text = expectations.to_string();
    let patch = if annotations.is_object() {
        json!([{"op": "add", "path": EXPECTATIONS_POINTER, "value": text}])
    } else {
        json!([{"op": "add", "path": "/metadata/annotations", "value": {EXPECTATIONS: text}}])
    };
    Ok(json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())}))
}

/// The claimed employers in a namespace whose selector matches `pod`.
pub(super) fn selecting<A: Adapter>(pass: &Pass, namespace: &str, pod: &Value) -> Result<Vec<String>> {
    let employers =
        match pass.query(A::EMPLOYER.cast::<Value>()).in_namespace(namespace).selector(A::SELECTOR).list() {
            // The hook may be registered for more namespaces than the policy has.
            Err(ReadError::Denied(_)) => Vec::new(),
            employers => employers?,
        };
    // A malformed employer is reported by its own pass, and must not keep Pods from being created.
    let name_if_selecting = |object: &Value| {
        let head = Head::deserialize(object).ok()?;
        let labels = head.selector().ok().filter(|labels| !labels.is_empty())?;
        let selects = labels.iter().all(|(key, value)| pod["metadata"]["labels"][key] == **value)
            && head.metadata.deletion_timestamp.is_none()
            && A::claims(&A::Employer::deserialize(object).ok()?);
        head.metadata.name.filter(|_| selects)
    };
    Ok(employers.iter().filter_map(name_if_selecting).collect())
}

//! Answering the API server's admission and conversion reviews with a guest.
//!
//! The guest gets the review as it came. It answers with a whole review, as a Go handler does, or with only its
//! verdict, from which the host makes the review and the JSON patch. The other SDKs share that work this way.

mod admission;
mod changes;
mod conversion;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    FailureCause, Guest, Manifest, PassError,
    http::{Incoming, Response},
    manifest::{WebhookRole, api_versions},
    pass::Pass,
    printable,
};

/// The memory that a review, or the answer to one, may take as a tree.
const MAX_TREE_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
struct Envelope<T> {
    request: T,
}

/// A review that the guest is to answer.
enum Review {
    Admission(admission::Request, WebhookRole),
    Conversion(conversion::Request),
}

/// Calls the guest's `server` export. If the path is that of a webhook, the request and the answer are reviews.
pub async fn handle(
    guest: &dyn Guest,
    mut pass: Pass,
    request: Incoming,
) -> (Pass, Result<Response, PassError>) {
    let review = match Review::read(&pass.grant().manifest, &request) {
        Ok(Some(review)) => review,
        Ok(None) => return guest.handle(pass, request).await,
        Err(own_answer) => return (pass, Ok(own_answer)),
    };
    match &review {
        Review::Admission(request, _) => pass.read_in(request.namespace.as_deref()),
        Review::Conversion(_) => pass.read_nothing(),
    }
    let (pass, answer) = guest.handle(pass, request).await;
    (pass, answer.and_then(|answer| review.complete(answer)))
}

/// The path of each of a module's conversions, with each `apiVersion` that is converted there.
pub fn conversions(manifest: &Manifest) -> BTreeSet<(String, String)> {
    let (mut crds, mut known) = (None, BTreeSet::new());
    for (webhook, kind) in manifest.webhooks_for(WebhookRole::Conversion) {
        let crds = crds.get_or_insert_with(|| manifest.crd_objects().unwrap_or_default());
        known.extend(kind.crd(crds).into_iter().flat_map(api_versions).map(|it| (webhook.path(), it)));
    }
    known
}

/// Each `apiVersion` that a request converts from or to.
pub fn versions_in(request: &Incoming) -> BTreeSet<String> {
    let review = parse::<Envelope<conversion::Request>>(&request.body);
    review.iter().flat_map(|review| review.request.versions()).map(Into::into).collect()
}

impl Review {
    /// `None` if the path is no webhook's. An error is the answer to a request that the guest need not see.
    fn read(manifest: &Manifest, request: &Incoming) -> Result<Option<Self>, Response> {
        let webhooks = manifest.webhooks_at(&request.path);
        let Some((first, _)) = webhooks.first() else { return Ok(None) };
        if request.method != "POST" {
            let mut refusal = text(405, "only POST is allowed");
            refusal.headers.push(("allow".into(), "POST".into()));
            return Err(refusal);
        }
        let malformed = |error| text(400, &format!("the body is not a review: {error}"));
        if first.role == WebhookRole::Conversion {
            let Envelope { request } = parse(&request.body).map_err(malformed)?;
            return Ok(Some(Self::Conversion(request)));
        }
        let Envelope::<admission::Request> { request } = parse(&request.body).map_err(malformed)?;
        request.screen(&webhooks)?;
        Ok(Some(Self::Admission(request, first.role)))
    }

    fn complete(self, answer: Response) -> Result<Response, PassError> {
        if answer.status != 200 {
            return Ok(answer);
        }
        let completed = parse::<Value>(&answer.body).and_then(|body| match self {
            _ if body.get("response").is_some() => Ok(answer),
            Self::Admission(request, role) => request.answer(decode(body)?, role),
            Self::Conversion(request) => request.answer(decode(body)?),
        });
        completed.map_err(|error| FailureCause::Error.with(format_args!("the webhook's answer: {error}")))
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    let text = str::from_utf8(body).map_err(|error| error.to_string())?;
    if tenon_documents::Shape::of(text).bytes() > MAX_TREE_BYTES {
        return Err(format!("it would take more than {} MiB once parsed", MAX_TREE_BYTES >> 20));
    }
    serde_json::from_str(text).map_err(|error| printable(&error.to_string(), 200))
}

fn decode<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| printable(&error.to_string(), 200))
}

fn text(status: u16, message: &str) -> Response {
    let headers = vec![("content-type".into(), "text/plain; charset=utf-8".into())];
    Response { status, headers, body: format!("{message}\n").into() }
}

fn envelope(api_version: &str, kind: &str, response: &Value) -> Response {
    let body = serde_json::json!({"apiVersion": api_version, "kind": kind, "response": response});
    let headers = vec![("content-type".into(), "application/json".into())];
    Response { status: 200, headers, body: body.to_string().into() }
}

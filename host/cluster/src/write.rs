//! Each kind of request, and what its reply says about the object.

use std::{fmt::Write, sync::Arc};

use http::{HeaderMap, Method, header::WARNING};
use serde_json::{Value, json};
use tenon_engine::{DryRun, Unchecked};
use tenon_model::{
    Key, Type,
    plan::Propagation,
    write::{ApiError, Reply, Request},
};

use crate::{
    Connection,
    cheaper::as_create,
    discovery::Resource,
    transport::{object, query},
};

pub(crate) const JSON: &str = "application/json";

/// The subresources that are known to honour `dryRun`.
const DRY_RUN_SUBRESOURCES: [&str; 4] = ["ephemeralcontainers", "resize", "scale", "status"];

/// A successful reply.
pub(crate) struct Answer {
    /// The object, unless the reply is about something else.
    text: Option<String>,
    unknown_fields: Vec<String>,
}

impl Answer {
    pub(crate) fn into_reply(self, of: &Type, request: &Request) -> Result<Reply, ApiError> {
        let Self { text, unknown_fields } = self;
        let Some(text) = text else { return Ok(Reply::Accepted) };
        if request.is_deletion() {
            // The reply is a Status or a last image if the object went, and the object if it lingers.
            let lingering =
                object(&text, of).ok().filter(|object| object.is_deleting() && !object.is_released());
            return Ok(lingering.map_or(Reply::Gone, |object| Arc::new(object).into()));
        }
        let object = object(&text, of)?;
        Ok(if object.is_released() {
            Reply::Gone
        } else {
            Reply::Object { object: Arc::new(object), unknown_fields }
        })
    }
}

impl Connection {
    pub(crate) async fn perform(
        &self,
        of: &Type,
        key: &Key,
        manager: &str,
        request: &Request,
    ) -> Result<Reply, ApiError> {
        self.send(of, key, manager, request, false).await?.into_reply(of, request)
    }

    /// Has the API server say what it would make of a request, and store nothing.
    pub async fn dry_run(&self, of: &Type, key: &Key, manager: &str, request: &Request) -> DryRun {
        let is_honoured = match request {
            Request::Patch { subresource: Some(name), .. } => DRY_RUN_SUBRESOURCES.contains(&name.as_str()),
            _ => true,
        };
        let answer = match self.resource(of).await {
            Ok(resource) if resource.is_stored && is_honoured => {
                self.send(of, key, manager, request, true).await
            }
            Ok(_) => return DryRun::NotMade(Unchecked::NoDryRun),
            Err(error) => Err(error),
        };
        match answer {
            Ok(Answer { text, unknown_fields }) => {
                let text = text.filter(|_| !request.is_deletion());
                DryRun::Accepted {
                    object: text.and_then(|it| serde_json::from_str(&it).ok()),
                    unknown_fields,
                }
            }
            Err(error) if error.code == 0 || error.code == 504 || error.retry_after.is_some() => {
                DryRun::NotMade(Unchecked::NoAnswer)
            }
            Err(error) => DryRun::Refused(error),
        }
    }

    async fn send(
        &self,
        of: &Type,
        key: &Key,
        manager: &str,
        request: &Request,
        is_dry_run: bool,
    ) -> Result<Answer, ApiError> {
        let resource = self.resource(of).await?;
        let (path, dry_run) = (resource.object(key), if is_dry_run { "All" } else { "" });
        let options = |validation| options(manager, validation, dry_run);
        let create = |body: &Value| {
            let path = format!("{}?{}", resource.collection(key.namespace.as_deref()), options("Warn"));
            (Method::POST, path, (JSON, body.to_string()), true)
        };
        // A deletion's options are read from its body alone. The query is for the audit log.
        let deletion = |path: String, mut options: Value| {
            if !is_dry_run {
                return (path, options);
            }
            options["dryRun"] = json!([dry_run]);
            (format!("{path}?dryRun={dry_run}"), options)
        };
        let (method, path, body, shows_object) = match request {
            Request::Apply(body) if let Some(body) = as_create(of, body) => create(&body),
            Request::Apply(body) => {
                // An unknown field fails an apply anyway, so warnings would only have the body parsed twice.
                let path = format!("{path}?{}&force=true", options("Ignore"));
                (Method::PATCH, path, ("application/apply-patch+yaml", as_yaml(body)), true)
            }
            Request::Create(body) => create(body),
            Request::Patch { body, subresource } => {
                let subresource =
                    subresource.as_deref().filter(|name| *name != "status" || resource.has_status);
                let rest = subresource.map(|name| format!("/{name}")).unwrap_or_default();
                let (path, body) = (format!("{path}{rest}?{}", options("Warn")), body.to_string());
                let shows_object = subresource.is_none_or(|name| name == "status");
                (Method::PATCH, path, ("application/merge-patch+json", body), shows_object)
            }
            Request::Delete { guard, how } => {
                let options = json!({
                    "preconditions": guard,
                    "gracePeriodSeconds": how.grace_period,
                    "propagationPolicy": how.propagation.or(default_propagation(of)),
                });
                let (path, options) = deletion(path, options);
                (Method::DELETE, path, (JSON, options.to_string()), true)
            }
            Request::Evict { guard } => {
                let (path, options) = deletion(format!("{path}/eviction"), json!({"preconditions": guard}));
                let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": key, "deleteOptions": options});
                (Method::POST, path, (JSON, eviction.to_string()), false)
            }
        };
        let answer = self.submit(of, &resource, (method, &path), body).await?;
        Ok(Answer { text: answer.text.filter(|_| shows_object), ..answer })
    }

    pub(crate) async fn submit(
        &self,
        of: &Type,
        resource: &Resource,
        (method, path): (Method, &str),
        body: (&str, String),
    ) -> Result<Answer, ApiError> {
        match self.exchange(method, path, Some(body), None).await {
            Ok((head, text)) => {
                Ok(Answer { text: Some(text), unknown_fields: unknown_fields(&head.headers) })
            }
            Err(error) => Err(self.explain(of, resource, error).await),
        }
    }
}

/// The query of a write.
pub(crate) fn options(manager: &str, validation: &str, dry_run: &str) -> String {
    // The API server takes at most 128 characters.
    let manager = &manager[..manager.floor_char_boundary(128)];
    query([("fieldManager", manager), ("fieldValidation", validation), ("dryRun", dry_run)])
}

/// Left to itself, the API server follows an object's `orphan` finalizer, and otherwise deletes in the background.
/// Only the Pods of these two kinds would be orphaned.
fn default_propagation(of: &Type) -> Option<Propagation> {
    matches!((of.group(), of.kind.as_str()), ("batch", "Job") | ("", "ReplicationController"))
        .then_some(Propagation::Background)
}

/// JSON that means the same as YAML, which refuses some characters and takes others for line breaks.
fn as_yaml(body: &Value) -> String {
    let json = body.to_string();
    let mut yaml = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                let _cannot_fail = write!(yaml, "\\u{:04x}", u32::from(c));
            }
            _ => yaml.push(c),
        }
    }
    yaml
}

/// The paths in warnings of the form `299 - "unknown field \"spec.x\""`.
fn unknown_fields(headers: &HeaderMap) -> Vec<String> {
    let path = |warning: &[u8]| {
        let text: String = serde_json::from_slice(warning.strip_prefix(b"299 - ")?).ok()?;
        Some(text.strip_prefix("unknown field ")?.trim_matches('"').to_owned())
    };
    headers.get_all(WARNING).iter().filter_map(|warning| path(warning.as_bytes())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deletion_overrides_the_objects_own_finalizer_only_where_pods_would_be_orphaned() {
        let kinds = [("batch/v1", "Job"), ("apps/v1", "Deployment"), ("a.test/v1", "Job")];
        let sent = kinds.map(|(api_version, kind)| default_propagation(&Type::new(api_version, kind)));
        assert_eq!(sent, [Some(Propagation::Background), None, None]);
    }
}

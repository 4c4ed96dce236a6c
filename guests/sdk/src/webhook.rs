//! Admission and conversion webhooks. The host turns their verdicts into the reviews that the API server wants.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Key, Kind, Pass, http::Response, json::to_value, query::decode};

type Answer = Box<dyn Fn(&[u8]) -> Result<Value>>;
type Convert<From, To> = Box<dyn Fn(From) -> Result<To>>;

/// What a request does to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Operation {
    /// Creates it.
    Create,
    /// Updates or patches it.
    Update,
    /// Deletes it.
    Delete,
    /// Opens a stream to it, as `exec` does.
    Connect,
}

/// Who sent a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct User {
    /// `system:serviceaccount:NAMESPACE:NAME`, say.
    pub username: String,
    /// The groups that the user is in.
    pub groups: Vec<String>,
}

/// A request that the API server is about to carry out. It goes ahead unless the handler refuses it or fails.
#[derive(Debug)]
#[non_exhaustive]
pub struct Admission<T> {
    /// What it does.
    pub operation: Operation,
    /// The object as it is to be, or the one that is to be deleted. A mutating handler changes it in place.
    pub object: T,
    /// The object before an update.
    pub old: Option<T>,
    /// Who sent it.
    pub user: User,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    refusals: Vec<String>,
    warnings: Vec<String>,
}

impl<T> Admission<T> {
    /// Refuses the request, and tells its sender why. Reasons add up.
    pub fn refuse(&mut self, reason: impl Into<String>) {
        self.refusals.push(reason.into());
    }

    /// Shows the sender a warning.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }
}

#[derive(Deserialize)]
struct Review<T> {
    request: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionRequest {
    operation: Operation,
    namespace: Option<String>,
    name: Option<String>,
    object: Option<Value>,
    old_object: Option<Value>,
    #[serde(default)]
    user_info: User,
    dry_run: Option<bool>,
}

#[derive(Deserialize)]
struct ConversionRequest {
    #[serde(rename = "desiredAPIVersion")]
    desired: String,
    objects: Vec<Value>,
}

/// A handler and the requests that it is called for, for [`crate::Policy::webhook`].
#[must_use]
pub struct Webhook {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    /// Its entry in the manifest.
    pub(crate) entry: Value,
    answer: Answer,
}

impl Webhook {
    fn new(name: &'static str, role: &str, kind: Kind, answer: Answer) -> Self {
        Self { name, kind, entry: json!({"name": name, "type": role, "kind": kind.alias}), answer }
    }

    /// Calls `handler` before an object of `kind` is created or updated, once it has passed its schema.
    ///
    /// The handler may read the cache, but no Secrets. An error is a failure of the webhook, and not a refusal.
    pub fn validating<T: DeserializeOwned + 'static>(
        name: &'static str,
        kind: Kind<T>,
        handler: impl Fn(&Pass, &mut Admission<T>) -> Result<()> + 'static,
    ) -> Self {
        let answer = move |body: &[u8]| admit(kind, body, &handler, |_| Ok(Value::Null));
        Self::new(name, "validating", kind.cast(), Box::new(answer))
    }

    /// Like [`Self::validating`], but earlier, and `handler` may change the object. Fields that `T` lacks are kept.
    pub fn mutating<T: DeserializeOwned + Serialize + 'static>(
        name: &'static str,
        kind: Kind<T>,
        handler: impl Fn(&Pass, &mut Admission<T>) -> Result<()> + 'static,
    ) -> Self {
        let answer = move |body: &[u8]| admit(kind, body, &handler, |object| Ok(to_value(object)?));
        Self::new(name, "mutating", kind.cast(), Box::new(answer))
    }

    /// Converts between the version of `hub` and each of the `others`. The policy must ship the CRD.
    pub fn conversion<Hub: DeserializeOwned + Serialize + 'static>(
        name: &'static str,
        hub: Kind<Hub>,
        others: impl IntoIterator<Item = Version<Hub>>,
    ) -> Self {
        let versions: Vec<_> = others.into_iter().chain([Version::new(hub, Ok, Ok)]).collect();
        let names: Value = versions.iter().map(|version| version.api_version).collect();
        let answer = move |body: &[u8]| {
            let Review { request: ConversionRequest { desired, objects } } = serde_json::from_slice(body)?;
            let find = |name: &str| {
                versions
                    .iter()
                    .find(|it| it.api_version == name)
                    .with_context(|| format!("{name} is unknown"))
            };
            let converted = objects.into_iter().map(|object| {
                let from = find(object["apiVersion"].as_str().unwrap_or_default())?;
                (find(&desired)?.from_hub)((from.to_hub)(object)?)
            });
            Ok(json!({"objects": converted.collect::<Result<Vec<_>>>()?}))
        };
        Self::new(name, "conversion", hub.cast(), Box::new(answer)).with("versions", names)
    }

    /// See these requests, in place of creations and updates.
    pub fn operations(self, operations: impl IntoIterator<Item = Operation>) -> Self {
        self.with("operations", json!(Vec::from_iter(operations)))
    }

    /// See the requests for a subresource such as `status`, and not those for the object itself.
    pub fn subresource(self, name: &'static str) -> Self {
        self.with("subresource", name.into())
    }

    /// See only objects whose labels match, before or after the request.
    pub fn selector(self, selector: &'static str) -> Self {
        self.with("selector", selector.into())
    }

    /// Let requests through while the handler fails or the host is down. By default they are refused.
    pub fn ignore_failure(self) -> Self {
        self.with("ignoreFailure", true.into())
    }

    fn with(mut self, field: &str, value: Value) -> Self {
        self.entry[field] = value;
        self
    }

    /// Whether the host sends its reviews to this path.
    pub(crate) fn is_at(&self, path: &str) -> bool {
        path.strip_prefix('/') == Some(self.name)
    }

    pub(crate) fn answer(&self, review: &[u8]) -> Result<Response> {
        Response::json(200, &(self.answer)(review)?)
    }
}

/// One version of a kind, and the way to and from the version that all conversions go through.
pub struct Version<Hub> {
    api_version: &'static str,
    to_hub: Convert<Value, Hub>,
    from_hub: Convert<Hub, Value>,
}

impl<Hub: 'static> Version<Hub> {
    /// The types must have every field of their `spec`, since a field that a function drops is lost.
    pub fn new<T: DeserializeOwned + Serialize + 'static>(
        kind: Kind<T>,
        to_hub: fn(T) -> Result<Hub>,
        from_hub: fn(Hub) -> Result<T>,
    ) -> Self {
        Self {
            api_version: kind.api_version(),
            to_hub: Box::new(move |object| to_hub(decode(kind, &object.to_string())?)),
            from_hub: Box::new(move |hub| Ok(to_value(&from_hub(hub)?)?)),
        }
    }
}

fn admit<T: DeserializeOwned>(
    kind: Kind<T>,
    body: &[u8],
    handler: &impl Fn(&Pass, &mut Admission<T>) -> Result<()>,
    write: fn(&T) -> Result<Value>,
) -> Result<Value> {
    let Review::<AdmissionRequest> { request } = serde_json::from_slice(body)?;
    let read = |object: Value| decode(kind, &object.to_string());
    let (object, old) = match (request.object, request.old_object) {
        (Some(object), old) => match read(object) {
            Ok(object) => (object, old.map(read).transpose()?),
            // A mutating webhook sees objects that their schema has yet to refuse.
            Err(error) => return Ok(json!({"refusals": [error.to_string()]})),
        },
        (None, old) => (read(old.context("the request has no object")?)?, None),
    };
    let (before, key) =
        (write(&object)?, Key { namespace: request.namespace, name: request.name.unwrap_or_default() });
    let mut admission = Admission {
        operation: request.operation,
        object,
        old,
        user: request.user_info,
        dry_run: request.dry_run.unwrap_or_default(),
        refusals: Vec::new(),
        warnings: Vec::new(),
    };
    handler(&Pass::new(key, None), &mut admission)?;
    let Admission { object, refusals, warnings, .. } = admission;
    Ok(json!({"refusals": refusals, "warnings": warnings, "read": before, "object": write(&object)?}))
}

//! Declaring a policy: its controllers, the kinds that it uses, its settings and its CRDs.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Access, Can, Fields, Key, Kind, Pass, Webhook, http, query::decode, sys};

type Reconcile = Box<dyn Fn(&Pass, &str) -> Result<()>>;
type Configure = fn(Policy, Value) -> Result<Policy>;
type Handler = fn(&Pass, http::Incoming) -> Result<http::Response>;

/// One reconcile function and the objects that it is called for.
#[must_use]
pub struct Controller {
    name: &'static str,
    kind: Kind,
    selector: &'static str,
    annotation_selector: &'static str,
    fields: Option<Fields>,
    finalizers: Vec<&'static str>,
    reconcile: Reconcile,
    on_deleted: Option<fn(&Pass) -> Result<()>>,
}

impl Controller {
    /// Calls `reconcile` for each object of `kind`, whenever it or anything that its last pass read changes.
    ///
    /// An error discards the plan and retries with backoff. To write and still retry, use [`Pass::retry`].
    pub fn new<T: DeserializeOwned + 'static>(
        name: &'static str,
        kind: Kind<T>,
        reconcile: impl Fn(&Pass, T) -> Result<()> + 'static,
    ) -> Self {
        let reconcile = Box::new(move |pass: &Pass, text: &str| reconcile(pass, decode(kind, text)?));
        Self {
            name,
            kind: kind.cast(),
            selector: "",
            annotation_selector: "",
            fields: None,
            finalizers: Vec::new(),
            reconcile,
            on_deleted: None,
        }
    }

    /// Reconcile only objects with matching labels, and those that still have one of its finalizers.
    pub fn selector(self, selector: &'static str) -> Self {
        Self { selector, ..self }
    }

    /// Like [`Self::selector`], for annotations. An object must match both.
    pub fn annotation_selector(self, annotation_selector: &'static str) -> Self {
        Self { annotation_selector, ..self }
    }

    /// Gives it only these JSON pointers of its object, or the fields of a kind's type. Its own writes then bring
    /// another pass only if they change something that it read.
    pub fn fields(self, fields: impl Into<Fields>) -> Self {
        Self { fields: Some(fields.into()), ..self }
    }

    /// Declares a finalizer, as `domain/name`, for objects of its kind.
    pub fn finalizer(mut self, name: &'static str) -> Self {
        self.finalizers.push(name);
        self
    }

    /// Runs once an object is gone, if the host was running then. Cleanup that must happen needs a finalizer.
    pub fn on_deleted(self, on_deleted: fn(&Pass) -> Result<()>) -> Self {
        Self { on_deleted: Some(on_deleted), ..self }
    }
}

/// A whole module. Build it in a function, and hand that function to [`crate::export!`].
#[must_use]
pub struct Policy {
    name: &'static str,
    version: &'static str,
    controllers: Vec<Controller>,
    kinds: Vec<Access>,
    one_at_a_time: bool,
    settings: Option<fn() -> Value>,
    crds: Vec<&'static str>,
    made_crds: Vec<fn() -> Value>,
    handler: Option<Handler>,
    webhooks: Vec<Webhook>,
    /// Webhooks that `handler` answers, if there is one.
    pub(crate) served_webhooks: Vec<Webhook>,
    configure: Option<Configure>,
    refusals: Vec<String>,
}

impl Policy {
    /// A policy with no controllers yet. The name is a DNS label.
    pub fn new(name: &'static str, version: &'static str) -> Self {
        let (controllers, kinds, crds, refusals) = Default::default();
        Self {
            name,
            version,
            controllers,
            kinds,
            one_at_a_time: false,
            settings: None,
            crds,
            made_crds: Vec::new(),
            handler: None,
            webhooks: Vec::new(),
            served_webhooks: Vec::new(),
            configure: None,
            refusals,
        }
    }

    /// Adds a controller, and the right to read its kind.
    pub fn controller(mut self, controller: Controller) -> Self {
        let read = controller.kind.can([Can::Read]);
        self.controllers.push(controller);
        self.uses(read)
    }

    /// Declares what the policy does with a kind. Declarations add up; anything else is refused.
    pub fn uses(mut self, access: Access) -> Self {
        let id = |kind: Kind| (kind.alias, kind.api_version(), kind.name());
        match self.kinds.iter_mut().find(|known| id(known.kind) == id(access.kind)) {
            Some(known) => known.absorb(access),
            None => self.kinds.push(access),
        }
        self
    }

    /// Runs one pass at a time across all controllers, each seeing the writes of the one before.
    pub fn one_at_a_time(self) -> Self {
        Self { one_at_a_time: true, ..self }
    }

    /// Has the host check settings against `T`'s schema. With `#[serde(deny_unknown_fields)]` it catches typos.
    pub fn settings<T: JsonSchema>(self) -> Self {
        Self { settings: Some(|| schemars::schema_for!(T).into()), ..self }
    }

    /// Lets the settings decide the rest of the policy, such as its controllers and kinds. `configure` is given the
    /// policy so far and the checked settings, and an error refuses those. Export with `export!(policy, configurer)`.
    pub fn configure(self, configure: fn(Self, Value) -> Result<Self>) -> Self {
        Self { configure: Some(configure), ..self }
    }

    pub(crate) fn configured(mut self, settings: impl FnOnce() -> String) -> Result<Self, String> {
        let Some(configure) = self.configure.take() else { return Ok(self) };
        let settings = serde_json::from_str(&settings()).map_err(|error| error.to_string())?;
        configure(self, settings).map_err(|error| format!("{error:#}"))
    }

    /// Ships a CRD that is made from a kind's type, by [`Kind::crd`].
    pub fn defines(self, crd: crate::Crd) -> Self {
        self.uses(crd.access())
    }

    /// Ships the CRD that a function returns, such as one from kube's derive. No pass calls that.
    pub fn crd_with(mut self, make: fn() -> Value) -> Self {
        self.made_crds.push(make);
        self
    }

    /// Ships CRDs, as YAML or JSON, for `tenon crds` to print.
    pub fn crds(mut self, text: &'static str) -> Self {
        self.crds.push(text);
        self
    }

    /// Answers HTTP requests from the cache. Export the policy with `export!(policy, server)`.
    ///
    /// The handler cannot plan writes, call out or read Secrets. An error is logged and answered with 500,
    /// or with 503 if it is [`crate::ReadError::Unavailable`].
    pub fn serve(self, handler: fn(&Pass, http::Incoming) -> Result<http::Response>) -> Self {
        Self { handler: Some(handler), ..self }
    }

    /// Adds a webhook, which needs no right to its kind. Export the policy with `export!(policy, server)`.
    pub fn webhook(mut self, webhook: Webhook) -> Self {
        let named = webhook.kind.can([]);
        self.webhooks.push(webhook);
        self.uses(named)
    }

    /// Makes the module fail to load, for a mistake in its declaration that the manifest would not show.
    pub fn refuse(mut self, reason: impl Into<String>) -> Self {
        self.refusals.push(reason.into());
        self
    }

    pub(crate) fn describe(mut self) -> String {
        if self.handler.is_some() {
            self = std::mem::take(&mut self.served_webhooks).into_iter().fold(self, Self::webhook);
        }
        // `describe` has no error of its own; the host reports a panic's message.
        assert!(self.refusals.is_empty(), "{}", self.refusals.join("; "));
        let controllers = self.controllers.iter().map(|it| {
            let mut entry = json!({"name": it.name, "kind": it.kind.alias, "selector": it.selector, "finalizers": it.finalizers});
            if !it.annotation_selector.is_empty() {
                entry["annotationSelector"] = it.annotation_selector.into();
            }
            if let Some(fields) = &it.fields {
                entry["fields"] = fields.describe();
            }
            entry
        });
        let made = self.made_crds.iter().map(|make| make().to_string());
        let mut manifest = json!({
            "manifestVersion": 1,
            "name": self.name,
            "version": self.version,
            "controllers": controllers.collect::<Value>(),
            "kinds": self.kinds.iter().map(Access::describe).collect::<Value>(),
            "oneAtATime": self.one_at_a_time,
            "settings": self.settings.map(|schema| schema()),
            "crds": self.crds.iter().map(|text| (*text).to_owned()).chain(made).collect::<Value>(),
        });
        if !self.webhooks.is_empty() {
            manifest["webhooks"] = self.webhooks.into_iter().map(|webhook| webhook.entry).collect();
        }
        manifest.to_string()
    }

    pub(crate) fn reconcile(self, controller: &str, key: Key) -> Result<(), String> {
        let policy = self.configured(sys::context::settings)?;
        let run = || {
            let found = policy.controllers.iter().find(|known| known.name == controller);
            let controller = found.with_context(|| format!("there is no controller {controller}"))?;
            let pass = Pass::new(key, sys::context::object());
            match (pass.object_text(), controller.on_deleted) {
                (Some(text), _) => (controller.reconcile)(&pass, text),
                (None, Some(on_deleted)) => on_deleted(&pass),
                (None, None) => Ok(()),
            }
        };
        run().map_err(|error| format!("{error:#}"))
    }

    pub(crate) fn handle(self, request: http::Incoming) -> http::Response {
        let route = |policy: Self| match (
            policy.webhooks.iter().find(|it| it.is_at(&request.path)),
            policy.handler,
        ) {
            (Some(webhook), _) => webhook.answer(&request.body),
            (None, Some(handler)) => handler(&Pass::new("".into(), None), request),
            (None, None) => Ok(http::Response::text(404, "not found\n")),
        };
        self.configured(sys::context::settings).map_err(anyhow::Error::msg).and_then(route).unwrap_or_else(
            |error| {
                crate::telemetry::error(&format!("{error:#}"));
                match error.downcast_ref() {
                    Some(crate::ReadError::Unavailable(_)) => http::Response::text(503, "not in sync yet\n"),
                    _ => http::Response::text(500, "the policy failed; its log says why\n"),
                }
            },
        )
    }
}

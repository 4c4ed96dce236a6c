//! A loaded module, and its exports.

use std::{fmt, sync::Arc};

use futures::FutureExt;
use serde_json::Value;
use tenon_model::{
    Grant, GrantError, Guest, GuestCall, Key, Limits, Manifest, http,
    manifest::{Resources, SettingsError},
    pass::{Blind, Input, Pass},
};
use wasmtime::{
    Store,
    component::{Component, InstancePre, Linker},
};

use crate::{
    Error, Fault, MAX_MEMORY, SLOTS,
    call::{Call, Runtime},
    fault::one_line,
    imports::{
        State,
        bindings::{
            exports::tenon::policy::{configurer, reconciler, server},
            tenon::policy::types,
        },
    },
};

/// A policy, ready to be called. Clones share its code, and no call leaves state for the next.
#[derive(Clone)]
pub struct Module(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    runtime: Arc<Runtime>,
    exports: Exports,
    digest: String,
    manifest: Arc<Manifest>,
}

struct Exports {
    linked: InstancePre<State>,
    reconciler: reconciler::GuestIndices,
    server: Option<server::GuestIndices>,
    configurer: Option<configurer::GuestIndices>,
}

impl Module {
    /// Links a component and asks it for its manifest.
    pub(crate) async fn new(
        runtime: Arc<Runtime>,
        linker: &Linker<State>,
        component: &Component,
        digest: String,
    ) -> Result<Self, Error> {
        let exports = Exports::link(linker, component)?;
        let (_, described) = runtime.call(offline_pass(), Describe(&exports)).await;
        let parse = if exports.configurer.is_some() { Manifest::parse_unconfigured } else { Manifest::parse };
        let manifest = Arc::new(parse(&described.map_err(Error::Describe)??)?);
        exports.check(&manifest).map_err(|problem| Error::WrongWorld(problem.into()))?;
        Ok(Self(Arc::new(Loaded { runtime, exports, digest, manifest })))
    }

    /// `sha256:` and the hash of the bytes that it was loaded from.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// What its `describe` export returned. Settings may add to that, so a policy runs by [`Self::grant`].
    pub fn manifest(&self) -> &Arc<Manifest> {
        &self.0.manifest
    }

    /// Whether it exports `configurer`.
    pub fn follows_settings(&self) -> bool {
        self.0.exports.configurer.is_some()
    }

    /// Its manifest for these settings, which are checked. Resources may still lack their kinds.
    pub async fn configure(&self, settings: &Value) -> Result<Arc<Manifest>, SettingsError> {
        let Loaded { runtime, exports, manifest: described, .. } = &*self.0;
        described.check_settings(settings)?;
        let Some(configurer) = &exports.configurer else { return Ok(described.clone()) };
        let (_, called) =
            runtime.call(offline_pass(), Configure(exports, configurer, settings.to_string())).await;
        let text = called
            .map_err(|fault| SettingsError::new(format!("the policy {fault}")))?
            .map_err(SettingsError::new)?;
        let manifest = Manifest::parse(&text).map_err(SettingsError::new)?;
        exports.check(&manifest).map_err(SettingsError::new)?;
        if manifest.name != described.name {
            return Err(SettingsError::new(format!("they would rename the module {}", described.name)));
        }
        Ok(manifest.into())
    }

    /// What it may do as `policy` with these settings. The kinds of its resources are looked up in `places`.
    pub async fn grant(
        &self,
        policy: &str,
        settings: &Value,
        places: &[&dyn Resources],
    ) -> Result<Grant, GrantError> {
        let mut manifest = self.configure(settings).await?;
        if !manifest.is_resolved() {
            Arc::make_mut(&mut manifest).resolve(places).await?;
        }
        Grant::new(policy, manifest, settings)
    }

    /// Whether it exports `server`.
    pub fn serves(&self) -> bool {
        self.0.exports.server.is_some()
    }

    /// Reconciles one object. The pass comes back however the call ends, with its reads and its log.
    pub async fn reconcile(&self, pass: Pass, controller: &str, key: &Key) -> (Pass, Result<(), Fault>) {
        let (pass, result) = self.0.runtime.call(pass, Reconcile(&self.0.exports, controller, key)).await;
        (pass, result.and_then(|returned| returned.map_err(|message| Fault::returned(&message))))
    }

    /// Answers one HTTP request. The pass comes back however the call ends.
    pub async fn handle(&self, pass: Pass, request: http::Incoming) -> (Pass, Result<http::Response, Fault>) {
        self.0.runtime.call(pass, Handle(&self.0.exports, request)).await
    }
}

impl Guest for Module {
    fn reconcile<'a>(&'a self, pass: Pass, controller: &'a str, key: &'a Key) -> GuestCall<'a, ()> {
        Box::pin(self.reconcile(pass, controller, key).map(|(pass, ran)| (pass, ran.map_err(Into::into))))
    }

    fn handle(&self, pass: Pass, request: http::Incoming) -> GuestCall<'_, http::Response> {
        Box::pin(self.handle(pass, request).map(|(pass, ran)| (pass, ran.map_err(Into::into))))
    }

    fn serves(&self) -> bool {
        self.serves()
    }

    fn digest(&self) -> &str {
        self.digest()
    }

    /// No policy can take the whole pool.
    fn max_concurrency(&self) -> usize {
        SLOTS / 2
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("name", &self.manifest().name).field("digest", &self.digest()).finish()
    }
}

fn wrong_world(error: wasmtime::Error) -> Error {
    Error::WrongWorld(one_line(error))
}

impl Exports {
    fn check(&self, manifest: &Manifest) -> Result<(), &'static str> {
        if manifest.webhooks.is_empty() || self.server.is_some() {
            return Ok(());
        }
        Err("it has webhooks and no server export; in Rust, write export!(policy, server)")
    }

    fn link(linker: &Linker<State>, component: &Component) -> Result<Self, Error> {
        let linked = linker.instantiate_pre(component).map_err(wrong_world)?;
        let reconciler = reconciler::GuestIndices::new(&linked).map_err(wrong_world)?;
        let ty = component.component_type();
        let has = |start| ty.exports(component.engine()).any(|(name, _)| name.starts_with(start));
        let server = has("tenon:policy/server@").then(|| server::GuestIndices::new(&linked));
        let configurer = has("tenon:policy/configurer@").then(|| configurer::GuestIndices::new(&linked));
        let server = server.transpose().map_err(wrong_world)?;
        let configurer = configurer.transpose().map_err(wrong_world)?;
        Ok(Self { linked, reconciler, server, configurer })
    }
}

/// Also checks the exports' types, which takes an instance.
struct Describe<'a>(&'a Exports);

impl Call for Describe<'_> {
    type Output = Result<String, Error>;

    async fn run(self, store: &mut Store<State>) -> wasmtime::Result<Self::Output> {
        let instance = self.0.linked.instantiate_async(&mut *store).await?;
        let server = self.0.server.as_ref().map(|server| server.load(&mut *store, &instance)).transpose();
        match server.and_then(|_| self.0.reconciler.load(&mut *store, &instance)) {
            Ok(guest) => guest.call_describe(store).await.map(Ok),
            Err(error) => Ok(Err(wrong_world(error))),
        }
    }
}

struct Configure<'a>(&'a Exports, &'a configurer::GuestIndices, String);

impl Call for Configure<'_> {
    type Output = Result<String, String>;

    async fn run(self, store: &mut Store<State>) -> wasmtime::Result<Self::Output> {
        let Self(exports, configurer, settings) = self;
        let instance = exports.linked.instantiate_async(&mut *store).await?;
        configurer.load(&mut *store, &instance)?.call_configure(store, &settings).await
    }
}

struct Reconcile<'a>(&'a Exports, &'a str, &'a Key);

impl Call for Reconcile<'_> {
    type Output = Result<(), String>;

    async fn run(self, store: &mut Store<State>) -> wasmtime::Result<Self::Output> {
        let Self(exports, controller, Key { namespace, name }) = self;
        let key = types::Key { namespace: namespace.as_deref().map(Into::into), name: name.to_string() };
        let instance = exports.linked.instantiate_async(&mut *store).await?;
        exports.reconciler.load(&mut *store, &instance)?.call_reconcile(store, controller, &key).await
    }
}

struct Handle<'a>(&'a Exports, http::Incoming);

impl Call for Handle<'_> {
    type Output = http::Response;

    async fn run(self, store: &mut Store<State>) -> wasmtime::Result<Self::Output> {
        let Self(exports, http::Incoming { method, path, headers, body, peer }) = self;
        let server = exports.server.as_ref().ok_or_else(|| Fault::returned("serves no HTTP requests"))?;
        let instance = exports.linked.instantiate_async(&mut *store).await?;
        let guest = server.load(&mut *store, &instance)?;
        let response = guest.call_handle(store, &method, &path, &headers, &body, &peer).await?;
        Ok(http::Response { status: response.status, headers: response.headers, body: response.body })
    }
}

/// A pass that is granted nothing, for `describe` and `configure`. Its clock and seed are fixed, so that a digest always
/// has the same manifest.
fn offline_pass() -> Pass {
    let manifest = Arc::new(Manifest {
        manifest_version: 1,
        name: String::new(),
        version: String::new(),
        controllers: Vec::new(),
        kinds: Vec::new(),
        webhooks: Vec::new(),
        one_at_a_time: false,
        memory: None,
        settings: None,
        crds: Vec::new(),
    });
    let grant = Grant {
        policy: String::new(),
        manifest,
        settings: "{}".into(),
        namespaces: Vec::new(),
        clusters: Vec::new(),
    };
    // The policy's own limits are not known yet, and may well be above the default.
    let defaults = Limits::default();
    let limits = Limits { memory: MAX_MEMORY / 4, wall: defaults.cpu * 15, ..defaults };
    Pass::new(
        Arc::new(grant),
        limits,
        Input::default(),
        Arc::new(Blind("describe has no access to the cluster")),
    )
}

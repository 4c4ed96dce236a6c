//! Fetching, compiling and preparing one policy's revisions.

use std::sync::Arc;

use futures::FutureExt;
use serde_json::{Value, json};
use tenon_api::{self as api, Definition, ModuleSource, Problem, Reason, revision_name};
use tenon_cluster::Connection;
use tenon_egress::{Gateway, Rules};
use tenon_engine::{Cluster, Observer, Revision, Spec};
use tenon_model::{Grant, Limits, Object};
use tenon_sandbox::Module;
use tokio::sync::{Notify, watch};

use super::{
    access::review, modules::Modules, request::LoadRequest, revision::LoadedRevision, sources::Fetched,
};
use crate::{
    fence::{Fence, Fenced},
    host::Host,
};

/// What one policy's revisions are made with.
#[derive(Clone)]
pub(crate) struct LoadContext {
    pub(crate) host: Arc<Host>,
    pub(crate) policy: String,
    pub(crate) fence: Fence,
    pub(super) modules: Arc<Modules>,
    observers: Vec<Arc<dyn Observer>>,
    /// Told of each success and failure.
    pub(crate) progress: Arc<Notify>,
    /// What people can edit of the policy. A change ends the wait for the next try.
    pub(super) edits: watch::Sender<Value>,
}

impl LoadContext {
    pub(crate) fn new(host: Arc<Host>, policy: &Object, observers: Vec<Arc<dyn Observer>>) -> Self {
        let (policy, fence) = (policy.key().name.to_string(), Fence::default());
        let modules = Arc::new(Modules::new(host.clone(), policy.clone(), fence.clone()));
        let (progress, edits) = Default::default();
        Self { host, policy, fence, modules, observers, progress, edits }
    }

    /// Takes note of the policy's latest version, in which only status may have changed.
    pub(crate) fn observe(&self, policy: &Object) {
        let marks = ["/metadata/labels", "/metadata/annotations"].map(|at| policy.field::<Value>(at));
        let editable = json!([policy.generation(), marks]);
        if *self.edits.borrow() != editable {
            self.modules.pulls.end_pause();
            self.edits.send_replace(editable);
        }
    }

    /// The compiled module, and the record that status would have of it. A new module has been copied by then.
    pub(super) async fn module(&self, request: &LoadRequest) -> Result<(Module, api::Revision), Problem> {
        let is_gone =
            |problem: &Problem| matches!(problem.reason, Reason::ModuleNotFound | Reason::ModuleUnreachable);
        let (fetched, module, record) = match request {
            LoadRequest::Spec(definition, generation) => self.resolve(definition, *generation).await?,
            LoadRequest::SpecOrRecorded(definition, record) => {
                match self.resolve(definition, record.generation).await {
                    Err(problem) if is_gone(&problem) => self.recall(record).await?,
                    resolved => resolved?,
                }
            }
            LoadRequest::Recorded(record) => self.recall(record).await?,
            LoadRequest::RecordedOrFile(record) => {
                let (_, module, record) = match self.recall(record).await {
                    Err(_) if record.definition.module.file.is_some() => {
                        self.resolve(&record.definition, record.generation).await?
                    }
                    recalled => recalled?,
                };
                return Ok((module, record));
            }
        };
        self.modules.keep(&record.definition.module, &record.digest, fetched).await?;
        Ok((module, record))
    }

    /// Whatever the definition's source holds now.
    async fn resolve(
        &self,
        definition: &Definition,
        generation: i64,
    ) -> Result<(Fetched, Module, api::Revision), Problem> {
        let (fetched, source) = self.modules.fetch(&definition.module).await?;
        let module = self.compile(&fetched, &source).await?;
        let record = api::Revision {
            revision: revision_name(module.digest(), &definition.settings.clone().into()),
            digest: module.digest().into(),
            version: module.manifest().version.clone(),
            generation,
            definition: Definition { module: source, ..definition.clone() },
        };
        Ok((fetched, module, record))
    }

    /// The very module that a record names.
    async fn recall(&self, record: &api::Revision) -> Result<(Fetched, Module, api::Revision), Problem> {
        let fetched = self.modules.find(&record.definition.module, &record.digest).await?;
        let module = self.compile(&fetched, &record.definition.module).await?;
        Ok((fetched, module, record.clone()))
    }

    async fn compile(&self, fetched: &Fetched, source: &ModuleSource) -> Result<Module, Problem> {
        self.host.config.sandbox.load(fetched.bytes.clone()).await.map_err(|error| {
            if let Some(pinned) = source.oci.as_ref().filter(|_| error.is_final()) {
                self.modules.pulls.reject(&pinned.reference, &error);
            }
            Problem::new(Reason::ModuleInvalid, error)
        })
    }

    /// What the module may see and do under a record, and the bounds on each call.
    pub(super) async fn grant(
        &self,
        module: &Module,
        record: &api::Revision,
    ) -> Result<(Grant, Limits), Problem> {
        let (host, definition) = (&self.host, &record.definition);
        let grant = definition.grant(&self.policy, module, &[&host.connection]).await?;
        let limits = definition.limits.per_pass(Limits::of(&grant.manifest))?;
        Ok((grant, limits))
    }

    /// Reviews the account's access, and syncs the watches.
    pub(super) async fn prepare(
        &self,
        request: &LoadRequest,
        module: &Module,
        record: &api::Revision,
        (grant, limits): (Grant, Limits),
    ) -> Result<LoadedRevision, Problem> {
        let (host, definition) = (&self.host, &record.definition);
        let rules = Rules { allow: definition.egress_rules()?, ..host.config.egress.clone() };
        let access = review(host, definition, &grant).await?;

        let fenced = |connection: &Connection| -> Arc<dyn Cluster> {
            Arc::new(Fenced(self.fence.clone(), Arc::new(connection.clone())))
        };
        let cluster = fenced(&access.clusters.own);
        let spec = Spec {
            limits,
            concurrency: definition.limits.passes_at_once(),
            deletes_per_minute: Some(definition.limits.deletes()),
            members: access
                .clusters
                .members
                .iter()
                .map(|(name, member)| (name.clone(), fenced(member)))
                .collect(),
            egress: Some(Arc::new(Fenced(
                self.fence.clone(),
                Arc::new(Gateway::new(rules, cluster.clone())),
            ))),
            unshared: access.unshared.clone(),
            observers: self.observers.clone(),
            ..Spec::new(module.clone(), grant, cluster)
        };
        let revision = Revision::try_prepare(&host.config.cache, spec).boxed().await;
        let revision = revision.map_err(|reason| Problem::new(Reason::Waiting, reason))?;
        Ok(LoadedRevision::new(request.clone(), record.clone(), revision, access))
    }
}

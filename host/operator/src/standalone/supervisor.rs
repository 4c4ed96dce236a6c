//! Keeping one policy in step with its module's file.

use std::{
    path::{Path, PathBuf},
    pin::Pin,
    sync::Arc,
    time::Duration,
};

use futures::future::OptionFuture;
use serde_json::Value;
use tenon_api::{Claim, Clusters, FinalizedObject};
use tenon_engine::{Cache, Converter, Egress, Policy, Revision, Revisions, Spec};
use tenon_model::{Grant, GrantError, write::ApiError};
use tenon_sandbox::{Module, Sandbox};
use tenon_serve::{Answerers, Server};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tracing::{error, info, warn};

use super::{file::ModuleFile, monitor::Monitor, webhooks::LocalWebhooks};

/// How often a swap that waits for finalizers to go looks for them.
const RETRY: Duration = Duration::from_secs(5);

/// What the policies of one process share.
pub struct Context {
    /// Where modules run.
    pub sandbox: Sandbox,
    /// Where their watches are kept.
    pub cache: Arc<Cache>,
    /// Where they read and write.
    pub clusters: Clusters,
    /// Makes their HTTP calls.
    pub egress: Arc<dyn Egress>,
    /// Is told how they are doing.
    pub monitor: Monitor,
    /// The namespaces that they work in. Empty for all.
    pub namespaces: Vec<String>,
    /// Whether they only log what they would write.
    pub dry_run: bool,
    /// How many deletions and evictions each may make in any minute.
    pub deletes_per_minute: u32,
}

/// Runs one module as a policy named as in its manifest.
pub struct Supervisor {
    context: Arc<Context>,
    file: Option<ModuleFile>,
    settings: Value,
    first: Spec,
    must_serve: bool,
    webhooks: Option<LocalWebhooks>,
    registered: Option<watch::Receiver<Vec<Converter>>>,
    answerers: watch::Sender<Answerers>,
}

/// Why a changed file does not replace the running module.
#[derive(Debug, thiserror::Error)]
enum SwapError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, std::io::Error),
    #[error("{}: {}", .0.display(), .1)]
    Load(PathBuf, tenon_sandbox::Error),
    #[error("{} now holds the module {name}; restart to run that", .path.display())]
    OtherModule { path: PathBuf, name: String },
    #[error("the new module has no server export, which --serve needs")]
    NoServer,
    #[error(transparent)]
    Grant(#[from] GrantError),
    #[error("the new module would strand {0}")]
    Strands(Box<FinalizedObject>),
    #[error("cannot look for finalizers in use: {0}")]
    Unchecked(Box<ApiError>),
}

type Attempt<'a> = Pin<Box<dyn Future<Output = Result<Option<Revision>, SwapError>> + 'a>>;

impl Context {
    async fn load(&self, path: &Path) -> Result<Module, SwapError> {
        let bytes = std::fs::File::open(path).and_then(tenon_api::packed::read_bounded);
        let bytes = bytes.map_err(|error| SwapError::Read(path.into(), error))?;
        self.sandbox.load(bytes).await.map_err(|error| SwapError::Load(path.into(), error))
    }

    /// Waits for the CRDs of the resources that the module names, as it would for those of its kinds.
    async fn grant(&self, module: &Module, settings: &Value) -> Result<Grant, GrantError> {
        let (policy, mut logged) = (&module.manifest().name, String::new());
        loop {
            let reason = match module.grant(policy, settings, &[&self.clusters.own]).await {
                Err(GrantError::Resource(unresolved)) => unresolved.to_string(),
                decided => return decided?.in_namespaces(&self.namespaces),
            };
            if reason != logged {
                self.monitor.waiting(policy, &reason);
                warn!(policy, reason, "waiting");
                logged = reason;
            }
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
    }

    async fn spec(&self, module: Module, settings: &Value) -> Result<Spec, GrantError> {
        let mut grant = self.grant(&module, settings).await?;
        let Clusters { own, members } = &self.clusters;
        grant.clusters = members.iter().map(|(name, _)| name.clone()).collect();
        grant.clusters.sort();
        let observers = self.monitor.observers(&grant.policy);
        Ok(Spec {
            dry_run: self.dry_run,
            deletes_per_minute: Some(self.deletes_per_minute),
            members: members.iter().map(|(name, it)| (name.clone(), Arc::new(it.clone()) as _)).collect(),
            egress: Some(self.egress.clone()),
            observers,
            ..Spec::new(module, grant, Arc::new(own.clone()))
        })
    }

    /// Whether `running` may add a finalizer that `next` would never remove. A dry run adds none.
    fn drops_finalizers(&self, running: &Grant, next: &Grant) -> bool {
        // Both work in the same namespaces, so the scope of a kind makes no difference.
        let [claims, kept] = [running, next].map(|it| Claim::all(it, &vec![true; it.manifest.kinds.len()]));
        !self.dry_run && claims.iter().any(|claim| !claim.is_within(&kept))
    }

    /// Fails if an object holds such a finalizer.
    async fn check_stranded(&self, running: &Grant, next: &Grant) -> Result<(), SwapError> {
        let find = async {
            let (claims, kept) = (self.clusters.claims(running).await?, self.clusters.claims(next).await?);
            self.clusters.finalized_objects(&claims, &kept, 1).await
        };
        let mut found = find.await.map_err(|error| SwapError::Unchecked(error.into()))?;
        found.pop().map_or(Ok(()), |object| Err(SwapError::Strands(object.into())))
    }

    async fn until_none_stranded(&self, running: &Grant, next: &Grant) {
        let mut logged = String::new();
        while self.drops_finalizers(running, next)
            && let Err(error) = self.check_stranded(running, next).await
        {
            if logged != error.to_string() {
                logged = error.to_string();
                error!(policy = next.policy, error = logged, "keeping the last good module");
            }
            tokio::time::sleep(RETRY).await;
        }
    }
}

impl Supervisor {
    /// A module without a `file`, such as one from a registry, is never swapped.
    pub async fn new(
        context: Arc<Context>,
        file: Option<ModuleFile>,
        module: Module,
        settings: Value,
    ) -> Result<Self, GrantError> {
        Ok(Self {
            first: context.spec(module, &settings).await?,
            context,
            file,
            settings,
            must_serve: false,
            webhooks: None,
            registered: None,
            answerers: watch::Sender::default(),
        })
    }

    /// Also serves the module's webhooks on this port, and registers them.
    pub fn with_webhooks(self, webhooks: Option<LocalWebhooks>) -> Self {
        Self { registered: webhooks.as_ref().map(|it| it.registered.subscribe()), webhooks, ..self }
    }

    /// Runs the policy and answers on `server` until `stop`, and then waits for the passes in flight.
    pub async fn run(mut self, server: Option<Server>, stop: &CancellationToken) {
        self.must_serve = server.is_some();
        let (webhooks, Spec { grant, .. }) = (self.webhooks.take(), &self.first);
        if webhooks.is_none() && server.is_none() && !grant.manifest.webhooks.is_empty() {
            info!(policy = grant.policy, "its webhooks are not served without --webhooks or --serve");
        }
        // The last passes' writes may need the webhooks.
        let (current, stopped) = (self.answerers.subscribe(), CancellationToken::new());
        let serving = OptionFuture::from(server.map(|server| server.run(current.clone(), stopped.clone())));
        let webhooks = webhooks.map(|it| it.run(&self.context.clusters.own, grant, current, &stopped));
        let path = self.file.as_ref().map(|file| file.path.clone());
        let explaining = self.context.explain(&grant.policy, path).await;
        tokio::join!(serving, OptionFuture::from(webhooks), stop.run_until_cancelled(explaining), async {
            self.follow(stop).await;
            stopped.cancel();
        });
    }

    async fn follow(&self, stop: &CancellationToken) {
        let policy = self.first.grant.policy.as_str();
        let mut running: Option<Policy> = None;
        // The first module goes on waiting for its kinds even if a broken file replaces it meanwhile.
        let mut first: Option<Attempt<'_>> =
            Some(Box::pin(async { Ok(Some(self.prepare(self.first.clone()).await)) }));
        let mut reload: Option<Attempt<'_>> = None;
        let mut file = self.file.clone();
        loop {
            let result = tokio::select! {
                () = stop.cancelled() => break,
                Some(changed) = OptionFuture::from(file.as_ref().map(ModuleFile::changed)) => {
                    let path = file.insert(changed).path.clone();
                    reload = Some(Box::pin(self.reload(path, running.as_ref().map(Policy::revision))));
                    continue;
                }
                Some(result) = OptionFuture::from(first.as_mut()) => result,
                Some(result) = OptionFuture::from(reload.as_mut()) => {
                    reload = None;
                    result
                }
            };
            let mut is_stopped = false;
            if let (Ok(Some(next)), Some(running), Some(file)) = (&result, &mut running, &file)
                && self.context.drops_finalizers(&running.revision().spec().grant, &next.spec().grant)
            {
                match stop.run_until_cancelled(self.stop_and_check(running, next)).await {
                    None => break,
                    Some(Ok(())) => is_stopped = true,
                    Some(Err(error)) => {
                        error!(policy, error = error.to_string(), "keeping the last good module");
                        self.restart(running, running.revision());
                        reload = Some(Box::pin(self.reload(file.path.clone(), Some(running.revision()))));
                        continue;
                    }
                }
            }
            match result {
                Ok(Some(revision)) => {
                    first = None;
                    let Spec { module, grant, .. } = revision.spec();
                    let message = if running.is_some() { "policy swapped" } else { "policy running" };
                    info!(policy, version = grant.manifest.version, digest = module.digest(), "{message}");
                    match &mut running {
                        Some(running) if is_stopped => self.restart(running, revision.into()),
                        Some(running) => running.swap(revision.into()),
                        None => running = Some(Policy::start(self.context.cache.clone(), revision.into())),
                    }
                    running.iter().for_each(|running| self.context.monitor.running(policy, running));
                    let revision = running.as_ref().map(Policy::revision);
                    let converters = revision.iter().map(|it| Converter::of(it.spec())).collect();
                    self.answerers.send_replace(Answerers { revision, converters });
                }
                Ok(None) => info!(policy, "the file holds the running module"),
                Err(error) => error!(policy, error = error.to_string(), "keeping the last good module"),
            }
        }
        self.context.monitor.stopping(policy);
        if let Some(running) = &mut running {
            running.stop().await;
        }
    }

    /// A last pass may add a finalizer, so only a check with no pass in flight is final.
    async fn stop_and_check(&self, running: &mut Policy, next: &Revision) -> Result<(), SwapError> {
        info!(policy = self.first.grant.policy, "stopping for a swap that drops a finalizer");
        running.stop().await;
        self.context.check_stranded(&running.revision().spec().grant, &next.spec().grant).await
    }

    fn restart(&self, stopped: &mut Policy, active: Arc<Revision>) {
        *stopped = Policy::start(self.context.cache.clone(), Revisions { active, trial: None });
        self.context.monitor.restarted(&self.first.grant.policy, stopped);
    }

    /// Prepares what the file now holds. `None` if that is the `current` module.
    async fn reload(
        &self,
        path: PathBuf,
        current: Option<Arc<Revision>>,
    ) -> Result<Option<Revision>, SwapError> {
        let module = self.context.load(&path).await?;
        let name = module.manifest().name.clone();
        if name != self.first.grant.policy {
            return Err(SwapError::OtherModule { path, name });
        }
        if self.must_serve && !module.serves() {
            return Err(SwapError::NoServer);
        }
        if current.as_ref().is_some_and(|current| current.spec().module.digest() == module.digest()) {
            return Ok(None);
        }
        let next = self.prepare(self.context.spec(module, &self.settings).await?).await;
        // The first module may start to run at any time.
        let running = current.as_deref().map_or(&self.first, Revision::spec);
        self.context.until_none_stranded(&running.grant, &next.spec().grant).await;
        Ok(Some(next))
    }

    async fn prepare(&self, spec: Spec) -> Revision {
        let policy = &self.first.grant.policy;
        let waiting = |reason: &str| {
            self.context.monitor.waiting(policy, reason);
            warn!(policy, reason, "waiting");
        };
        // Its watches may need its conversions in order to sync.
        self.answerers.send_modify(|Answerers { revision, converters }| {
            converters.truncate(revision.iter().len());
            converters.push(Converter::of(&spec));
        });
        // Until its CRDs use them, the API server converts by dropping fields, and passes would act on the rest.
        if let Some(mut registered) = self.registered.clone() {
            let has_it = |all: &Vec<Converter>| all.iter().any(|it| Arc::ptr_eq(it.grant(), &spec.grant));
            let _only_fails_when_stopping = registered.wait_for(has_it).await.map(drop);
        }
        Revision::prepare(&self.context.cache, spec, waiting).await
    }
}

//! The revision that status names as active, which every replica keeps loaded and serving.

use tenon_api::{Problem, Reason, Status};
use tracing::warn;

use super::{converters::Converters, listener::Listener};
use crate::load::{LoadContext, LoadRequest, LoadedRevision, Loader};

pub(super) struct ActiveRevision {
    context: LoadContext,
    /// The last good revision. Status may have moved on from it.
    loaded: Option<LoadedRevision>,
    loader: Loader,
    pub(super) listener: Listener,
    pub(super) converters: Converters,
    /// Why it does not run or serve in this turn, though it may be loaded.
    pub(super) obstacle: Option<Problem>,
    /// What a standby has last logged about that, or about loading it.
    logged: Option<Problem>,
}

impl ActiveRevision {
    pub(super) fn new(context: LoadContext) -> Self {
        let (loaded, loader, listener, converters, obstacle, logged) = Default::default();
        Self { context, loaded, loader, listener, converters, obstacle, logged }
    }

    /// The loaded revision, if it is the one that status names.
    pub(super) fn recorded(&self, status: &Status) -> Option<&LoadedRevision> {
        self.loaded.as_ref().filter(|loaded| Some(&loaded.record) == status.active.as_ref())
    }

    pub(super) fn is_loading(&self) -> bool {
        self.loader.is_loading()
    }

    /// Whether it cannot be loaded, and not just because the API server is in trouble.
    pub(super) fn is_lost(&self) -> bool {
        self.loader
            .problem()
            .is_some_and(|problem| !matches!(problem.reason, Reason::ApiError | Reason::Waiting))
    }

    /// Why it cannot be loaded, run or served.
    pub(super) fn problem(&self, status: &Status) -> Option<Problem> {
        let unsynced = || Some(Problem::new(Reason::Waiting, self.recorded(status)?.revision.obstacle()?));
        self.loader.problem().or(self.obstacle.clone()).or_else(unsynced)
    }

    /// Reviews its access if that is due. Returns whether it was unloaded, in which case its passes must stop.
    pub(super) async fn unload_if_access_changed(&mut self) -> bool {
        let Some(loaded) = &mut self.loaded else { return false };
        if loaded.is_still_allowed(&self.context.host).await {
            return false;
        }
        warn!(policy = self.context.policy, "its access has changed");
        self.listener.answer_with(None);
        self.loaded = None;
        true
    }

    /// Loads what status names, unless that is loaded already. Returns it for installing once it is ready.
    pub(super) fn poll(&mut self, status: &Status, is_leader: bool) -> Option<LoadedRevision> {
        let record = status.active.as_ref().filter(|_| self.recorded(status).is_none());
        let kind = if is_leader { LoadRequest::Recorded } else { LoadRequest::RecordedOrFile };
        let request = record.map(|record| kind(record.clone().into()));
        // What a standby has taken from its own file stands in for the recorded revision.
        let is_met = |request: &LoadRequest| {
            !is_leader && self.loaded.as_ref().is_some_and(|it| it.request == *request)
        };
        self.loader.poll(&self.context, request.filter(|request| !is_met(request)))
    }

    pub(super) fn install(&mut self, loaded: LoadedRevision) {
        self.listener.answer_with(Some(&loaded.revision));
        self.converters.active = Some(loaded.converter.clone());
        self.listener.convert_with(self.converters.all());
        self.loaded = Some(loaded);
    }

    /// Keeps its port open. Until a revision is loaded, that answers conversions, and all else with 503.
    pub(super) async fn listen(&mut self, status: &Status, is_leader: bool) {
        let LoadContext { host, policy, .. } = &self.context;
        self.converters.poll(&self.context, status, &self.loader);
        self.listener.convert_with(self.converters.all());
        let active = self.loaded.as_ref().map(|it| &it.record).or(status.active.as_ref());
        let serve = active.into_iter().chain(&status.converter).find_map(|it| it.definition.serve.as_ref());
        self.obstacle = None;
        // A first revision's port is opened just before status names it.
        if active.is_some() || serve.is_some() {
            self.obstacle = self.listener.listen(host, policy, serve).await.err();
        }
        // Status has only the leader's problems.
        let problem = self.loader.problem().or(self.obstacle.clone()).filter(|_| !is_leader);
        if let Some(Problem { reason, message }) = problem.as_ref().filter(|_| problem != self.logged) {
            warn!(policy, reason = reason.to_string(), detail = message, "standby not ready");
        }
        self.logged = problem;
    }
}

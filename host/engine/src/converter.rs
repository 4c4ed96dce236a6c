//! Answering conversions, which need no watches. A watch of a converted kind could not sync without them.

use std::{collections::BTreeSet, sync::Arc};

use tenon_model::{
    Grant, Guest, Limits, PassError,
    http::{Incoming, Response},
    pass::{Blind, Pass},
    webhook,
};

use crate::{
    Spec,
    decision::{answer, fresh_input},
};

/// A module and its grant, with no access to the cluster.
#[derive(Clone)]
pub struct Converter {
    module: Arc<dyn Guest>,
    grant: Arc<Grant>,
    limits: Limits,
    /// Each path with each `apiVersion` that is converted there.
    known: Arc<BTreeSet<(String, String)>>,
}

impl Converter {
    /// A module with no conversion webhooks gives one that converts nothing.
    pub fn new(module: Arc<dyn Guest>, grant: Arc<Grant>, limits: Limits) -> Self {
        Self { known: webhook::conversions(&grant.manifest).into(), module, grant, limits }
    }

    /// That of a revision, whether or not it has been prepared.
    pub fn of(spec: &Spec) -> Self {
        Self::new(spec.module.clone(), spec.grant.clone(), spec.limits.clone())
    }

    /// What it runs under.
    pub fn grant(&self) -> &Arc<Grant> {
        &self.grant
    }

    /// Whether it converts anything that none of the `others` does.
    pub fn adds_to<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> bool {
        let others: Vec<_> = others.into_iter().collect();
        self.known.iter().any(|conversion| !others.iter().any(|other| other.known.contains(conversion)))
    }

    /// The first of `all` that knows the versions in a request. `None` if that is for no conversion.
    pub fn choose<'a>(all: &'a [Self], request: &Incoming) -> Option<&'a Self> {
        let path = request.path.split('?').next().unwrap_or_default();
        let serving: Vec<_> = all.iter().filter(|it| it.known.iter().any(|(at, _)| at == path)).collect();
        let versions = if serving.len() > 1 { webhook::versions_in(request) } else { BTreeSet::new() };
        let knows =
            |it: &&&Self| versions.iter().all(|version| it.known.contains(&(path.into(), version.clone())));
        serving.iter().find(knows).or(serving.first()).copied()
    }

    /// Answers a request that it was chosen for.
    pub async fn handle(&self, request: Incoming) -> Result<Response, PassError> {
        let pass =
            Pass::new(self.grant.clone(), self.limits.clone(), fresh_input()?, Arc::new(Blind::CONVERSION));
        answer(&*self.module, pass, request).await
    }
}

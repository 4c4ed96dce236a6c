//! The diff of one policy.

use std::{collections::HashMap, ops::ControlFlow, sync::Arc};

use serde_json::json;
use tenon_api::{Claim, Clusters, Definition, revision_name};
use tenon_engine::{Cache, Cluster, Forecast, Premises, Progress, Revision, Scope};
use tenon_model::{Grant, Object};
use tenon_preview::Report;
use tenon_sandbox::Module;

use super::{
    access::{self, Access},
    anyway, crds,
    dry_runs::Examiner,
    edits,
    egress::DiffEgress,
    error::Error,
    pending::PendingKinds,
    report::{Diff, LeftOut, Version},
    rollout::Evidence,
    sources::Sources,
    subject::Subject,
    terms::{self, Crds},
};

/// One policy, with the module that it would run.
pub(super) struct Comparison<'a> {
    pub(super) sources: &'a Sources<'a>,
    pub(super) subject: &'a Subject<'a>,
    pub(super) module: Module,
    pub(super) definition: Definition,
    /// What the host would grant it, whichever namespaces the request looks at.
    pub(super) grant: Grant,
}

/// The active revision, as far as it could be had.
#[derive(Default)]
struct Active {
    grant: Option<Grant>,
    revision: Option<Arc<Revision>>,
}

impl Comparison<'_> {
    /// `None` if the policy stays as it is, the request does not ask about it, and the files change nothing that it reads.
    pub(super) async fn diff(&self, progress: &mut impl FnMut(Progress)) -> Result<Option<Diff>, Error> {
        let (Sources { client, request, files, .. }, subject) = (self.sources, self.subject);
        let (cache, cluster, mut unchecked) = (Arc::default(), self.cluster().await?, Vec::new());
        let (spec, egress) = subject.engine_spec(
            request,
            cluster.clone(),
            &self.definition,
            &self.module,
            self.grant.clone(),
        )?;
        let active_module = self.active_module(&mut unchecked).await;
        let crds = Crds::compare(
            client,
            files,
            &self.grant.manifest,
            active_module.as_ref().map(|it| &**it.manifest()),
        )
        .await?;
        let examiner = |account, is_redefined: bool| {
            let redefined =
                crds.redefined.iter().filter(|_| is_redefined).map(|(of, _)| of.clone()).collect();
            Arc::new(Examiner::new(client.connection.clone(), account, request.members.clone(), redefined))
        };
        let edited =
            edits::apply(&*cluster, &*examiner(None, true), edits::seen_by(files, &spec.grant)?).await?;
        let is_asked_about =
            subject.document.is_some() || request.policy.is_some() || request.module.is_some();
        let [required, needed] = access::needs(client, files, &self.grant).await?;
        let loses_rights = !Access::taken_away(self.sources.roles, subject, &required).is_empty();
        if edited.is_empty() && crds.redefined.is_empty() && !is_asked_about && !loses_rights {
            return Ok(None);
        }

        let revision = Arc::new(self.prepare(&cache, spec).await?);
        let active = self.active(&cache, &cluster, active_module, &revision, &mut unchecked).await;
        let access = Access::review(self.sources, subject, required).await?;
        let name = revision_name(self.module.digest(), &self.definition.settings.clone().into());
        let is_upgrade = subject.active().is_some_and(|active| active.revision != name);
        let rules = subject
            .spec
            .as_ref()
            .zip(subject.live.as_ref())
            .map(|(spec, live)| spec.rollout.trial_rules(&live.status, &name));

        let mut as_it_is = Premises::now()?;
        as_it_is.assume_ready = request.assume_ready;
        let mut premises = as_it_is.clone();
        premises.edits = edited.iter().map(|(edit, object)| (edit.object.clone(), object.clone())).collect();
        premises.definitions = crds
            .redefined
            .iter()
            .filter_map(|(of, crd)| Some((of.clone(), crds::definition(crd, of)?.into())))
            .collect();
        premises.trial = active.revision.clone().filter(|_| is_upgrade).zip(rules);
        let mut forecast =
            Forecast::make(&revision, &premises, examiner(access.connection.clone(), true), progress).await?;
        match active.revision.filter(|_| !forecast.previews.is_empty()) {
            Some(active)
                if Arc::ptr_eq(&active, &revision) && edited.is_empty() && crds.redefined.is_empty() =>
            {
                anyway::mark_all(&mut forecast.previews)
            }
            Some(active) => {
                let is_same_account = subject.active().is_some_and(|it| {
                    it.definition.service_account_name == self.definition.service_account_name
                });
                let account = access.connection.clone().filter(|_| is_same_account && !is_upgrade);
                match Forecast::make(&active, &as_it_is, examiner(account, false), progress).await {
                    Ok(baseline) => anyway::mark(&mut forecast.previews, &baseline.previews),
                    Err(error) => {
                        unchecked.push(format!("what the active revision would do anyway: {error}"))
                    }
                }
            }
            None => {}
        }

        let mut diff = self.describe(name, &forecast, &egress).await;
        diff.edits = edited.into_iter().map(|(edit, _)| edit).collect();
        let doubtful: Vec<_> =
            diff.edits.iter().filter(|edit| !edit.is_checked).map(|edit| &edit.object).collect();
        unchecked.extend((!doubtful.is_empty()).then(|| {
            format!("whether the API server takes the files' {}", tenon_api::rbac::some_of(doubtful))
        }));
        if let Some(spec) = &subject.spec {
            let members = request.members.iter().map(|(name, it)| (name.clone(), it.clone())).collect();
            let clusters = Clusters { own: client.connection.clone(), members };
            let claims = clusters
                .claims(&self.grant)
                .await
                .map_err(crate::error::Error::api("look up the module's kinds"))?;
            let (trial, previews) = (forecast.trial.as_ref(), &forecast.previews);
            let evidence =
                Evidence { subject, spec, revision: &diff.revision, claims: &claims, trial, previews };
            let obstacle = evidence.obstacle(client, &clusters, &access, &mut unchecked).await;
            diff.rollout = Some(obstacle.unwrap_or_else(|| evidence.verdict()));
            let earlier = match (&active.grant, subject.active()) {
                (Some(grant), _) => {
                    Some(access::needs(client, files, grant).await?.into_iter().flatten().collect())
                }
                (None, active) => active.is_none().then(Default::default),
            };
            diff.terms = terms::rights(earlier.as_ref(), &needed, &access.missing);
            self.add_terms(&mut diff, spec, &claims)?;
        }
        diff.terms.extend(crds.terms);
        diff.unchecked.extend(access.unchecked.into_iter().chain(unchecked));
        diff.report.passes = forecast.previews;
        Ok(Some(diff))
    }

    /// The user's connection, with the kinds that only the files would install.
    async fn cluster(&self) -> Result<Arc<dyn Cluster>, Error> {
        let (Sources { client, files, .. }, mut kinds) = (self.sources, HashMap::new());
        for of in self.grant.manifest.kinds.iter().map(|kind| kind.of()) {
            if let Some(served) = files.crds().find_map(|crd| crds::served(crd, &of))
                && client.served(&of).await?.is_none()
            {
                kinds.insert(of, served.namespaced);
            }
        }
        Ok(Arc::new(PendingKinds { connection: client.connection.clone(), kinds }))
    }

    /// A host would wait for a missing kind or right, but this fails.
    async fn prepare(&self, cache: &Arc<Cache>, spec: tenon_engine::Spec) -> Result<Revision, Error> {
        let (is_everywhere, connection) = (spec.grant.namespaces.is_empty(), &self.sources.client.connection);
        connection.take_refusal();
        Revision::try_prepare(cache, spec).await.map_err(|error| {
            match is_everywhere && connection.take_refusal() {
                true => Error::ForbiddenEverywhere(error),
                false => Error::NotSynced(error),
            }
        })
    }

    async fn active_module(&self, unchecked: &mut Vec<String>) -> Option<Module> {
        let active = self.subject.active()?;
        if active.digest == self.module.digest() {
            return Some(self.module.clone());
        }
        let module = self.sources.recorded(self.subject, active).await;
        module
            .map_err(|error| unchecked.push(format!("the comparison with the active revision: {error}")))
            .ok()
    }

    /// The active revision on the same watches. It is `next` itself if the two are the same.
    async fn active(
        &self,
        cache: &Arc<Cache>,
        cluster: &Arc<dyn Cluster>,
        module: Option<Module>,
        next: &Arc<Revision>,
        unchecked: &mut Vec<String>,
    ) -> Active {
        let Some((record, module)) = self.subject.active().zip(module) else { return Active::default() };
        let definition = Definition { module: self.definition.module.clone(), ..record.definition.clone() };
        let grant = self.subject.grant(self.sources, &definition, &module).await;
        let known = grant.as_ref().ok().cloned();
        let prepared = async {
            if module.digest() == self.module.digest() && definition == self.definition {
                return Ok(next.clone());
            }
            let (spec, _) = self.subject.engine_spec(
                self.sources.request,
                cluster.clone(),
                &definition,
                &module,
                grant?,
            )?;
            self.prepare(cache, spec).await.map(Arc::new)
        };
        let revision = prepared
            .await
            .map_err(|error| unchecked.push(format!("the comparison with the active revision: {error}")));
        Active { grant: known, revision: revision.ok() }
    }

    /// All that the forecast alone says, but for the previews.
    async fn describe(&self, revision: String, forecast: &Forecast, egress: &DiffEgress) -> Diff {
        let mut report =
            Report::new(&self.subject.name, &self.module.manifest().version, self.module.digest());
        report.summary.passes.unchanged = forecast.unchanged;
        forecast.previews.iter().for_each(|preview| report.summary.add(preview));
        let mut unchecked = Vec::new();
        let elsewhere = self.count_elsewhere().await;
        let elsewhere = elsewhere
            .map_err(|error| unchecked.push(format!("how many objects the other namespaces have: {error}")));
        let active = self.subject.active().cloned();
        Diff {
            report,
            revision,
            active: active.map(|it| Version {
                revision: it.revision,
                version: it.version,
                digest: it.digest,
            }),
            terms: Vec::new(),
            spec: Vec::new(),
            edits: Vec::new(),
            left_out: LeftOut {
                unselected: forecast.unselected,
                in_other_namespaces: elsewhere.unwrap_or_default(),
                paused: forecast.paused,
                waiting_for_workloads: forecast.waiting.for_workloads,
                waiting_for_timers: forecast.waiting.for_timers,
            },
            unchecked,
            rollout: None,
            blocked_calls: egress.blocked(),
            policy_hosts: self.definition.egress.iter().flat_map(|rule| rule.hosts.clone()).collect(),
            likely_policy: None,
        }
    }

    fn add_terms(&self, diff: &mut Diff, spec: &tenon_api::Spec, claims: &[Claim]) -> Result<(), Error> {
        let (live, active) = (self.subject.live.as_ref(), self.subject.active().map(|it| &it.definition));
        diff.terms.extend(terms::finalizers(live.map_or(&[], |live| &live.status.claims), claims));
        diff.terms.extend(terms::egress(active.map_or(&[], |it| &it.egress), &self.definition.egress));
        let old = live.map(|live| live.spec()).transpose()?.map(|live| terms::in_effect(live, active));
        diff.spec =
            terms::spec(old, json!(tenon_api::Spec { definition: self.definition.clone(), ..spec.clone() }));
        Ok(())
    }

    /// How many objects a policy reconciles in the namespaces that the request leaves out.
    async fn count_elsewhere(&self) -> Result<usize, tenon_model::write::ApiError> {
        let (Sources { client, request, .. }, manifest, mut count) = (self.sources, &self.grant.manifest, 0);
        if request.namespaces.is_empty() || self.subject.spec.is_none() {
            return Ok(0);
        }
        let mut places: Vec<_> = self
            .grant
            .namespaces
            .iter()
            .filter(|it| !request.namespaces.contains(it))
            .map(|it| Some(it.as_str().into()))
            .collect();
        places.extend(self.grant.namespaces.is_empty().then_some(None));
        for kind in &manifest.kinds {
            let controllers: Vec<_> =
                manifest.controllers.iter().filter(|it| it.kind == kind.alias).collect();
            for namespace in places.iter().filter(|_| !controllers.is_empty()).cloned().collect::<Vec<_>>() {
                let each = |object: Object| {
                    let is_elsewhere = object
                        .key()
                        .namespace
                        .as_deref()
                        .is_some_and(|it| !request.namespaces.iter().any(|name| name == it));
                    count += usize::from(is_elsewhere && controllers.iter().any(|it| it.claims(&object)));
                    ControlFlow::Continue(())
                };
                client
                    .connection
                    .visit(&Scope::new(kind.of(), namespace, kind.selector.clone()), each)
                    .await?;
            }
        }
        Ok(count)
    }
}

//! One policy as it would be, and the engine's configuration for it.

use std::{collections::HashMap, ops::ControlFlow, sync::Arc};

use serde_json::json;
use tenon_api::{Definition, MODULE_OF_LABEL, ModulePartSpec, Problem, Spec, module_part_type};
use tenon_egress::{Gateway, Rules};
use tenon_engine::{self as engine, Cluster, Egress, Scope};
use tenon_model::{Grant, Limits, Object};
use tenon_sandbox::Module;

use super::{
    egress::DiffEgress,
    error::Error,
    files::{Document, Files},
    request::Request,
    sources::Sources,
};
use crate::{client::Client, module::Settings, policy::Policy};

/// A policy to diff.
pub(super) struct Subject<'a> {
    pub(super) name: String,
    /// As the cluster has it.
    pub(super) live: Option<Policy>,
    /// As the files have it.
    pub(super) document: Option<&'a Document>,
    /// What it would run under. `None` for a module with no policy.
    pub(super) spec: Option<Spec>,
    /// The host's namespace, if that is known.
    pub(super) home: Option<String>,
}

impl<'a> Subject<'a> {
    pub(super) fn standalone(module: &Module) -> Self {
        Self { name: module.manifest().name.clone(), live: None, document: None, spec: None, home: None }
    }

    pub(super) async fn find(
        client: &Client,
        request: &Request,
        files: &'a Files,
        name: &str,
    ) -> Result<Self, Error> {
        let document = files.policies().find(|it| *it.object.key().name == *name);
        let live = match client.served(&tenon_api::policy_type()).await? {
            Some(_) => client.find(name).await?,
            None => None,
        };
        let spec = match (document, &live) {
            (Some(document), _) => document.spec()?,
            (None, Some(live)) => live.spec()?,
            (None, None) => return Err(Error::NoPolicy(name.into())),
        };
        let mut subject = Self { name: name.into(), live, document, spec: Some(spec), home: None };
        subject.home = subject.find_home(client, request, files).await;
        Ok(subject)
    }

    /// Where the host keeps its copy of the active module. Failing that, what the user says, or for a new policy the files.
    async fn find_home(&self, client: &Client, request: &Request, files: &Files) -> Option<String> {
        let likely = request.namespace.as_deref().unwrap_or(&client.namespace);
        if let Some(active) = self.active() {
            let first = ModulePartSpec::key(likely, &self.name, &active.digest, 0);
            if let Ok(Some(_)) = client.object(&module_part_type(), &first).await {
                return Some(likely.into());
            }
            let labels = format!(
                "{MODULE_OF_LABEL}={},{}={}",
                self.name,
                ModulePartSpec::DIGEST_LABEL,
                ModulePartSpec::short(&active.digest)
            );
            let (scope, mut found) = (Scope::new(module_part_type(), None, labels.parse().ok()?), None);
            let each = |part: Object| {
                found = part.key().namespace.as_deref().map(String::from);
                ControlFlow::Break(())
            };
            if client.connection.visit(&scope, each).await.is_ok() && found.is_some() {
                return found;
            }
        }
        let account = &self.spec.as_ref()?.definition.service_account_name;
        let mut accounts = files
            .of_kind("", "ServiceAccount")
            .filter(|(at, _)| *at.key.name == **account && self.live.is_none());
        let in_files = accounts.next().and_then(|(at, _)| at.key.namespace.as_deref().map(String::from));
        match request.namespace.clone().or(in_files) {
            None => client.host_object("ServiceAccount", account).await.ok()?.map(|_| likely.into()),
            given => given,
        }
    }

    pub(super) fn active(&self) -> Option<&tenon_api::Revision> {
        self.live.as_ref()?.status.active.as_ref()
    }

    pub(super) fn invalid(&self, problem: Problem) -> Error {
        match self.document {
            Some(document) => document.invalid(format_args!("the ReconcilePolicy {}: {problem}", self.name)),
            None => Error::InvalidPolicy { policy: self.name.clone(), problem },
        }
    }

    /// The spec's definition, with the request's settings.
    pub(super) async fn definition(&self, request: &Request, module: &Module) -> Result<Definition, Error> {
        let mut definition = self.spec.as_ref().map(|spec| spec.definition.clone()).unwrap_or_default();
        let none =
            self.spec.is_none().then(|| Settings { values: json!({}), origin: "with no settings".into() });
        if let Some(Settings { values, origin }) = request.settings.clone().or(none) {
            module.configure(&values).await.map_err(|error| Error::InvalidSettings { origin, error })?;
            definition.settings = values.as_object().cloned().unwrap_or_default();
        }
        Ok(definition)
    }

    /// What the host would grant a module.
    pub(super) async fn grant(
        &self,
        sources: &Sources<'_>,
        definition: &Definition,
        module: &Module,
    ) -> Result<Grant, Error> {
        let crds: Vec<_> = sources.files.crds().cloned().collect();
        let grant = definition.grant(&self.name, module, &[&crds, &sources.client.connection]).await;
        grant.map_err(|problem| self.invalid(problem))
    }

    /// The revision to run, confined to the request's namespaces, and its egress.
    pub(super) fn engine_spec(
        &self,
        request: &Request,
        cluster: Arc<dyn Cluster>,
        definition: &Definition,
        module: &Module,
        mut grant: Grant,
    ) -> Result<(engine::Spec, Arc<DiffEgress>), Error> {
        let policy = self.name.clone();
        // A policy that cannot see a member might plan to remove what it has there.
        if let Some(member) =
            definition.clusters.iter().find(|member| !request.members.contains_key(&member.name))
        {
            return Err(Error::MemberMissing { policy, member: member.name.clone() });
        }
        let is_its = |name: &&String| grant.namespaces.is_empty() || grant.namespaces.contains(name);
        let (chosen, others): (Vec<_>, Vec<_>) = request.namespaces.iter().partition(is_its);
        // Among several policies, each has only some of the namespaces.
        if let Some(namespace) = others.first().filter(|_| chosen.is_empty() || request.policy.is_some()) {
            return Err(Error::OtherNamespace {
                policy,
                works_in: grant.namespaces,
                namespace: (*namespace).clone(),
            });
        }
        if !chosen.is_empty() {
            grant = grant.in_namespaces(&Vec::from_iter(chosen.into_iter().cloned()))?;
        }
        if self.spec.is_none() {
            grant.clusters = request.members.keys().cloned().collect();
            grant.clusters.sort();
        }
        let members = request.members.iter().filter(|(name, _)| grant.clusters.contains(name));
        let members: HashMap<_, _> =
            members.map(|(name, it)| (name.clone(), Arc::new(it.clone()) as _)).collect();

        let gateway = |rules| Arc::new(Gateway::new(rules, cluster.clone())) as Arc<dyn Egress>;
        let allow = definition.egress_rules().map_err(|problem| self.invalid(problem))?;
        let own = self.spec.is_some().then(|| gateway(Rules { allow, ..request.egress.clone() }));
        let egress =
            Arc::new(DiffEgress::new(gateway(request.egress.clone()), own, request.allow_policy_egress));
        let spec = engine::Spec {
            dry_run: true,
            keeps_whole_objects: true,
            limits: definition
                .limits
                .per_pass(Limits::of(&grant.manifest))
                .map_err(|problem| self.invalid(problem))?,
            concurrency: definition.limits.passes_at_once().clamp(1, engine::Spec::DEFAULT_CONCURRENCY),
            members,
            egress: Some(egress.clone()),
            ..engine::Spec::new(module.clone(), grant, cluster)
        };
        Ok((spec, egress))
    }
}

//! A leader's care of a policy with `spec.serve.issueCertificate`: its certificates, and each `caBundle`.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};
use tenon_api::{
    HOST_MANAGER, Problem, Reason,
    webhooks::{self, DIGEST_ANNOTATION},
};
use tenon_engine::{Cluster, Converter};
use tenon_model::{
    Grant, Key, Object, Type,
    write::{ApiError, Request},
};
use tenon_serve::Issued;
use tokio::time::Instant;
use tracing::{info, warn};

use super::client::PolicyClient;
use crate::rules::certificates::Certificates;

/// Applying a configuration again may empty its `caBundle`, and the host has no right to watch for that.
const INTERVAL: Duration = Duration::from_secs(10);
const INTERVAL_WHILE_WRONG: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Webhooks(Option<Check>);

struct Check {
    /// The grants that it was made for, and the one that the configurations had to fit.
    of: (Vec<Arc<Grant>>, Option<Arc<Grant>>),
    next_at: Instant,
    problem: Option<Problem>,
}

/// One look at a policy's objects.
struct Round<'a> {
    policy: &'a PolicyClient,
    name: String,
    ca_bundle: String,
    /// Whether a `caBundle` was out of date.
    has_written: bool,
    /// What does not keep the certificates from being renewed.
    misfit: Option<Problem>,
}

impl Webhooks {
    /// What an administrator has to mend.
    pub(super) fn problem(&self) -> Option<Problem> {
        self.0.as_ref()?.problem.clone()
    }

    /// Checks if that is due. `settled` is the active revision's grant, unless another may soon replace it.
    pub(super) async fn tend(
        &mut self,
        policy: &PolicyClient,
        converters: &[Converter],
        settled: Option<&Arc<Grant>>,
    ) {
        let recorded = policy.status.active.iter().map(|it| &it.definition);
        let mut definitions = recorded.chain(policy.spec.as_ref().map(|spec| &spec.definition));
        if !definitions.any(|it| it.serve.as_ref().is_some_and(|serve| serve.issue_certificate)) {
            self.0 = None;
            return;
        }
        let of = (converters.iter().map(|it| it.grant().clone()).collect::<Vec<_>>(), settled.cloned());
        let addresses = |(all, one): &(Vec<Arc<Grant>>, Option<Arc<Grant>>)| {
            all.iter().chain(one).map(|it| Arc::as_ptr(it).addr()).collect::<Vec<_>>()
        };
        if self
            .0
            .as_ref()
            .is_some_and(|last| addresses(&last.of) == addresses(&of) && Instant::now() < last.next_at)
        {
            return;
        }
        let crds = of.0.iter().flat_map(|it| webhooks::converted_crds(&it.manifest)).map(|(name, _)| name);
        let mut round = Round {
            policy,
            name: webhooks::name(policy.name()),
            ca_bundle: String::new(),
            has_written: false,
            misfit: None,
        };
        let failure = round.run(&crds.collect(), settled.map(|it| webhooks::digest(it))).await.err();
        let wait = if failure.is_some() || round.misfit.is_some() { INTERVAL_WHILE_WRONG } else { INTERVAL };
        let problem = match failure {
            Some(Problem { reason: Reason::ApiError, message }) => {
                warn!(policy = policy.name(), detail = message, "cannot look after its webhooks");
                self.problem()
            }
            failure => failure.or(round.misfit),
        };
        self.0 = Some(Check { of, next_at: Instant::now() + wait, problem });
    }
}

fn unregistered(what: impl std::fmt::Display, command: &str) -> Problem {
    Problem::new(Reason::WebhooksUnregistered, format!("{what}; apply what `tenon {command}` prints"))
}

/// For `map_err` on a request about an object.
fn cannot(verb: &str, of: &Type, key: &Key) -> impl FnOnce(ApiError) -> Problem {
    let what = format!("{verb} the {} {key}", of.kind);
    move |error| match error.code {
        400 | 403 | 422 => unregistered(format!("cannot {what}: {error}"), "webhooks"),
        _ => Problem::api(what)(error),
    }
}

impl Round<'_> {
    async fn run(&mut self, crds: &BTreeSet<String>, digest: Option<String>) -> Result<(), Problem> {
        let (namespace, now) = (&self.policy.host.namespace, Timestamp::now());
        let (of, key) = (Type::new("v1", "Secret"), Key::new(Some(namespace), &self.name));
        let secret = self.get(&of, &key).await?;
        let secret =
            secret.ok_or_else(|| unregistered(format!("the Secret {key} does not exist"), "webhooks"))?;
        let host = format!("{}.{namespace}.svc", self.name);
        let issue = || {
            let failed =
                |error| Problem::new(Reason::SecretUnusable, format!("cannot issue a certificate: {error}"));
            Issued::new(&host, now).map_err(failed)
        };
        let certificates = match Certificates::read(&secret, now) {
            None => Certificates::first(issue()?, issue()?, now),
            Some(stored) => {
                self.publish(&stored, crds, digest.as_deref()).await?;
                // The API server must have had time to learn of the certificate that would now be served.
                if self.has_written || !stored.is_due(now) {
                    return Ok(());
                }
                stored.renewed(issue()?, now)
            }
        };
        self.patch(&of, &secret, certificates.patch()).await?;
        info!(policy = self.policy.name(), "certificate issued");
        self.publish(&certificates, crds, digest.as_deref()).await
    }

    /// Fills in each `caBundle`.
    async fn publish(
        &mut self,
        certificates: &Certificates,
        crds: &BTreeSet<String>,
        digest: Option<&str>,
    ) -> Result<(), Problem> {
        self.ca_bundle = certificates.ca_bundle();
        for (of, _) in webhooks::configuration_types() {
            self.publish_in_configuration(&of, digest).await?;
        }
        for name in crds {
            self.publish_in_crd(name).await?;
        }
        Ok(())
    }

    async fn publish_in_configuration(&mut self, of: &Type, digest: Option<&str>) -> Result<(), Problem> {
        let misfit = |what| Some(unregistered(format!("the {} {} {what}", of.kind, self.name), "webhooks"));
        let Some(configuration) = self.get(of, &Key::new(None, &self.name)).await? else {
            self.misfit = misfit("does not exist");
            return Ok(());
        };
        let annotations: Value = configuration.field("/metadata/annotations").unwrap_or_default();
        if digest.is_some_and(|digest| annotations[DIGEST_ANNOTATION] != digest) {
            self.misfit = misfit("is for other webhooks or namespaces than the policy has");
        }
        let mut entries: Vec<Value> = configuration.field("/webhooks").unwrap_or_default();
        if entries.iter().any(|entry| entry["clientConfig"]["caBundle"] != *self.ca_bundle) {
            entries.iter_mut().for_each(|entry| entry["clientConfig"]["caBundle"] = json!(self.ca_bundle));
            self.patch(of, &configuration, json!({"webhooks": entries})).await?;
        }
        Ok(())
    }

    async fn publish_in_crd(&mut self, name: &str) -> Result<(), Problem> {
        let of = webhooks::crd_type();
        let crd = self.get(&of, &Key::new(None, name)).await?;
        let config = crd.as_ref().and_then(|crd| crd.field::<Value>("/spec/conversion/webhook/clientConfig"));
        let is_ours = |service: &Value| {
            service["name"] == *self.name && service["namespace"] == *self.policy.host.namespace
        };
        match crd.zip(config.filter(|config| is_ours(&config["service"]))) {
            None => {
                let command = format!("crds --name {}", self.policy.name());
                self.misfit = Some(unregistered(
                    format!("the CRD {name} does not use its conversion webhook"),
                    &command,
                ));
            }
            Some((crd, config)) if config["caBundle"] != *self.ca_bundle => {
                let conversion = json!({"webhook": {"clientConfig": {"caBundle": self.ca_bundle}}});
                self.patch(&of, &crd, json!({"spec": {"conversion": conversion}})).await?;
            }
            Some(_) => {}
        }
        Ok(())
    }

    async fn get(&self, of: &Type, key: &Key) -> Result<Option<Arc<Object>>, Problem> {
        self.policy.host.connection.get(of, key).await.map_err(cannot("get", of, key))
    }

    /// Guarded by the version that was read, and by the fence.
    async fn patch(&mut self, of: &Type, object: &Object, mut body: Value) -> Result<(), Problem> {
        body["metadata"]["resourceVersion"] = object.version().to_string().into();
        let (policy, key, request) = (self.policy, object.key(), Request::Patch { body, subresource: None });
        self.has_written = true;
        let write = policy.host.connection.write(of, key, HOST_MANAGER, &request);
        policy.fence.write(write).await.map(drop).map_err(cannot("patch", of, key))
    }
}

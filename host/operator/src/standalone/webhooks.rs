//! Serving a module's webhooks at an address that the API server can reach, and registering them there.
//!
//! This acts as the kubeconfig's user, and is for clusters that a developer has to themselves.

use std::{collections::BTreeMap, io, net::SocketAddr, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};
use tenon_api::{
    HOST_MANAGER,
    rbac::OfflineDiscovery,
    webhooks::{self, Endpoint, Registration},
};
use tenon_cluster::Connection;
use tenon_engine::{Cluster, Converter};
use tenon_model::{
    Grant, Key, json,
    plan::Deletion,
    write::{ApiError, Guard, Request},
};
use tenon_serve::{Certificate, Current, Issued, Server};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

const RETRY: Duration = Duration::from_secs(1);

/// A port for one policy's webhooks, with a certificate that lasts as long as the process.
pub struct LocalWebhooks {
    server: Server,
    endpoint: Endpoint,
    /// The modules whose webhooks were last registered.
    pub(super) registered: watch::Sender<Vec<Converter>>,
}

/// Why webhooks are not registered.
#[derive(Debug, thiserror::Error)]
enum RegisterError {
    #[error("{0}")]
    Api(#[from] Box<ApiError>),
    #[error("the CRD {0} is not installed")]
    NoCrd(String),
    #[error("the CRD {0} is converted by a Service in the cluster, which this would cut off")]
    Taken(String),
}

/// What has been put in the cluster.
struct Registered<'a> {
    cluster: &'a Connection,
    registration: Registration,
    has_configurations: bool,
    crds: Vec<String>,
}

impl LocalWebhooks {
    /// Listens at `address`, which is also what the API server will be told to call.
    pub async fn bind(address: SocketAddr) -> io::Result<Self> {
        if address.ip().is_unspecified() {
            return Err(io::Error::other(
                "the API server cannot call that; name one address of this machine",
            ));
        }
        let Issued { certificate, key } =
            Issued::new(&address.ip().to_string(), Timestamp::now()).map_err(io::Error::other)?;
        let served =
            Certificate::from_pem(certificate.as_bytes(), key.as_bytes()).map_err(io::Error::other)?;
        let server = Server::bind(address, Some(served)).await?;
        let base = format!("https://{}", server.address()?);
        Ok(Self {
            server,
            endpoint: Endpoint::Url { base, authority: Some(certificate.into()) },
            registered: watch::Sender::default(),
        })
    }

    /// Keeps the registration in step with the module until `stop`, and then deletes the configurations.
    pub(super) async fn run(
        self,
        cluster: &Connection,
        first: &Grant,
        mut current: Current,
        stop: &CancellationToken,
    ) {
        // Others may run the same module for other namespaces, and so may an operator.
        let name = format!("tenon-run-{}-{}", first.policy, &json::digest(json!(first.namespaces))[..8]);
        let registration = Registration { policy: first.policy.clone(), name, endpoint: self.endpoint };
        let mut registered =
            Registered { cluster, registration, has_configurations: false, crds: Vec::new() };
        let unregistered = CancellationToken::new();
        let serving = self.server.run(current.clone(), unregistered.clone());
        tokio::join!(serving, async {
            stop.run_until_cancelled(registered.follow(&mut current, &self.registered)).await;
            if let Err(error) = registered.delete_configurations().await {
                let (policy, name) = (&first.policy, &registered.registration.name);
                warn!(policy, name, %error, "cannot delete the webhook configurations");
            }
            unregistered.cancel();
        });
    }
}

impl Registered<'_> {
    async fn follow(&mut self, current: &mut Current, done: &watch::Sender<Vec<Converter>>) {
        let (policy, mut logged) = (self.registration.policy.clone(), String::new());
        loop {
            let converters = current.borrow_and_update().converters.clone();
            match self.register(&converters).await {
                Ok(()) => {
                    logged.clear();
                    done.send_replace(converters);
                    let _the_supervisor_outlives_this = current.changed().await;
                }
                Err(error) => {
                    if logged != error.to_string() {
                        logged = error.to_string();
                        warn!(policy, error = logged, "cannot register the webhooks");
                    }
                    tokio::time::sleep(RETRY).await;
                }
            }
        }
    }

    /// The first module decides on admission, and all of them convert.
    async fn register(&mut self, modules: &[Converter]) -> Result<(), RegisterError> {
        let Some(grant) = modules.first().map(Converter::grant) else { return Ok(()) };
        let converted = modules.iter().rev().flat_map(|it| webhooks::converted_crds(&it.grant().manifest));
        let mut patches = BTreeMap::new();
        for name in &self.crds {
            patches
                .insert(name.clone(), json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}));
        }
        for (name, webhook) in converted {
            self.registration.convert(patches.entry(name).insert_entry(json!({})).into_mut(), webhook);
        }
        for (name, patch) in patches {
            self.patch_crd(name, patch).await?;
        }
        if grant.manifest.webhooks.is_empty() {
            return Ok(self.delete_configurations().await?);
        }
        let (offline, mut served) = (OfflineDiscovery::new(&grant.manifest), BTreeMap::new());
        for kind in &grant.manifest.kinds {
            served.insert(&kind.alias, self.cluster.served(&kind.of()).await.ok().flatten());
        }
        let configurations = self.registration.configurations(grant, |kind| {
            served[&kind.alias].clone().unwrap_or_else(|| offline.served(kind))
        });
        self.has_configurations = true;
        let key = Key::new(None, &self.registration.name);
        for ((of, _), configuration) in webhooks::configuration_types().into_iter().zip(configurations) {
            self.cluster
                .write(&of, &key, HOST_MANAGER, &Request::Apply(configuration))
                .await
                .map_err(Box::new)?;
        }
        info!(policy = grant.policy, name = self.registration.name, "webhooks registered");
        Ok(())
    }

    async fn patch_crd(&mut self, name: String, body: Value) -> Result<(), RegisterError> {
        let (of, key) = (webhooks::crd_type(), Key::new(None, &name));
        let Some(crd) = self.cluster.get(&of, &key).await.map_err(Box::new)? else {
            return Err(RegisterError::NoCrd(name));
        };
        if crd.field::<Value>("/spec/conversion/webhook/clientConfig/service").is_some() {
            return Err(RegisterError::Taken(name));
        }
        let is_converted = body["spec"]["conversion"]["strategy"] == "Webhook";
        let request = Request::Patch { body, subresource: None };
        self.cluster.write(&of, &key, HOST_MANAGER, &request).await.map_err(Box::new)?;
        self.crds.retain(|it| *it != name);
        self.crds.extend(is_converted.then_some(name));
        Ok(())
    }

    /// The CRDs stay as they are: without their webhook, objects would be converted by dropping fields.
    async fn delete_configurations(&mut self) -> Result<(), Box<ApiError>> {
        let request = Request::Delete { guard: Guard::default(), how: Deletion::default() };
        let key = Key::new(None, &self.registration.name);
        for (of, _) in webhooks::configuration_types().into_iter().filter(|_| self.has_configurations) {
            match self.cluster.write(&of, &key, HOST_MANAGER, &request).await {
                Err(error) if error.code != 404 => return Err(error.into()),
                _ => {}
            }
        }
        self.has_configurations = false;
        Ok(())
    }
}

//! One API server, as one identity.

use std::{path::PathBuf, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use http::{HeaderValue, Method, header::USER_AGENT};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use tenon_engine::{Cluster, Store};
use tenon_model::{
    Key, Object, Type,
    write::{ApiError, Reply, Request},
};

use crate::{
    discovery::Discovery,
    transport::{causes, query},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Which cluster to connect to. The default is kubectl's choice, or the cluster that the host runs in.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// A kubeconfig file, in place of `KUBECONFIG`.
    pub kubeconfig: Option<PathBuf>,
    /// A context, in place of the current one.
    pub context: Option<String>,
}

/// Why there is no connection.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The kubeconfig is missing or wrong.
    #[error("cannot use the kubeconfig: {0}")]
    Config(String),
    /// The API server does not answer, or refuses the credentials.
    #[error("cannot reach the cluster at {url}: {cause}")]
    Unreachable {
        /// The server's address.
        url: String,
        /// What went wrong.
        cause: String,
    },
}

/// A client of one API server.
#[derive(Clone)]
pub struct Connection {
    pub(crate) client: Client,
    pub(crate) discovery: Arc<Discovery>,
    url: String,
    id: String,
}

impl Connection {
    /// Reads the configuration. Nothing is sent yet.
    pub async fn new(target: &Target) -> Result<Self, ConnectError> {
        let refuse = |error: &dyn std::error::Error| ConnectError::Config(causes(error));
        let options = KubeConfigOptions { context: target.context.clone(), ..KubeConfigOptions::default() };
        let kubeconfig = target.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        let is_named = target.kubeconfig.is_some()
            || target.context.is_some()
            || std::env::var_os("KUBECONFIG").is_some();
        let mut config = match (kubeconfig, Config::incluster()) {
            (Ok(file), _) => {
                Config::from_custom_kubeconfig(file, &options).await.map_err(|error| refuse(&error))?
            }
            (Err(_), Ok(config)) if !is_named => config,
            (Err(error), _) => return Err(refuse(&error)),
        };
        // kube would resend a POST after a 503, and so replay a plan that may be outdated by then.
        config.default_retry = false;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        config
            .headers
            .push((USER_AGENT, HeaderValue::from_static(concat!("tenon/", env!("CARGO_PKG_VERSION")))));
        let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let id = format!("{url} {target:?}");
        let client = Client::try_from(config).map_err(|error| refuse(&error))?;
        Ok(Self { client, discovery: Arc::default(), url, id })
    }

    /// Confirms that the API server answers and accepts the credentials.
    pub async fn check(&self) -> Result<(), ConnectError> {
        let reply = tokio::time::timeout(CONNECT_TIMEOUT, self.call(Method::GET, "/api", None)).await;
        let cause = match reply {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(error)) => error.message,
            Err(_) => format!("no answer within {CONNECT_TIMEOUT:?}"),
        };
        Err(ConnectError::Unreachable { url: self.url.clone(), cause })
    }
}

impl Cluster for Connection {
    fn id(&self) -> &str {
        &self.id
    }

    fn is_namespaced<'a>(&'a self, of: &'a Type) -> BoxFuture<'a, Result<Option<bool>, ApiError>> {
        Box::pin(async move { Ok(self.discover(of).await?.map(|resource| resource.namespaced)) })
    }

    fn watch(self: Arc<Self>, store: Arc<Store>) -> BoxFuture<'static, ()> {
        Box::pin(async move { self.follow(&store).await })
    }

    fn write<'a>(
        &'a self,
        of: &'a Type,
        key: &'a Key,
        manager: &'a str,
        request: &'a Request,
    ) -> BoxFuture<'a, Result<Reply, ApiError>> {
        Box::pin(self.perform(of, key, manager, request))
    }

    fn get<'a>(&'a self, of: &'a Type, key: &'a Key) -> BoxFuture<'a, Result<Option<Arc<Object>>, ApiError>> {
        Box::pin(async move {
            match self.call(Method::GET, &self.resource(of).await?.object(key), None).await {
                Ok(text) => Ok(Some(Arc::new(crate::transport::object(&text, of)?))),
                Err(error) if error.code == 404 => Ok(None),
                Err(error) => Err(error),
            }
        })
    }

    fn pod_log<'a>(
        &'a self,
        pod: &'a Key,
        container: &'a str,
        limit: u32,
    ) -> BoxFuture<'a, Result<Vec<u8>, ApiError>> {
        Box::pin(async move {
            let path = self.resource(&Type::new("v1", "Pod")).await?.object(pod);
            let query = query([("container", container), ("limitBytes", &limit.max(1).to_string())]);
            self.download(&format!("{path}/log?{query}"), limit as usize).await
        })
    }
}

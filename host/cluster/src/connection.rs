//! One API server, as one identity.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use futures::future::BoxFuture;
use http::{HeaderValue, Method, header::USER_AGENT};
use kube::{
    Client, Config,
    config::{AuthInfo, KubeConfigOptions, Kubeconfig},
};
use serde_json::Value;
use tenon_engine::{Cluster, Store};
use tenon_model::{
    Key, Object, Type,
    write::{ApiError, Reply, Request},
};

use crate::{
    cheaper::StatusRights,
    client::{self, CONNECT_TIMEOUT},
    definition::Schemas,
    discovery::Discovery,
    gate::Gate,
    plugin::Plugin,
    proxy::Proxy,
    transport::{causes, lost, query},
};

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
        /// The server's address, and its proxy's.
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
    pub(crate) schemas: Arc<Schemas>,
    pub(crate) gate: Arc<Gate>,
    /// The user to impersonate.
    pub(crate) user: Option<HeaderValue>,
    /// Whether a request has been answered with 403.
    pub(crate) refused: Arc<AtomicBool>,
    pub(crate) status_rights: Arc<StatusRights>,
    /// The server and any proxy, for people.
    route: String,
    id: String,
    namespace: String,
    impersonates: bool,
}

impl Connection {
    /// Reads the configuration, and runs its `exec` plugin if it has one. Nothing is sent yet.
    pub async fn new(target: &Target) -> Result<Self, ConnectError> {
        let kubeconfig = target.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        let is_named = target.kubeconfig.is_some()
            || target.context.is_some()
            || std::env::var_os("KUBECONFIG").is_some();
        let (config, proxy) = match (kubeconfig, Config::incluster()) {
            (Ok(file), _) => {
                let (config, named) = load(file, target.context.clone()).await?;
                let proxy = match named {
                    Some(url) => Proxy::parse("proxy-url", &url).map(Some),
                    None => Proxy::from_variables(&config.cluster_url, |name| std::env::var(name).ok()),
                };
                (config, proxy.map_err(|error| ConnectError::Config(error.to_string()))?)
            }
            // A Pod's proxy variables are meant for registries, and its own API server is always within reach.
            (Err(_), Ok(config)) if !is_named => (config, None),
            (Err(error), _) => return Err(ConnectError::Config(causes(&error))),
        };
        Self::with_config(config, proxy, &format!("{target:?}")).await
    }

    /// A connection from a kubeconfig that may use nothing outside itself: no file, program or proxy.
    pub async fn self_contained(kubeconfig: &str) -> Result<Self, ConnectError> {
        // A parser's message could quote a credential.
        let file = Kubeconfig::from_yaml(kubeconfig)
            .map_err(|_| ConnectError::Config("it does not parse".into()))?;
        let refuse =
            |field| ConnectError::Config(format!("{field} is not allowed: it must be self-contained"));
        if let Some(field) = outside_reference(&file) {
            return Err(refuse(field));
        }
        let (config, None) = load(file, None).await? else { return Err(refuse("proxy-url")) };
        Self::with_config(config, None, &tenon_model::json::digest(kubeconfig.into())).await
    }

    async fn with_config(
        mut config: Config,
        proxy: Option<Proxy>,
        identity: &str,
    ) -> Result<Self, ConnectError> {
        config
            .headers
            .push((USER_AGENT, HeaderValue::from_static(concat!("tenon/", env!("CARGO_PKG_VERSION")))));
        let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let (id, namespace) = (format!("{url} {identity}"), config.default_namespace.clone());
        let impersonates = config.auth_info.impersonate.is_some();
        let route = proxy.as_ref().map_or(url.clone(), |proxy| format!("{url} through the proxy {proxy}"));
        let client = match config.auth_info.exec.take().filter(|_| !has_credentials(&config.auth_info)) {
            Some(exec) => Plugin { exec, config, proxy }.into_client().await,
            None => client::build(&config, proxy.as_ref()),
        };
        let client = client.map_err(|error| ConnectError::Config(causes(&*error)))?;
        Ok(Self {
            client,
            discovery: Arc::default(),
            schemas: Arc::default(),
            gate: Arc::default(),
            user: None,
            refused: Arc::default(),
            status_rights: Arc::default(),
            route,
            id,
            namespace,
            impersonates,
        })
    }

    /// The same server and sockets, acting as a ServiceAccount. It has the same [`Cluster::id`].
    pub fn as_service_account(&self, namespace: &str, name: &str) -> Result<Self, ConnectError> {
        if self.impersonates {
            return Err(ConnectError::Config("it impersonates a user, so it cannot act as another".into()));
        }
        let user = HeaderValue::try_from(format!("system:serviceaccount:{namespace}:{name}"));
        let user = user.map_err(|_| ConnectError::Config(format!("{name:?} is not a valid account name")))?;
        Ok(Self {
            user: Some(user),
            refused: Arc::default(),
            status_rights: Arc::default(),
            gate: self.gate.fork().into(),
            ..self.clone()
        })
    }

    /// Whether a request was forbidden since this was last asked.
    pub fn take_refusal(&self) -> bool {
        self.refused.swap(false, Ordering::Relaxed)
    }

    /// The namespace of the kubeconfig's context, or of the Pod.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The API server's URL.
    pub fn server(&self) -> &str {
        self.id.split_once(' ').map_or(&self.id, |(url, _)| url)
    }

    /// kube's client, with the kubeconfig's own identity.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// An object's JSON, if it exists.
    async fn fetch(&self, of: &Type, key: &Key) -> Result<Option<String>, ApiError> {
        let resource = self.resource(of).await?;
        match self.call(Method::GET, &resource.object(key), None).await {
            Ok(text) => Ok(Some(text)),
            Err(error) => Some(self.explain(of, &resource, error).await)
                .filter(|it| it.code != 404)
                .map_or(Ok(None), Err),
        }
    }

    /// Confirms that the API server answers and accepts the credentials.
    pub async fn check(&self) -> Result<(), ConnectError> {
        let reply = tokio::time::timeout(CONNECT_TIMEOUT, self.call(Method::GET, "/api", None)).await;
        let cause = match reply {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(error)) => error.message,
            Err(_) => format!("no answer within {CONNECT_TIMEOUT:?}"),
        };
        Err(ConnectError::Unreachable { url: self.route.clone(), cause })
    }
}

/// The configuration of a context, and its cluster's `proxy-url`.
async fn load(
    mut file: Kubeconfig,
    context: Option<String>,
) -> Result<(Config, Option<String>), ConnectError> {
    let chosen = context.as_ref().or(file.current_context.as_ref());
    let chosen = file.contexts.iter().find(|it| Some(&it.name) == chosen).and_then(|it| it.context.as_ref());
    let cluster = file.clusters.iter_mut().find(|it| chosen.is_some_and(|chosen| chosen.cluster == it.name));
    // Without a value here, kube would read HTTPS_PROXY, and fail on one that it cannot parse.
    let proxy = cluster.and_then(|it| it.cluster.as_mut()?.proxy_url.replace("unused".into()));
    let proxy = proxy.filter(|url| !url.is_empty());
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(file, &options).await;
    let mut config = config.map_err(|error| ConnectError::Config(causes(&error)))?;
    config.proxy_url = None;
    if let Some(told_to_plugin) = config.auth_info.exec.as_mut().and_then(|exec| exec.cluster.as_mut()) {
        told_to_plugin.proxy_url.clone_from(&proxy);
    }
    Ok((config, proxy))
}

/// Whether a user has credentials that kubectl prefers to an `exec` plugin's.
fn has_credentials(user: &AuthInfo) -> bool {
    let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
    let has_token = user.token.is_some() || user.token_file.is_some() || user.auth_provider.is_some();
    has_certificate || has_token || user.username.is_some()
}

/// The first field that would have the host read a file or run a program.
fn outside_reference(file: &Kubeconfig) -> Option<&'static str> {
    let users = file.auth_infos.iter().filter_map(|named| named.auth_info.as_ref()).flat_map(|user| {
        [
            ("exec", user.exec.is_some()),
            ("auth-provider", user.auth_provider.is_some()),
            ("tokenFile", user.token_file.is_some()),
            ("client-certificate", user.client_certificate.is_some()),
            ("client-key", user.client_key.is_some()),
        ]
    });
    let clusters = file.clusters.iter().filter_map(|named| named.cluster.as_ref());
    let clusters = clusters.map(|cluster| ("certificate-authority", cluster.certificate_authority.is_some()));
    users.chain(clusters).find_map(|(field, is_set)| is_set.then_some(field))
}

impl Cluster for Connection {
    fn id(&self) -> &str {
        &self.id
    }

    fn acts_as(&self) -> Option<&str> {
        self.user.as_ref()?.to_str().ok()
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

    fn write_over<'a>(
        &'a self,
        of: &'a Type,
        known: &'a Object,
        manager: &'a str,
        request: &'a Request,
    ) -> BoxFuture<'a, Result<Reply, ApiError>> {
        Box::pin(self.perform_over(of, known, manager, request))
    }

    fn get<'a>(&'a self, of: &'a Type, key: &'a Key) -> BoxFuture<'a, Result<Option<Arc<Object>>, ApiError>> {
        Box::pin(async move {
            let text = self.fetch(of, key).await?;
            text.map(|text| crate::transport::object(&text, of).map(Arc::new)).transpose()
        })
    }

    fn try_deletion<'a>(
        &'a self,
        of: &'a Type,
        key: &'a Key,
    ) -> BoxFuture<'a, Result<Option<Arc<Object>>, ApiError>> {
        Box::pin(async move {
            // Orphaning takes a finalizer, and an object that lingers is in the reply.
            let options = serde_json::json!({"dryRun": ["All"], "propagationPolicy": "Orphan"});
            let path = format!("{}?dryRun=All", self.resource(of).await?.object(key));
            match self.call(Method::DELETE, &path, Some(("application/json", &options))).await {
                Ok(text) => Ok(crate::transport::object(&text, of).ok().map(Arc::new)),
                Err(error) if error.code == 404 => Ok(None),
                Err(error) => Err(error),
            }
        })
    }

    fn managed_fields<'a>(&'a self, of: &'a Type, key: &'a Key) -> BoxFuture<'a, Result<Value, ApiError>> {
        Box::pin(async move {
            let Some(text) = self.fetch(of, key).await? else { return Ok(Value::Null) };
            let object: Value = serde_json::from_str(&text).map_err(|error| lost(&error))?;
            Ok(object["metadata"]["managedFields"].clone())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_kubeconfig_may_name_no_file_and_no_program() {
        let with = |cluster: &str, user: &str| {
            let text = format!(
                "clusters: [{{name: c, cluster: {{{cluster}}}}}]\nusers: [{{name: u, user: {{{user}}}}}]"
            );
            outside_reference(&Kubeconfig::from_yaml(&text).unwrap())
        };
        assert_eq!(with("certificate-authority-data: eA==", "token: x"), None);
        assert_eq!(with("certificate-authority: ca.crt", ""), Some("certificate-authority"));
        assert_eq!(with("", "exec: {command: x}"), Some("exec"));
        assert_eq!(with("", "auth-provider: {name: gcp}"), Some("auth-provider"));
        for field in ["tokenFile", "client-certificate", "client-key"] {
            assert_eq!(with("", &format!("{field}: x")), Some(field));
        }
    }
}

use std::{
    fmt,
    path::{Path, PathBuf},
};

use kube::Client;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{
    Error,
    apply::apply,
    credentials::Credentials,
    etcd::{Etcd, Revision, Snapshot},
    nodes::Simulation,
    port::Port,
    process::{Process, Scope},
    servers::{AUDIT_LOG, Store},
};

/// A running control plane. Dropping it kills its processes and removes its files.
pub struct ControlPlane {
    url: String,
    kubeconfig: PathBuf,
    client: Client,
    credentials: Credentials,
    // These are dropped in order: clients before servers, and servers before their ports and files.
    nodes: Simulation,
    servers: Mutex<Servers>,
    port: Port,
    scope: Scope,
}

struct Servers {
    controller_manager: Option<Process>,
    /// A restore has stopped the controller manager, which comes back with the API server.
    lacks_controller_manager: bool,
    api: ApiServer,
    further: Vec<(Process, Port)>,
    store: Store,
}

enum ApiServer {
    Stopped,
    Serving { process: Process },
    Hidden { _process: Process, _port: Port, client: Client },
}

impl ControlPlane {
    /// Starts etcd and the API server on fresh ports.
    pub(crate) async fn start(audit: bool, flags: &[String]) -> Result<Self, Error> {
        let scope = Scope::new().map_err(Error::io("prepare a temporary directory and its clean-up"))?;
        let port = Port::reserve()?;
        let url = port.url();
        let credentials = Credentials::generate()?;
        credentials.write(scope.dir(), &url)?;
        let client = credentials.client(&url).await?;

        let mut store = Store { etcd: Etcd::start(&scope, &credentials).await?, audit, flags: flags.into() };
        let api = ApiServer::Serving { process: store.api_server(&scope, &port, &client).await? };
        let nodes = Simulation::start(client.clone(), credentials.server_config()?).await?;
        let servers = Mutex::new(Servers {
            controller_manager: None,
            lacks_controller_manager: false,
            api,
            further: Vec::new(),
            store,
        });
        let kubeconfig = scope.dir().join("kubeconfig");
        Ok(Self { url, kubeconfig, client, credentials, nodes, servers, port, scope })
    }

    pub(crate) async fn start_controller_manager(&self) -> Result<(), Error> {
        self.nodes.begin();
        let mut servers = self.servers.lock().await;
        servers.controller_manager = Some(servers.store.controller_manager(&self.scope, &self.client).await?);
        Ok(())
    }

    /// A self-contained kubeconfig for the user `admin`, who may do anything. The servers' logs are beside it.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A private directory that is removed with the control plane.
    pub fn dir(&self) -> &Path {
        self.scope.dir()
    }

    /// The servers' process group. A process that is started in it ends with the control plane.
    pub fn process_group(&self) -> i32 {
        self.scope.process_group()
    }

    /// One `audit.k8s.io/v1` Event per line, for each answered write and each read by a ServiceAccount.
    /// It exists with [`Builder::audit`](crate::Builder::audit).
    pub fn audit_log(&self) -> PathBuf {
        self.dir().join(AUDIT_LOG)
    }

    /// A client that acts as `admin`.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// The API server's address, such as `https://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The certificate of the authority that signed the API server's.
    pub fn ca_pem(&self) -> &str {
        &self.credentials.ca_pem
    }

    /// Applies an object of any kind on the server, taking over fields that others own, and returns it as
    /// stored. The namespace defaults to `default`. A CRD's kind is ready for use when this returns.
    pub async fn apply(&self, object: &Value) -> Result<Value, Error> {
        let client = match &self.servers.lock().await.api {
            ApiServer::Hidden { client, .. } => client.clone(),
            ApiServer::Serving { .. } | ApiServer::Stopped => self.client(),
        };
        apply(&client, object).await
    }

    /// Adds a simulated node with extra labels. A Node made in any other way is left alone, with its Pods.
    pub async fn add_node(&self, name: &str, labels: &[(&str, &str)]) -> Result<(), Error> {
        self.nodes.add(name, labels).await
    }

    /// Changes a node's `lastHeartbeatTime` and nothing else. Nodes send no heartbeats unasked.
    pub async fn heartbeat(&self, node: &str) -> Result<(), Error> {
        self.nodes.heartbeat(node).await
    }

    /// Kills the API server, as a crash would. Its data stays in etcd.
    pub async fn stop_api_server(&self) {
        self.servers.lock().await.api = ApiServer::Stopped;
    }

    /// Moves the API server to another port, known only to [`apply`](Self::apply) and the client returned.
    ///
    /// Everyone else, nodes and controllers included, is refused until
    /// [`start_api_server`](Self::start_api_server). A watch resumed then from before a change that was made
    /// meanwhile gets `410 Gone`, because a new API server has no history.
    pub async fn cut_off_clients(&self) -> Result<Client, Error> {
        let mut servers = self.servers.lock().await;
        servers.api = ApiServer::Stopped;
        let port = Port::reserve()?;
        let client = self.credentials.client(&port.url()).await?;
        let process = servers.store.api_server(&self.scope, &port, &client).await?;
        servers.api = ApiServer::Hidden { _process: process, _port: port, client: client.clone() };
        Ok(client)
    }

    /// Brings the API server back at [`url`](Self::url) with its data, unless it is there already.
    pub async fn start_api_server(&self) -> Result<(), Error> {
        let mut servers = self.servers.lock().await;
        if let ApiServer::Serving { process } = &mut servers.api
            && process.check().is_ok()
        {
            return Ok(());
        }
        servers.api = ApiServer::Stopped;
        let process = servers.store.api_server(&self.scope, &self.port, &self.client).await?;
        servers.api = ApiServer::Serving { process };
        if std::mem::take(&mut servers.lacks_controller_manager) {
            drop(servers);
            self.start_controller_manager().await?;
        }
        Ok(())
    }

    /// Starts a further API server on the same etcd, and returns its address. The same credentials work there.
    pub async fn add_api_server(&self) -> Result<String, Error> {
        let mut servers = self.servers.lock().await;
        let port = Port::reserve()?;
        let url = port.url();
        let client = self.credentials.client(&url).await?;
        let process = servers.store.api_server(&self.scope, &port, &client).await?;
        servers.further.push((process, port));
        Ok(url)
    }

    /// Takes a snapshot of etcd, while everything goes on running.
    pub async fn snapshot(&self) -> Result<Snapshot, Error> {
        self.servers.lock().await.store.etcd.snapshot(&self.scope).await
    }

    /// Kills every server, and starts etcd again from a snapshot. All that was written since is lost.
    ///
    /// [`start_api_server`](Self::start_api_server) then brings back the first API server and the controller manager.
    pub async fn restore(&self, snapshot: &Snapshot, revision: Revision) -> Result<(), Error> {
        let mut servers = self.servers.lock().await;
        servers.lacks_controller_manager |= servers.controller_manager.take().is_some();
        servers.api = ApiServer::Stopped;
        servers.further.clear();
        servers.store.etcd.restore(&self.scope, snapshot, revision).await
    }

    /// Does what dropping does, without blocking the runtime while the processes end.
    pub async fn shutdown(self) {
        // If the task cannot run, it is dropped, and the control plane with it.
        let _ = tokio::task::spawn_blocking(move || drop(self)).await;
    }
}

impl fmt::Debug for ControlPlane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ControlPlane")
            .field("url", &self.url)
            .field("kubeconfig", &self.kubeconfig)
            .finish_non_exhaustive()
    }
}

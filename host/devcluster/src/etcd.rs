//! The real etcd: starting it, taking a snapshot, and restoring one.

use std::{fs, net::Ipv4Addr};

use axum::http::Request;
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::Client;
use serde_json::{Value, json};
use tempfile::TempPath;
use tenon_tools::Tool;
use tokio::net::TcpStream;

use crate::{
    Error,
    credentials::Credentials,
    port::Port,
    process::{Process, Scope},
    servers::{path_flag, wait},
};

const DATA_DIR: &str = "etcd";
/// Outside the API server's prefix.
const BUMP_KEY: &str = "/tenon-devcluster/bump";

/// All that etcd held at one moment. Its file is removed when it is dropped.
#[derive(Debug)]
pub struct Snapshot(TempPath);

/// Where the revision of a restored etcd stands, and so which resource versions it hands out next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revision {
    /// At the snapshot's, so the versions of the lost history are used a second time.
    Rewound,
    /// Past the lost history, and compacted, as `etcdutl snapshot restore --bump-revision --mark-compacted` leaves it.
    Bumped,
}

/// A running etcd.
pub(crate) struct Etcd {
    pub(crate) process: Process,
    pub(crate) port: Port,
    peer_port: Port,
    /// Leads to its JSON gateway.
    client: Client,
}

impl Etcd {
    pub(crate) async fn start(scope: &Scope, credentials: &Credentials) -> Result<Self, Error> {
        let (port, peer_port) = (Port::reserve()?, Port::reserve()?);
        let client = credentials.component_client(&port.url()).await?;
        Ok(Self { process: serve(scope, &port, &peer_port).await?, port, peer_port, client })
    }

    pub(crate) async fn snapshot(&self, scope: &Scope) -> Result<Snapshot, Error> {
        let file = tempfile::Builder::new().prefix("snapshot-").tempfile_in(scope.dir());
        let file = file.map_err(Error::io("make a file for the snapshot"))?.into_temp_path();
        let (endpoint, path) = (format!("--endpoints={}", self.port.url()), file.display().to_string());
        let args =
            ["snapshot", "save", &path, &endpoint, "--cacert=ca.crt", "--cert=tls.crt", "--key=tls.key"];
        scope.spawn(Tool::ETCDCTL, &args).await?.finish().await?;
        Ok(Snapshot(file))
    }

    /// Nothing else may write meanwhile.
    pub(crate) async fn restore(
        &mut self,
        scope: &Scope,
        snapshot: &Snapshot,
        revision: Revision,
    ) -> Result<(), Error> {
        let lost = self.advance().await?;
        self.process.kill();
        fs::remove_dir_all(scope.dir().join(DATA_DIR)).map_err(Error::io("remove etcd's data"))?;
        let (path, member) = (snapshot.0.display().to_string(), member_flags(scope, &self.peer_port));
        let args: Vec<_> =
            ["snapshot", "restore", &path].into_iter().chain(member.iter().map(|it| &**it)).collect();
        scope.spawn(Tool::ETCDCTL, &args).await?.finish().await?;
        self.process = serve(scope, &self.port, &self.peer_port).await?;
        if revision == Revision::Bumped {
            // The flags that do this in one step came with etcd 3.5.10.
            while self.advance().await? < lost {}
            self.call("compaction", json!({"revision": lost.to_string()})).await?;
        }
        Ok(())
    }

    /// Makes one more revision, and returns it.
    async fn advance(&self) -> Result<u64, Error> {
        let reply = self.call("put", json!({"key": BASE64_STANDARD.encode(BUMP_KEY)})).await?;
        let revision = reply["header"]["revision"].as_str().and_then(|revision| revision.parse().ok());
        let unread = || Error::io("read etcd's revision")(std::io::Error::other(reply.to_string()));
        revision.ok_or_else(unread)
    }

    async fn call(&self, method: &str, body: Value) -> Result<Value, Error> {
        let send = async {
            let request = Request::post(format!("/v3/kv/{method}")).body(body.to_string().into_bytes());
            self.client.request(request.map_err(kube::Error::HttpError)?).await
        };
        send.await.map_err(Error::api(format!("ask etcd for a {method}")))
    }
}

/// Who the one member is. A restore must be told the same as the server.
fn member_flags(scope: &Scope, peer_port: &Port) -> [String; 4] {
    [
        "--name=dev".into(),
        path_flag(scope, "data-dir", DATA_DIR),
        format!("--initial-advertise-peer-urls={}", peer_port.url()),
        format!("--initial-cluster=dev={}", peer_port.url()),
    ]
}

async fn serve(scope: &Scope, port: &Port, peer_port: &Port) -> Result<Process, Error> {
    let (url, member) = (port.url(), member_flags(scope, peer_port));
    let args = [
        "--unsafe-no-fsync",
        &format!("--listen-client-urls={url}"),
        &format!("--advertise-client-urls={url}"),
        &format!("--listen-peer-urls={}", peer_port.url()),
        "--cert-file=tls.crt",
        "--key-file=tls.key",
        "--trusted-ca-file=ca.crt",
        "--client-cert-auth",
        "--peer-cert-file=tls.crt",
        "--peer-key-file=tls.key",
        "--peer-trusted-ca-file=ca.crt",
        "--peer-client-cert-auth",
    ];
    let args: Vec<_> = member.iter().map(|flag| &**flag).chain(args).collect();
    let mut etcd = scope.spawn(Tool::ETCD, &args).await?;
    let address = (Ipv4Addr::LOCALHOST, port.number);
    wait(&mut etcd, None, || async move { TcpStream::connect(address).await.is_ok() }).await?;
    Ok(etcd)
}

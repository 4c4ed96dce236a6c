//! A proxy that speaks HTTP, HTTPS and SOCKS5 on one port, wants a login, and leads only to one API server.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::Value;
use tenon_tests::Namespace;
use tokio::{
    io::{
        AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, copy_bidirectional,
    },
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::TlsAcceptor;

/// To the rules for proxies this is a name like any other. The system reads it as 127.0.0.1, with no look-up.
pub(crate) const NAME: &str = "127.1";

pub(crate) struct Relay {
    pub(crate) address: String,
    route: Arc<Route>,
    _server: JoinSet<()>,
}

struct Route {
    port: u16,
    tls: TlsAcceptor,
    /// The host that each tunnel was asked for.
    hosts: Mutex<Vec<String>>,
}

impl Relay {
    /// It serves with the control plane's own certificate.
    pub(crate) async fn start(ns: &Namespace) -> Result<Self> {
        let certificate = CertificateDer::from_pem_file(ns.cluster.dir().join("tls.crt"))?;
        let key = PrivateKeyDer::from_pem_file(ns.cluster.dir().join("tls.key"))?;
        #[expect(deprecated, reason = "kube uses ring too")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let tls = tls.with_no_client_auth().with_single_cert(vec![certificate], key)?;
        let port = url::Url::parse(ns.cluster.url())?.port().context("the API server has no port")?;
        let route = Arc::new(Route { port, tls: Arc::new(tls).into(), hosts: Mutex::default() });
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let mut relay = Self {
            address: listener.local_addr()?.to_string(),
            route: route.clone(),
            _server: JoinSet::new(),
        };
        relay._server.spawn(async move {
            let mut tunnels = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                tunnels.spawn(route.clone().serve(client));
            }
        });
        Ok(relay)
    }

    /// Its URL, with the login.
    pub(crate) fn url(&self, scheme: &str) -> String {
        format!("{scheme}://me:p%40ss@{}", self.address)
    }

    /// The hosts that it was asked for since the last call.
    pub(crate) fn take_hosts(&self) -> Vec<String> {
        let mut hosts = std::mem::take(&mut *self.route.hosts.lock());
        hosts.dedup();
        hosts
    }

    /// Has a kubeconfig reach its server as [`NAME`].
    pub(crate) fn rename_server(&self, mut kubeconfig: Value) -> Value {
        let cluster = &mut kubeconfig["clusters"][0]["cluster"];
        cluster["server"] = format!("https://{NAME}:{}", self.route.port).into();
        cluster["tls-server-name"] = "localhost".into();
        kubeconfig
    }
}

impl Route {
    async fn serve(self: Arc<Self>, client: TcpStream) -> Result<()> {
        let mut first = [0];
        client.peek(&mut first).await?;
        match first {
            [5] => self.socks(client).await,
            [22] => self.http(self.tls.accept(client).await?).await,
            _ => self.http(client).await,
        }
    }

    async fn http(&self, client: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
        let (mut client, mut head) = (BufReader::new(client), String::new());
        while client.read_line(&mut head).await? > "\r\n".len() {}
        if !head.contains("Proxy-Authorization: Basic bWU6cEBzcw==\r\n") {
            return Ok(client.write_all(b"HTTP/1.1 407 Log In\r\n\r\n").await?);
        }
        let target = head.strip_prefix("CONNECT ").and_then(|rest| rest.split_once(' ')?.0.split_once(':'));
        let (host, port) = target.context("no CONNECT")?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        self.join(client, host.into(), port.parse()?).await
    }

    async fn socks(&self, mut client: TcpStream) -> Result<()> {
        async fn counted(client: &mut TcpStream) -> Result<Vec<u8>> {
            let mut bytes = vec![0; client.read_u8().await?.into()];
            client.read_exact(&mut bytes).await?;
            Ok(bytes)
        }
        client.read_u8().await?;
        ensure!(counted(&mut client).await?.contains(&2), "no login is offered");
        client.write_all(&[5, 2]).await?;
        client.read_u8().await?;
        ensure!(
            counted(&mut client).await? == b"me" && counted(&mut client).await? == b"p@ss",
            "a wrong login"
        );
        client.write_all(&[1, 0]).await?;
        ensure!(client.read_u32().await?.to_be_bytes() == [5, 1, 0, 3], "no request for a name");
        let (host, port) = (String::from_utf8(counted(&mut client).await?)?, client.read_u16().await?);
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        self.join(client, host, port).await
    }

    async fn join(
        &self,
        mut client: impl AsyncRead + AsyncWrite + Unpin,
        host: String,
        port: u16,
    ) -> Result<()> {
        ensure!(port == self.port, "another port");
        self.hosts.lock().push(host);
        copy_bidirectional(&mut client, &mut TcpStream::connect(("127.0.0.1", self.port)).await?).await?;
        Ok(())
    }
}

//! A Caddy on loopback that ends with its test.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_tests::{Cluster, eventually, http_client};
use tenon_tools::Tool;
use tokio::net::TcpSocket;

/// A free port. The socket never listens: it keeps other tests away, and lets a server come and go.
pub(crate) struct Port {
    pub(crate) number: u16,
    _socket: TcpSocket,
}

impl Port {
    pub(crate) fn reserve() -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        Ok(Self { number: socket.local_addr()?.port(), _socket: socket })
    }

    pub(crate) fn address(&self) -> String {
        format!("127.0.0.1:{}", self.number)
    }
}

pub(crate) struct Caddy {
    child: Option<Child>,
    admin: Port,
    process_group: i32,
    dir: TempDir,
}

impl Caddy {
    pub(super) async fn new(cluster: &Cluster) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("caddy-").tempdir_in(cluster.dir())?;
        let mut caddy =
            Self { child: None, admin: Port::reserve()?, process_group: cluster.process_group(), dir };
        caddy.start().await?;
        Ok(caddy)
    }

    /// Starts it with no listeners.
    pub(super) async fn start(&mut self) -> Result<()> {
        let (dir, admin) =
            (self.dir.path(), json!({"listen": self.admin.address(), "config": {"persist": false}}));
        fs::write(
            dir.join("caddy.json"),
            json!({"admin": admin, "apps": {"http": {"servers": {}}}}).to_string(),
        )?;
        let log = File::create(dir.join("log"))?;
        let mut command = Command::new(tenon_tools::find(Tool::CADDY)?);
        command.args(["run", "--config", "caddy.json"]).current_dir(dir).process_group(self.process_group);
        command.env_clear().envs(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, dir)));
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        self.child = Some(command.spawn().context("cannot run caddy")?);
        if let Err(error) = eventually("Caddy answers", async || self.get("/config/").await).await {
            bail!("{error:#}\n{}", fs::read_to_string(dir.join("log"))?);
        }
        Ok(())
    }

    pub(super) fn stop(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.admin.address())
    }

    /// Reads from the admin API.
    pub(crate) async fn get(&self, path: &str) -> Result<Value> {
        Ok(fetch(&format!("{}{path}", self.url())).await?.error_for_status()?.json().await?)
    }

    /// Writes to the admin API, as another client would.
    pub(super) async fn put(&self, path: &str, value: &Value) -> Result<()> {
        http_client()?.put(format!("{}{path}", self.url())).json(value).send().await?.error_for_status()?;
        Ok(())
    }
}

impl Drop for Caddy {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A GET on a new connection. It is tried twice, because Caddy can drop a connection while it reloads.
pub(super) async fn fetch(url: &str) -> Result<reqwest::Response> {
    let client = http_client()?;
    match client.get(url).send().await {
        Ok(response) => Ok(response),
        Err(_) => Ok(client.get(url).send().await?),
    }
}

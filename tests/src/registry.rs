//! A real OCI registry on loopback, and the real cosign to sign what is in it.

use std::{
    fs::{self, File},
    net::Ipv4Addr,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tenon_devcluster::tools::{self, Tool};
use tokio::net::TcpSocket;

use crate::{Host, eventually, wait::PATIENCE};

/// Stops the server and removes its directory when its input ends, which happens however this process ends.
const KEEPER: &str = r#""$1" serve config.json & read -r _; kill -s KILL $!; wait; rm -rf -- "$2""#;

/// [`Registry::USER`], and [`Registry::PASSWORD`] under the cheapest bcrypt.
const HTPASSWD: &str = "tenon:$2b$04$xmsbfWFqwqDfIDLasRchru.VIM7DQVmWeuD9ppiK2OtYefjTBQwcG\n";

/// How a [`Registry`] is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Plain HTTP, for anyone.
    Open,
    /// Plain HTTP, with [`Registry::USER`] and [`Registry::PASSWORD`].
    Password,
    /// HTTPS, for anyone who trusts [`Registry::certificate`].
    Tls,
}

/// Where cosign puts a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignatureFormat {
    /// Under a `.sig` tag, as cosign 2 does by default.
    Tag,
    /// In a bundle that refers to the manifest, as cosign 3 does by default.
    Bundle,
}

/// The files of `cosign generate-key-pair`.
#[derive(Debug)]
pub struct KeyPair {
    /// For `--cosign-key`.
    pub public: PathBuf,
    private: PathBuf,
}

/// Debian's `docker-registry`. It leaves no process or file behind, even if the test is killed.
#[derive(Debug)]
pub struct Registry {
    keeper: Child,
    dir: PathBuf,
    address: String,
    access: Access,
}

impl Registry {
    /// The one account of a registry with [`Access::Password`].
    pub const USER: &str = "tenon";
    /// Its password.
    pub const PASSWORD: &str = "correct-horse";

    /// Starts an empty registry.
    pub async fn start(access: Access) -> Result<Self> {
        let program = find(Tool::REGISTRY).await?;
        let dir = tempfile::Builder::new().prefix("tenon-registry-").tempdir()?;
        let write = |name: &str, text: &str| fs::write(dir.path().join(name), text);
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": dir.path().join("storage")}},
            "http": {"addr": "127.0.0.1:0"},
        });
        match access {
            Access::Open => {}
            Access::Password => {
                write("htpasswd", HTPASSWD)?;
                config["auth"] = json!({"htpasswd": {"realm": "tests", "path": "htpasswd"}});
            }
            Access::Tls => {
                let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
                write("tls.crt", &pair.cert.pem())?;
                write("tls.key", &pair.signing_key.serialize_pem())?;
                config["http"]["tls"] = json!({"certificate": "tls.crt", "key": "tls.key"});
            }
        }
        write("config.json", &config.to_string())?;

        let log = File::create(dir.path().join("log"))?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", KEEPER, "tenon-registry"]).arg(program).arg(dir.path()).current_dir(&dir);
        command.env_clear().env("OTEL_TRACES_EXPORTER", "none").process_group(0);
        let keeper = command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log).spawn()?;
        let mut registry = Self { keeper, dir: dir.keep(), address: String::new(), access };
        registry.address = eventually("the registry listens", async || {
            let log = fs::read_to_string(registry.dir.join("log"))?;
            let address = log.split_once("listening on ").and_then(|(_, rest)| rest.split_once(['"', ',']));
            let Some((address, _)) = address else { bail!("its log is:\n{log}") };
            Ok(address.to_owned())
        })
        .await?;
        fs::create_dir(registry.dir.join("docker"))?;
        fs::write(registry.dir.join("docker/config.json"), registry.docker_config(Self::PASSWORD))?;
        Ok(registry)
    }

    /// `127.0.0.1:PORT`, as `--plain-http` takes it.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// A directory that ends with the registry.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The full reference of a name such as `policies/widget:1`.
    pub fn reference(&self, name: &str) -> String {
        format!("{}/{name}", self.address)
    }

    /// For `SSL_CERT_FILE`. It exists only with [`Access::Tls`].
    pub fn certificate(&self) -> PathBuf {
        self.dir.join("tls.crt")
    }

    /// The text of a pull secret for [`Self::USER`].
    pub fn docker_config(&self, password: &str) -> String {
        json!({"auths": {&self.address: {"username": Self::USER, "password": password}}}).to_string()
    }

    /// Where the registry keeps a blob or a manifest, which it serves without checking.
    pub fn blob_file(&self, digest: &str) -> Result<PathBuf> {
        let hex = digest.strip_prefix("sha256:").context("not a digest")?;
        let shard = hex.get(..2).context("not a digest")?;
        Ok(self.dir.join(format!("storage/docker/registry/v2/blobs/sha256/{shard}/{hex}/data")))
    }

    /// `tenon ARGS`, logged in and able to reach this registry. It trusts no other certificate authority.
    pub fn tenon(&self, args: &[&str]) -> Result<Command> {
        let mut command = Host::command(&self.dir.join("kubeconfig"))?;
        command.args(args).current_dir(&self.dir).envs(self.environment());
        if self.access != Access::Tls {
            command.args(["--plain-http", &self.address]);
        }
        Ok(command)
    }

    /// Runs `tenon push` to a name such as `policies/widget:1`, and returns the full reference by digest.
    pub async fn push(&self, module: &Path, name: &str) -> Result<String> {
        let mut command = self.tenon(&["push"])?;
        command.arg(module).arg(self.reference(name));
        Ok(stdout(command).await?.trim_end().to_owned())
    }

    /// Makes a new pair of keys.
    pub async fn key_pair(&self, name: &str) -> Result<KeyPair> {
        self.cosign(&["generate-key-pair", "--output-key-prefix", name]).await?;
        let file = |extension| self.dir.join(format!("{name}.{extension}"));
        Ok(KeyPair { public: file("pub"), private: file("key") })
    }

    /// Signs a full reference by digest.
    pub async fn sign(&self, pinned: &str, keys: &KeyPair, format: SignatureFormat) -> Result<()> {
        let format = format!("--new-bundle-format={}", format == SignatureFormat::Bundle);
        self.cosign_with(keys, &["sign", &format, pinned]).await
    }

    /// Runs a cosign command that signs, with no transparency log or other service.
    pub async fn cosign_with(&self, keys: &KeyPair, args: &[&str]) -> Result<()> {
        let key = format!("--key={}", keys.private.display());
        self.cosign(&[args, &[&key, "--yes", "--tlog-upload=false", "--use-signing-config=false"]].concat())
            .await
    }

    async fn cosign(&self, args: &[&str]) -> Result<()> {
        // Go sends all but loopback traffic to the proxy, which is a port that is held and not listened on.
        let dead_end = TcpSocket::new_v4()?;
        dead_end.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let proxy = format!("http://{}", dead_end.local_addr()?);
        let mut command = Command::new(find(Tool::COSIGN).await?);
        command.args(args).current_dir(&self.dir).env_clear().envs(self.environment()).stdin(Stdio::null());
        command.envs([("HTTP_PROXY", &*proxy), ("HTTPS_PROXY", &proxy), ("COSIGN_PASSWORD", "")]);
        stdout(command).await.map(drop)
    }

    fn environment(&self) -> [(&str, PathBuf); 3] {
        [
            ("HOME", self.dir.clone()),
            ("DOCKER_CONFIG", self.dir.join("docker")),
            ("SSL_CERT_FILE", self.certificate()),
        ]
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        // Waiting closes the keeper's input first.
        let _ = self.keeper.wait();
    }
}

async fn find(tool: Tool) -> Result<PathBuf> {
    Ok(tokio::task::spawn_blocking(move || tools::find(tool)).await??)
}

/// Runs a command that must succeed, and returns what it printed.
pub async fn stdout(command: Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = tokio::process::Command::from(command).kill_on_drop(true).output();
    let output =
        tokio::time::timeout(PATIENCE, output).await.with_context(|| format!("{program} ran on"))??;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} ended with {}: {stderr}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

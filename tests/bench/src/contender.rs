//! Starting Tenon or one of its peers. `cargo xtask bench` builds the peers into `target/peers`.

use std::{fmt, fs, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use tenon_tests::{Host, Launch, Namespace, files};

/// The name in the `widget-share` fixture.
const PLACEHOLDER: &[u8] = b"share-000";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Contender {
    Tenon,
    ControllerRuntime,
    KubeRs,
    Kopf,
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tenon => "Tenon",
            Self::ControllerRuntime => "controller-runtime",
            Self::KubeRs => "kube-rs",
            Self::Kopf => "kopf",
        })
    }
}

impl Contender {
    /// Prepares one process for all Widgets.
    pub(crate) async fn for_all(self, ns: &Namespace) -> Result<Launch> {
        match self {
            Self::Tenon => tenon(ns, &[files::policy("widget")?]).await,
            _ => self.peer(ns, None),
        }
    }

    /// Prepares one process for all WebApps. Only controller-runtime has such a peer.
    pub(crate) async fn for_apps(self, ns: &Namespace) -> Result<Launch> {
        match self {
            Self::Tenon => tenon(ns, &[files::policy("webapp")?]).await,
            _ => self.peer(ns, Some("--webapp")),
        }
    }

    /// Prepares a controller for each of these shares: one host, or as many processes.
    pub(crate) async fn for_shares(self, ns: &Namespace, shares: &[String]) -> Result<Vec<Launch>> {
        if self != Self::Tenon {
            return shares.iter().map(|share| self.peer(ns, Some(share))).collect();
        }
        let modules = shares.iter().map(|share| share_module(ns, share)).collect::<Result<Vec<_>>>()?;
        Ok(vec![tenon(ns, &modules).await?])
    }

    fn peer(self, ns: &Namespace, argument: Option<&str>) -> Result<Launch> {
        let program = if self == Self::Kopf { "kopf/bin/python".into() } else { self.to_string() };
        let program = files::target("peers")?.join(program);
        ensure!(program.exists(), "{} is missing: run `cargo xtask bench`", program.display());
        let mut command = Command::new(program);
        command.env_clear().env("KUBECONFIG", ns.cluster.kubeconfig()).env("USER", "bench");
        command.args((self == Self::Kopf).then(|| files::repository("tests/peers/kopf/controller.py")));
        command.args(argument);
        Ok(Launch::wrapped(ns, command)?.quiet())
    }
}

/// The contenders in the order of one round. Each round starts with another, so that drift favours none.
pub(crate) fn turns(contenders: &[Contender], round: usize) -> impl Iterator<Item = Contender> {
    contenders.iter().copied().cycle().skip(round).take(contenders.len())
}

/// The name of a share, from 0 to 999.
pub(crate) fn share(number: usize) -> String {
    format!("share-{number:03}")
}

/// A host whose modules are compiled already, and which like its peers neither logs each write nor remembers it.
pub(crate) async fn tenon(ns: &Namespace, modules: &[PathBuf]) -> Result<Launch> {
    for module in modules {
        compile(Host::command(ns.cluster.kubeconfig())?, module).await?;
    }
    Ok(ns.host(modules)?.args(["--explain-memory", "0"]).env("RUST_LOG", "info,tenon_engine=warn").quiet())
}

/// Has this `tenon` load a module, which leaves it in its cache of compiled ones.
pub(crate) async fn compile(mut tenon: Command, module: &PathBuf) -> Result<()> {
    tenon.arg("inspect").arg(module);
    let output = tokio::process::Command::from(tenon).output().await.context("cannot run tenon")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// A host with `caddy-lb` among its modules. No rule lets that call out, so it only reads.
pub(crate) async fn with_caddy_lb(ns: &Namespace, others: &[PathBuf]) -> Result<Launch> {
    let launch = tenon(ns, &[others, &[files::policy("caddy-lb")?]].concat()).await?;
    launch.settings("caddy-lb", &serde_json::json!({"adminUrl": "http://caddy.invalid"}))
}

/// A module that is compiled apart from every other share's, and has no memory in common with them.
fn share_module(ns: &Namespace, share: &str) -> Result<PathBuf> {
    let mut bytes = fs::read(files::fixture("widget-share")?)?;
    while let Some(at) = bytes.windows(PLACEHOLDER.len()).position(|text| text == PLACEHOLDER)
        && share.as_bytes() != PLACEHOLDER
    {
        bytes[at..at + PLACEHOLDER.len()].copy_from_slice(share.as_bytes());
    }
    save(ns, share, &bytes)
}

/// `widget` under another digest.
pub(crate) fn widget_twin(ns: &Namespace) -> Result<PathBuf> {
    let custom_section = b"\x00\x05\x04twin";
    save(ns, "twin", &[&fs::read(files::policy("widget")?)?[..], custom_section].concat())
}

fn save(ns: &Namespace, name: &str, module: &[u8]) -> Result<PathBuf> {
    let path = ns.cluster.dir().join(format!("{name}.wasm"));
    fs::write(&path, module).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

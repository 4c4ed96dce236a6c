//! `tenon run`: local modules, as the kubeconfig's user.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tenon_cluster::{Connection, Target};
use tenon_engine::Cache;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use super::supervise::{Host, Supervisor};
use crate::{input, logging};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon run widget.wasm
  tenon run workflow.wasm --settings limits.yaml -n chaos --dry-run
  tenon run widget.wasm workflow.wasm --settings workflow=limits.yaml";

/// How long passes in flight get to finish. Kubernetes allows a Pod 30 seconds by default.
const DRAIN: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// .wasm files. Each runs as a policy named as in its manifest
    #[arg(required = true, value_name = "MODULE")]
    modules: Vec<PathBuf>,
    /// A YAML or JSON file of settings. With several modules, name the policy
    #[arg(long, value_name = "[POLICY=]FILE")]
    settings: Vec<String>,
    /// Log what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Work only in this namespace; repeatable [default: all]
    #[arg(short, long = "namespace", value_name = "NAMESPACE")]
    namespaces: Vec<String>,
    /// The kubeconfig to use, in place of KUBECONFIG
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
    /// How to write the log. RUST_LOG chooses what goes in it
    #[arg(long, value_enum, default_value_t)]
    log_format: logging::Format,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    logging::start(args.log_format);
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut signalled = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
    let stop = CancellationToken::new();
    let mut running = std::pin::pin!(async {
        let Some(supervisors) = stop.run_until_cancelled(start(args)).await else { return Ok(()) };
        futures::future::join_all(supervisors?.into_iter().map(|supervisor| supervisor.run(&stop))).await;
        anyhow::Ok(())
    });
    tokio::select! {
        result = &mut running => return result,
        () = signalled() => stop.cancel(),
    }
    tokio::select! {
        result = running => result?,
        () = signalled() => warn!("not waiting for passes in flight"),
        () = tokio::time::sleep(DRAIN) => warn!("passes in flight did not finish within {DRAIN:?}"),
    }
    info!("stopped");
    Ok(())
}

/// Checks everything that the user gave, so that no policy starts unless all can.
async fn start(args: Args) -> Result<Vec<Supervisor>> {
    let sandbox = input::sandbox()?;
    let mut loaded = Vec::new();
    for path in &args.modules {
        let stamp = input::Stamp::of(path);
        loaded.push((path, stamp, input::module(&sandbox, path).await?));
    }
    let names: Vec<_> = loaded.iter().map(|(_, _, module)| module.manifest().name.as_str()).collect();
    if let Some((_, name)) = names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
        bail!("two modules are named {name}, and would fight over the same objects");
    }
    let files = settings_files(&args.settings, &names)?;
    let mut grants = Vec::new();
    for ((path, _, module), file) in loaded.iter().zip(files) {
        let settings = file.as_deref().map_or(Ok(json!({})), input::settings)?;
        let place = || file.as_ref().unwrap_or(path).display().to_string();
        module.manifest().check_settings(&settings).with_context(place)?;
        grants.push(settings);
    }

    let connection = Connection::new(&Target { kubeconfig: args.kubeconfig, context: args.context }).await?;
    let (cache, cluster) = (Arc::new(Cache::default()), Arc::new(connection.clone()));
    let host = Arc::new(Host { sandbox, cache, cluster, namespaces: args.namespaces, dry_run: args.dry_run });
    let supervisors = loaded.into_iter().zip(grants).map(|((path, stamp, module), settings)| {
        Supervisor::new(host.clone(), path.clone(), stamp, module, settings)
    });
    let supervisors = supervisors.collect::<Result<_>>()?;
    connection.check().await?;
    Ok(supervisors)
}

/// Each policy's settings file.
fn settings_files(arguments: &[String], policies: &[&str]) -> Result<Vec<Option<PathBuf>>> {
    let mut files = vec![None; policies.len()];
    for argument in arguments {
        let named = argument.split_once('=');
        let named =
            named.and_then(|(name, file)| Some((policies.iter().position(|policy| *policy == name)?, file)));
        let (index, file) = match named {
            Some(named) => named,
            None if policies.len() == 1 => (0, argument.as_str()),
            None => bail!("--settings {argument}: write POLICY=FILE, with one of {}", policies.join(", ")),
        };
        ensure!(
            files[index].replace(file.into()).is_none(),
            "--settings is given twice for {}",
            policies[index]
        );
    }
    Ok(files)
}

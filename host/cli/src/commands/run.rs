//! `tenon run`: modules, as the kubeconfig's user.

use std::{collections::HashMap, path::Path, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tenon_api::{Clusters, Limits};
use tenon_client::module::Source;
use tenon_cluster::Connection;
use tenon_engine::Cache;
use tenon_operator::standalone::{self, LocalWebhooks, ModuleFile, Monitor, Supervisor};
use tenon_serve::{Certificate, Server};
use tracing::info;

use crate::{
    flags::{Kubeconfig, ObserveFlags, OutsideFlags, RegistryFlags},
    input, logging, signals,
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon run widget.wasm
  tenon run oci://example.com/policies/widget:1.0 --cosign-key cosign.pub
  tenon run workflow.wasm --settings limits.yaml -n chaos --dry-run
  tenon run bitflow.wasm --serve 0.0.0.0:8888
  tenon run pools.wasm --webhooks 172.17.0.1:9443
  tenon run caddy-lb.wasm --settings lb.yaml --allow http://127.0.0.1:2019/
  tenon run widget.wasm workflow.wasm --settings workflow=limits.yaml";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// .wasm files or oci:// references. Each runs as a policy named as in its manifest
    #[arg(required = true, value_name = "MODULE")]
    modules: Vec<Source>,
    /// A YAML or JSON file of settings. With several modules, name the policy
    #[arg(long, value_name = "[POLICY=]FILE")]
    settings: Vec<String>,
    /// Log what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Deletions and evictions by each policy in any minute. Further ones wait, and 0 holds back all
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().deletes())]
    deletes_per_minute: u32,
    /// Answer HTTP requests with a module's server export, at an address such as 0.0.0.0:8888
    #[arg(long, value_name = "[POLICY=]IP:PORT")]
    serve: Vec<String>,
    /// Serve HTTPS, with the tls.crt and tls.key in this directory
    #[arg(long, value_name = "[POLICY=]DIR", requires = "serve")]
    serve_tls: Vec<String>,
    /// Serve a module's webhooks at an address that the API server can reach, and register them until it stops
    #[arg(long, value_name = "[POLICY=]IP:PORT", conflicts_with = "dry_run")]
    webhooks: Vec<String>,
    /// Work only on the objects in this namespace; repeatable [default: all]
    #[arg(short, long = "namespace", value_name = "NAMESPACE")]
    namespaces: Vec<String>,
    #[command(flatten)]
    kubeconfig: Kubeconfig,
    /// How to write the log. RUST_LOG chooses what goes in it
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    log_format: logging::Format,
    #[command(flatten)]
    registries: RegistryFlags,
    #[command(flatten)]
    outside: OutsideFlags,
    #[command(flatten)]
    observe: ObserveFlags,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    logging::start(args.log_format);
    let cache = Arc::new(Cache::default());
    let telemetry = args.observe.start(cache.clone())?;
    signals::drain_on_signal(async |stop| {
        if let Some(supervisors) = stop.run_until_cancelled(start(args, cache, telemetry.monitor())).await {
            let each = supervisors?.into_iter().map(|(supervisor, server)| supervisor.run(server, stop));
            futures::future::join_all(each).await;
        }
        Ok(())
    })
    .await?;
    telemetry.finish().await;
    Ok(())
}

/// Checks everything that the user gave, so that no policy starts unless all can.
async fn start(args: Args, cache: Arc<Cache>, monitor: Monitor) -> Result<Vec<(Supervisor, Option<Server>)>> {
    let loader = args.registries.loader()?;
    let mut loaded = Vec::new();
    for source in &args.modules {
        let file = source.file().map(ModuleFile::new);
        loaded.push((source, file, loader.load(source).await?));
    }
    let names: Vec<_> = loaded.iter().map(|(_, _, module)| module.manifest().name.as_str()).collect();
    if let Some((_, name)) = names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
        bail!("two modules are named {name}, and would fight over the same objects");
    }
    let serving = loaded.iter().map(|(_, _, module)| module).filter(|module| module.serves());
    let serving: Vec<_> = serving.map(|module| module.manifest().name.as_str()).collect();
    ensure!(args.serve.is_empty() || !serving.is_empty(), "--serve: no module has a server export");
    ensure!(args.webhooks.is_empty() || !serving.is_empty(), "--webhooks: no module has any");
    let mut webhooks = HashMap::new();
    for (name, address) in by_policy("--webhooks", &args.webhooks, &serving)? {
        let parsed =
            address.parse().ok().with_context(|| format!("--webhooks {address}: expected IP:PORT"))?;
        let bound = LocalWebhooks::bind(parsed).await.with_context(|| format!("--webhooks {address}"))?;
        webhooks.insert(name.to_owned(), bound);
    }
    let files = by_policy("--settings", &args.settings, &names)?;
    let addresses = by_policy("--serve", &args.serve, &serving)?;
    let certificates = by_policy("--serve-tls", &args.serve_tls, &serving)?;
    let mut extras = Vec::new();
    for ((source, _, module), name) in loaded.iter().zip(&names) {
        let file = files.get(name).map(Path::new);
        let settings = file.map_or(Ok(json!({})), input::settings)?;
        module
            .configure(&settings)
            .await
            .with_context(|| file.map_or_else(|| source.to_string(), |file| file.display().to_string()))?;
        extras.push((settings, server(name, addresses.get(name), certificates.get(name)).await?));
    }

    let connection = Connection::new(&args.kubeconfig.target()).await?;
    let members = args.outside.members().await?.into_iter().collect();
    let host = Arc::new(standalone::Context {
        sandbox: loader.sandbox,
        cache,
        clusters: Clusters { own: connection.clone(), members },
        egress: args.outside.egress(Arc::new(connection.clone())),
        monitor,
        namespaces: args.namespaces,
        dry_run: args.dry_run,
        deletes_per_minute: args.deletes_per_minute,
    });
    let mut supervisors = Vec::new();
    for ((_, file, module), (settings, server)) in loaded.into_iter().zip(extras) {
        let webhooks = webhooks.remove(&module.manifest().name);
        supervisors.push((
            Supervisor::new(host.clone(), file, module, settings).await?.with_webhooks(webhooks),
            server,
        ));
    }
    connection.check().await?;
    Ok(supervisors)
}

pub(super) async fn server(
    policy: &str,
    address: Option<&&str>,
    certificate: Option<&&str>,
) -> Result<Option<Server>> {
    let Some(address) = address else {
        ensure!(certificate.is_none(), "--serve-tls: {policy} has no --serve");
        return Ok(None);
    };
    let parsed = address
        .parse()
        .ok()
        .with_context(|| format!("--serve {address}: expected IP:PORT, such as 0.0.0.0:8888"))?;
    let certificate =
        certificate.map(|directory| Certificate::in_directory(Path::new(directory))).transpose()?;
    let server =
        Server::bind(parsed, certificate).await.with_context(|| format!("cannot listen on {address}"))?;
    info!(policy, address = %server.address()?, "serving");
    Ok(Some(server))
}

/// Reads the `[POLICY=]VALUE` arguments of one flag. The policy may be left out if there is only one to choose.
fn by_policy<'a>(
    flag: &str,
    arguments: &'a [String],
    policies: &[&'a str],
) -> Result<HashMap<&'a str, &'a str>> {
    let mut values = HashMap::new();
    for argument in arguments {
        let (policy, value) =
            match (argument.split_once('=').filter(|(name, _)| policies.contains(name)), policies) {
                (Some(named), _) => named,
                (None, [only]) => (*only, argument.as_str()),
                (None, _) => {
                    bail!("{flag} {argument}: write POLICY= first, with one of {}", policies.join(", "))
                }
            };
        ensure!(values.insert(policy, value).is_none(), "{flag} is given twice for {policy}");
    }
    Ok(values)
}

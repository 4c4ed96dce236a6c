//! `tenon dev`: a project's policy on a local control plane, rebuilt and swapped on save.

mod builds;
mod cluster;
mod kubeconfig;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context as _, Result};
use tenon_api::{Clusters, Limits};
use tenon_client::{
    Client,
    module::{Loader, read},
};
use tenon_cluster::{Connection, Target};
use tenon_console::{Config, Console, Policies};
use tenon_engine::Cache;
use tenon_operator::standalone::{Context, LocalWebhooks, ModuleFile, Supervisor};
use tenon_project::Project;
use tenon_sandbox::{MAX_MODULE_BYTES, Sandbox};
use tokio_util::sync::CancellationToken;
use tracing::{error, warn};

use self::{builds::Builds, cluster::DevCluster, kubeconfig::KubeconfigLink};
use super::run::server;
use crate::{
    flags::{ObserveFlags, OutsideFlags, RegistryFlags, Telemetry},
    input, logging, output,
    signals::drain_on_signal,
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon dev
  tenon dev greeter --settings greeter/settings.yaml
  tenon dev --serve 127.0.0.1:8888 --allow http://127.0.0.1:2019/";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The project, or a directory in it
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// A YAML or JSON file of settings. Saving it restarts the policy
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// How many simulated nodes the cluster has. They run no containers
    #[arg(long, value_name = "COUNT", default_value_t = 2)]
    nodes: u8,
    /// Answer HTTP requests with the module's server export, at an address such as 127.0.0.1:8888
    #[arg(long, value_name = "IP:PORT")]
    serve: Option<SocketAddr>,
    /// Serve HTTPS, with the tls.crt and tls.key in this directory
    #[arg(long, value_name = "DIR", requires = "serve")]
    serve_tls: Option<String>,
    /// The loopback address of the console. With the port 0, the system chooses one
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    console: SocketAddr,
    /// How to write the log. RUST_LOG chooses what goes in it
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    log_format: logging::Format,
    #[command(flatten)]
    observe: ObserveFlags,
    #[command(flatten)]
    outside: OutsideFlags,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    logging::start(args.log_format);
    let project = Project::find(&args.dir)?;
    // A mistyped path should not wait for a build to be told.
    args.settings.as_deref().map(input::settings).transpose()?;
    let console = Console::bind(args.console).await.context("--console")?;
    let (link, sandbox) = (KubeconfigLink::take(&project)?, input::sandbox()?);
    let mut builds = Builds::new(&project, &sandbox, args.settings.as_deref(), args.serve.is_some());
    drain_on_signal(async |stop| {
        let starting = start(&args, &sandbox, &link, &mut builds);
        let Some(started) = stop.run_until_cancelled(starting).await else { return Ok(()) };
        let (cluster, host, telemetry) = started?;
        let console = start_console(console, &args, &host).await?;
        let rebuilding = async {
            loop {
                builds.until_saved().await;
                if let Err(error) = async { cluster.install(builds.next().await?).await }.await {
                    report(&cluster, &error);
                }
            }
        };
        let result = tokio::select! {
            result = host_policy(&args, &cluster, &host, stop) => result,
            never = rebuilding => never,
            () = console => Ok(()),
        };
        telemetry.finish().await;
        cluster.shutdown().await;
        result
    })
    .await
}

/// Builds first, because the garbage collector knows at once only the CRDs that the control plane starts with.
async fn start(
    args: &Args,
    sandbox: &Sandbox,
    link: &KubeconfigLink,
    builds: &mut Builds<'_>,
) -> Result<(DevCluster, Arc<Context>, Telemetry)> {
    let (cache, members) = (Arc::new(Cache::default()), args.outside.members().await?);
    let telemetry = args.observe.start(cache.clone())?;
    let monitor = telemetry.monitor();
    let first = builds.first().await;
    let cluster = DevCluster::start(args.nodes.into(), first.as_ref().ok()).await?;
    if let Err(error) = async { cluster.install(first?).await }.await {
        report(&cluster, &error);
    }

    let target = Target { kubeconfig: Some(cluster.kubeconfig().to_owned()), context: None };
    let clusters = Clusters { own: Connection::new(&target).await?, members: members.into_iter().collect() };
    let egress = args.outside.egress(Arc::new(clusters.own.clone()));
    let (sandbox, namespaces, deletes_per_minute) =
        (sandbox.clone(), Vec::new(), Limits::default().deletes());
    let host =
        Context { sandbox, cache, clusters, egress, monitor, namespaces, dry_run: false, deletes_per_minute };

    let kubeconfig = link.point_to(cluster.kubeconfig())?.display().to_string();
    let quoted = kubeconfig.replace('\'', r"'\''");
    output::print(&format!("kubeconfig: {kubeconfig}\nkubectl --kubeconfig '{quoted}' get crds,nodes\n"))?;
    Ok((cluster, Arc::new(host), telemetry))
}

async fn start_console(
    console: Console,
    args: &Args,
    host: &Arc<Context>,
) -> Result<impl Future<Output = ()>> {
    let (url, own) = (console.url(), host.clone());
    let policies = Policies::Local(Box::new(move || {
        let host = own.clone();
        Box::pin(async move { host.statuses().await })
    }));
    let loader = Loader { sandbox: host.sandbox.clone(), registry: RegistryFlags::default().registry()? };
    let (client, previews) =
        (Client::new(host.clusters.own.clone(), None), args.outside.diff_request().await?);
    let serving = console.start(Config { client, policies, loader, previews }).await?;
    output::print(&format!("console: {url}\n"))?;
    Ok(serving)
}

fn report(cluster: &DevCluster, error: &anyhow::Error) {
    let error = format!("{error:#}");
    if cluster.settings().borrow().is_some() {
        error!(error, "keeping the last good module");
    } else {
        warn!(error, "waiting for a good module");
    }
}

/// Runs the installed module. The supervisor swaps modules; other settings need another supervisor.
async fn host_policy(
    args: &Args,
    cluster: &DevCluster,
    host: &Arc<Context>,
    stop: &CancellationToken,
) -> Result<()> {
    let (mut settings, path) = (cluster.settings(), cluster.module_path());
    let (address, certificate) = (args.serve.map(|address| address.to_string()), args.serve_tls.as_deref());
    while !stop.is_cancelled() {
        let Some(current) = settings.borrow_and_update().clone() else {
            stop.run_until_cancelled(settings.changed()).await;
            continue;
        };
        let file = ModuleFile::new(&path);
        let module = host.sandbox.load(read(&path, MAX_MODULE_BYTES)?).await?;
        let server =
            server(&module.manifest().name, address.as_deref().as_ref(), certificate.as_ref()).await?;
        let supervisor = Supervisor::new(host.clone(), Some(file), module, current);
        let Some(supervisor) = stop.run_until_cancelled(supervisor).await.transpose()? else { break };
        // A later build may be the first with a webhook.
        let supervisor =
            supervisor.with_webhooks(Some(LocalWebhooks::bind((Ipv4Addr::LOCALHOST, 0).into()).await?));
        let outdated = stop.child_token();
        tokio::join!(supervisor.run(server, &outdated), async {
            outdated.run_until_cancelled(settings.changed()).await;
            outdated.cancel();
        });
    }
    Ok(())
}

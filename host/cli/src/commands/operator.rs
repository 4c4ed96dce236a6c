//! `tenon operator`: `ReconcilePolicy` objects, each as its own account.

use std::{net::IpAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use tenon_api::DEFAULT_SHARD;
use tenon_engine::Cache;
use tenon_model::units;
use tenon_operator::{Config, Operator};

use crate::{
    flags::{DnsFlags, Kubeconfig, ObserveFlags, RegistryFlags, names::label},
    input, logging, signals,
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon operator -n tenon-system --module-dir dist/policies
  tenon operator --shard data --allow-registry example.com/policies --cosign-key cosign.pub";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The host's namespace, which holds the Lease and policies' accounts, ConfigMaps and Secrets [default: the Pod's or the context's]
    #[arg(short, long, value_parser = label)]
    namespace: Option<String>,
    /// The directory that holds the modules of policies with a file source
    #[arg(long, value_name = "DIR")]
    module_dir: Option<PathBuf>,
    /// The image that this host runs from. A policy whose annotation tenon.dev/host-image names another is not Ready
    #[arg(long, value_name = "REFERENCE")]
    image: Option<String>,
    /// Run the policies labelled tenon.dev/shard=NAME. Those with no label belong to the default
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SHARD, value_parser = label)]
    shard: String,
    /// How long standbys wait for a silent leader, which stops writing after two thirds of it
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = lease_duration)]
    lease_duration: Duration,
    /// The address on which policies with spec.serve listen
    #[arg(long, value_name = "IP", default_value = "0.0.0.0")]
    serve_ip: IpAddr,
    #[command(flatten)]
    dns: DnsFlags,
    #[command(flatten)]
    kubeconfig: Kubeconfig,
    /// How to write the log. RUST_LOG chooses what goes in it
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    log_format: logging::Format,
    #[command(flatten)]
    observe: ObserveFlags,
    #[command(flatten)]
    registries: RegistryFlags,
}

fn lease_duration(text: &str) -> Result<Duration, &'static str> {
    units::duration(text)
        .filter(|duration| (2..=3600).contains(&duration.as_secs()) && duration.subsec_nanos() == 0)
        .ok_or("expected whole seconds from 2s to 1h")
}

pub(crate) async fn run(args: Args) -> Result<()> {
    logging::start(args.log_format);
    if let Some(dir) = &args.module_dir {
        ensure!(dir.is_dir(), "--module-dir {}: not a directory", dir.display());
    }
    let cache = Arc::new(Cache::default());
    let telemetry = args.observe.start(cache.clone())?;
    let config = Config {
        target: args.kubeconfig.target(),
        namespace: args.namespace,
        shard: args.shard,
        lease_duration: args.lease_duration,
        module_dir: args.module_dir,
        image: args.image,
        sandbox: input::sandbox()?,
        registry: args.registries.registry()?,
        cache,
        serve_ip: args.serve_ip,
        egress: args.dns.rules(Vec::new()),
        metrics: telemetry.metrics.clone(),
        journal_bytes: telemetry.journal_bytes,
        observers: telemetry.observers(),
    };
    let result = signals::drain_on_signal(async |stop| {
        if let Some(operator) = stop.run_until_cancelled(Operator::start(config)).await {
            operator?.run(telemetry.ready.clone(), stop.clone()).await;
        }
        Ok(())
    })
    .await;
    telemetry.finish().await;
    result
}

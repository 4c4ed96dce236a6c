//! `tenon ui`: the console in a browser.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::{Context, Result};
use tenon_client::diff::Request;
use tenon_console::{Config, Console, Policies};

use crate::{
    flags::{HostFlags, OutsideFlags, RegistryFlags},
    output,
    signals::Signals,
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon ui -n tenon-system
  tenon ui -n tenon-system --context production --listen 127.0.0.1:7070

The printed address holds a secret, with which anyone on this machine can act as you. The flags for modules, registries and calls are for previews.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The loopback address to listen on. With the port 0, the system chooses one
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// A folder with the modules that the host has in its own --module-dir
    #[arg(long, value_name = "DIR")]
    module_dir: Option<PathBuf>,
    #[command(flatten)]
    host: HostFlags,
    #[command(flatten)]
    registries: RegistryFlags,
    #[command(flatten)]
    outside: OutsideFlags,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let console = Console::bind(args.listen).await.context("--listen")?;
    let (client, url) = (args.host.client_without_crd().await?, console.url());
    let previews = Request { module_dir: args.module_dir, ..args.outside.diff_request().await? };
    let config =
        Config { client, policies: Policies::InCluster, loader: args.registries.loader()?, previews };
    let (serving, mut signals) = (console.start(config).await?, Signals::new()?);
    output::print(&format!("console: {url}\n"))?;
    tokio::select! {
        () = serving => Ok(()),
        () = signals.next() => Ok(()),
    }
}

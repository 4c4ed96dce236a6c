//! The flags that choose a cluster.

use std::path::PathBuf;

use anyhow::Result;
use tenon_cluster::{Connection, Target};

#[derive(clap::Args)]
pub(crate) struct Kubeconfig {
    /// The kubeconfig to use, in place of KUBECONFIG
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
}

impl Kubeconfig {
    pub(crate) fn target(&self) -> Target {
        Target { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }
    }

    /// Reads the configuration. Nothing is sent yet.
    pub(crate) async fn connection(&self) -> Result<Connection> {
        Ok(Connection::new(&self.target()).await?)
    }
}

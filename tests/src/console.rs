//! `tenon ui` as a child process.

use std::path::Path;

use anyhow::{Context, Result};

use crate::{Host, Launch, Namespace, eventually};

/// A running console. Dropping it kills it.
pub struct Console {
    /// The process.
    pub process: Host,
    /// What it printed, which ends with a slash.
    pub url: String,
}

impl Console {
    /// Starts one for the hosts in `home`, as the user of this kubeconfig.
    pub async fn start(home: &Namespace, kubeconfig: &Path) -> Result<Self> {
        Self::start_with(home, kubeconfig, &[]).await
    }

    /// The same, with more flags.
    pub async fn start_with(home: &Namespace, kubeconfig: &Path, flags: &[&str]) -> Result<Self> {
        let mut command = Host::command(kubeconfig)?;
        command.args(["ui", "-n", &home.name]).args(flags);
        let mut process = Launch::wrapped(home, command)?.quiet().spawn()?;
        let printed = eventually("the console prints its address", async || match process.ensure_running() {
            Ok(()) => Self::url_in(&process.tail()).map(Ok),
            Err(ended) => Ok(Err(ended)),
        });
        Ok(Self { url: printed.await??, process })
    }

    /// The address in what a command has printed.
    pub fn url_in(output: &str) -> Result<String> {
        let url =
            output.lines().find_map(|line| line.strip_prefix("console: ")).filter(|url| url.ends_with('/'));
        Ok(url.context("there is no address")?.into())
    }
}

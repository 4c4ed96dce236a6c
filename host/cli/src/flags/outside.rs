//! The flags that let policies reach beyond their own cluster.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, ensure};
use tenon_client::diff::Request;
use tenon_cluster::{Connection, Target};
use tenon_egress::{Gateway, Rules};
use tenon_engine::{Cluster, Egress};
use tenon_model::is_dns_label;

use super::{AllowFlags, DnsFlags};

#[derive(clap::Args)]
#[command(next_help_heading = "Beyond the cluster")]
pub(crate) struct OutsideFlags {
    #[command(flatten)]
    allow: AllowFlags,
    #[command(flatten)]
    dns: DnsFlags,
    /// Add a member cluster; repeatable
    #[arg(long = "cluster", value_name = "NAME=KUBECONFIG", value_parser = member)]
    members: Vec<(String, PathBuf)>,
}

fn member(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(name, path)| is_dns_label(name) && !path.is_empty());
    parts
        .map(|(name, path)| (name.into(), path.into()))
        .ok_or("expected NAME=KUBECONFIG, with a DNS label as the name")
}

impl OutsideFlags {
    pub(crate) fn rules(&self) -> Rules {
        self.dns.rules(self.allow.rules())
    }

    pub(crate) fn egress(&self, cluster: Arc<dyn Cluster>) -> Arc<dyn Egress> {
        Arc::new(Gateway::new(self.rules(), cluster))
    }

    /// A diff of nothing yet, which may reach as far as these flags say.
    pub(crate) async fn diff_request(&self) -> Result<Request> {
        Ok(Request {
            module: None,
            files: Vec::new(),
            policy: None,
            settings: None,
            namespaces: Vec::new(),
            namespace: None,
            module_dir: None,
            assume_ready: false,
            members: self.members().await?,
            egress: self.rules(),
            allow_policy_egress: false,
            allow_policy_account: false,
        })
    }

    /// A member that is down does not stop the host: reads of it are unavailable until it answers.
    pub(crate) async fn members(&self) -> Result<HashMap<String, Connection>> {
        let mut members = HashMap::new();
        for (name, path) in &self.members {
            let connection = Connection::new(&Target { kubeconfig: Some(path.clone()), context: None }).await;
            let connection = connection.with_context(|| format!("--cluster {name}"))?;
            ensure!(members.insert(name.clone(), connection).is_none(), "--cluster {name} is given twice");
        }
        Ok(members)
    }
}

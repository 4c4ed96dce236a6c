//! The flags that make egress rules.

use std::sync::Arc;

use clap::ArgGroup;
use tenon_egress::{Gateway, Grants, Override, Rule, RuleError, Rules};
use tenon_offline::Objects;

use super::names::granted;

const HEADING: &str = "Beyond the cluster";

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub(crate) struct AllowFlags {
    /// Let policies call URLs that start like this; the host may hold *; repeatable
    #[arg(long, value_name = "[METHOD,… ]URL", group = "urls")]
    allow: Vec<Rule>,
    #[command(flatten)]
    read_only: ReadOnlyFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = HEADING, group(ArgGroup::new("urls").multiple(true)))]
struct ReadOnlyFlags {
    /// Allow GET, HEAD, OPTIONS and POST to URLs that start like this, and say that they change nothing; repeatable
    #[arg(long, value_name = "[METHOD,… ]URL", group = "urls", value_parser = read_only)]
    allow_read_only: Vec<Rule>,
    /// Let those calls use the Secrets of this name, which may hold *; repeatable
    #[arg(long, value_name = "[NAMESPACE/]NAME", requires = "urls", value_parser = granted)]
    allow_secret: Vec<String>,
    /// Let those calls trust the authorities in the ConfigMaps of this name; repeatable
    #[arg(long, value_name = "[NAMESPACE/]NAME", requires = "urls", value_parser = granted)]
    allow_config_map: Vec<String>,
}

/// For the commands that have no cluster.
#[derive(clap::Args)]
pub(crate) struct OfflineCallFlags {
    #[command(flatten)]
    read_only: ReadOnlyFlags,
    #[command(flatten)]
    dns: DnsFlags,
}

/// How the hosts of outbound calls are found.
#[derive(clap::Args)]
pub(crate) struct DnsFlags {
    /// Send calls for a host, which may hold *, to this address; repeatable
    #[arg(long, value_name = "HOST=IP")]
    resolve: Vec<Override>,
    /// The cluster's DNS domain, by which a namespace's own Services are known
    #[arg(long, value_name = "DOMAIN", default_value = "cluster.local")]
    cluster_domain: String,
}

fn read_only(text: &str) -> Result<Rule, RuleError> {
    text.parse().and_then(Rule::read_only)
}

impl AllowFlags {
    pub(crate) fn rules(&self) -> Vec<Rule> {
        self.read_only.rules(&self.allow)
    }
}

impl ReadOnlyFlags {
    fn rules(&self, others: &[Rule]) -> Vec<Rule> {
        let grants =
            Grants { secrets: self.allow_secret.clone(), config_maps: self.allow_config_map.clone() };
        others.iter().chain(&self.allow_read_only).map(|rule| rule.clone().with_grants(&grants)).collect()
    }
}

impl OfflineCallFlags {
    /// It takes credentials from `objects`, of which those that name no namespace are in `namespace`.
    pub(crate) fn gateway(&self, objects: &Objects, namespace: &str) -> Arc<Gateway> {
        let rules = self.dns.rules(self.read_only.rules(&[]));
        Gateway::offline(rules, objects.secrets_and_config_maps(), namespace).into()
    }
}

impl DnsFlags {
    pub(crate) fn rules(&self, allow: Vec<Rule>) -> Rules {
        let cluster_domain = self.cluster_domain.trim_matches('.').to_ascii_lowercase();
        Rules { allow, overrides: self.resolve.clone(), cluster_domain }
    }
}

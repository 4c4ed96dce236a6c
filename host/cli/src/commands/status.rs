//! `tenon status`: what the hosts report, and whether that can be believed.

mod text;
mod watch;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{
    names::label,
    policies::{HostFlags, Policies, Policy},
    presence::Hosts,
};
use crate::output::{self, Format};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon status -n tenon-system
  tenon status nifi -n tenon-system --watch
  tenon status nifi -o json | jq .status.failing";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The policy to show in detail [default: a table of all]
    #[arg(value_parser = label)]
    name: Option<String>,
    /// Keep running, and print each change
    #[arg(short, long)]
    watch: bool,
    /// Print the objects in this format
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    host: HostFlags,
}

/// By shard.
type Shards = BTreeMap<String, Hosts>;

async fn shards(policies: &Policies, of: &[Policy]) -> Shards {
    let names: BTreeSet<_> = of.iter().map(Policy::shard).collect();
    let each = names.into_iter().map(async |name| (name.to_owned(), policies.hosts(name).await));
    futures::future::join_all(each).await.into_iter().collect()
}

/// A policy, and the hosts that are to run it.
struct Report<'a> {
    policy: &'a Policy,
    hosts: &'a Hosts,
}

impl<'a> Report<'a> {
    fn all(policies: &'a [Policy], shards: &'a Shards) -> Vec<Self> {
        policies
            .iter()
            .filter_map(|policy| Some(Self { policy, hosts: shards.get(policy.shard())? }))
            .collect()
    }

    fn is_stale(&self) -> bool {
        self.hosts.are_gone() || !self.policy.is_observed()
    }

    /// Why its status may not be how things stand.
    fn doubt(&self) -> Option<String> {
        let (policy, generation) = (self.policy, self.policy.object.generation());
        let lag = match policy.status.observed_generation {
            _ if policy.is_observed() => None,
            None => Some("no host has reported on it".into()),
            Some(seen) if seen != generation => {
                Some(format!("it describes generation {seen}, and the spec is at {generation}"))
            }
            Some(_) => Some(format!("the shard {} has not taken the policy yet", policy.shard())),
        };
        let causes: Vec<_> = lag.into_iter().chain(self.hosts.doubt()).collect();
        let verdict = if self.is_stale() { "is stale" } else { "may be stale" };
        (!causes.is_empty()).then(|| format!("status {verdict}: {}", causes.join("; ")))
    }

    /// Keeps what is for people out of the data.
    fn warn(&self) {
        if let Some(doubt) = self.doubt() {
            output::say(&format!("note: {}: {doubt}", self.policy.name()));
        }
    }
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let policies = args.host.connect().await?;
    let chosen = match &args.name {
        Some(name) => vec![policies.get(name).await?],
        None => policies.list().await?,
    };
    if chosen.is_empty() && args.output.is_none() {
        output::say("there are no policies");
    }
    if args.watch {
        return watch::follow(&policies, args.name.as_deref(), args.output).await;
    }
    let shards = shards(&policies, &chosen).await;
    let reports = Report::all(&chosen, &shards);
    let Some(format) = args.output else {
        return output::print(&match args.name {
            Some(_) => reports.iter().map(text::detail).collect(),
            None => text::Overview::default().rows(&reports),
        });
    };
    reports.iter().for_each(Report::warn);
    let mut objects = chosen.iter().map(|policy| policy.object.value());
    match args.name {
        Some(_) => objects.try_for_each(|object| output::value(format, &object)),
        None => output::objects(format, objects.collect()),
    }
}

//! `tenon deploy`: a module into a cluster, as a `ReconcilePolicy`.

use std::{io::Write, path::PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tenon_api::Strategy;
use tenon_client::{
    deploy::{Error, Event, Plan, Request},
    module::Source,
    wait,
};
use tenon_views::escape;

use crate::{
    advice,
    flags::{
        AllowFlags, Consent, HostFlags, RegistryFlags, WaitFlags,
        names::{label, object_name},
    },
    input,
    output::{self, Format},
    rollout,
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon deploy widget.wasm --name widget -n tenon-system --create-account
  tenon deploy nifi.wasm --name nifi -n tenon-system --settings nifi.yaml --in data --dry-run
  tenon deploy oci://example.com/policies/widget:1.1 --name widget -n tenon-system --pull-secret example

Deploying again changes only what is given, and keeps the rest of the policy. Any --allow or --allow-read-only replaces all of its egress rules.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A .wasm file of up to 64 MiB, which goes into ConfigMaps, or an oci:// reference
    module: Source,
    /// The policy to create or change
    #[arg(long, value_parser = label)]
    name: String,
    /// The account that it runs as, in the host's namespace [default: the policy's name]
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    service_account: Option<String>,
    /// Create or update the account and its least roles, after showing them
    #[arg(long)]
    create_account: bool,
    /// Let --create-account grant bind and escalate on the roles that the module names
    #[arg(long, requires = "create_account")]
    allow_escalation: bool,
    #[command(flatten)]
    consent: Consent,
    /// A YAML or JSON file that replaces all of its settings
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Work only in this namespace; repeatable [default: all]
    #[arg(long = "in", value_name = "NAMESPACE", value_parser = label)]
    works_in: Vec<String>,
    /// Work in all namespaces again
    #[arg(long, conflicts_with = "works_in")]
    all_namespaces: bool,
    /// How this and later revisions replace the active one [default: as before, or Guarded]
    #[arg(long, value_parser = strategies())]
    strategy: Option<Strategy>,
    /// Serve its webhooks on this port, with a certificate that the host issues. Apply `tenon webhooks` first
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1024..))]
    webhook_port: Option<u16>,
    /// The shard whose hosts run it
    #[arg(long, value_name = "NAME", value_parser = label)]
    shard: Option<String>,
    /// The Secret, in the host's namespace, with which the host pulls an oci:// module
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    pull_secret: Option<String>,
    /// Print the objects, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    wait: WaitFlags,
    /// Print the resulting policy, or the objects of --dry-run, in this format
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    host: HostFlags,
    #[command(flatten)]
    registries: RegistryFlags,
    #[command(flatten)]
    allow: AllowFlags,
}

fn strategies() -> impl TypedValueParser<Value = Strategy> {
    PossibleValuesParser::new(["Guarded", "Canary", "Manual", "Immediate"])
        .try_map(|name| serde_json::from_value(name.into()))
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let (client, name, wait) = (args.host.client().await?, &args.name, args.wait.wait());
    let request = Request {
        name: name.clone(),
        module: args.module,
        pull_secret: args.pull_secret,
        service_account: args.service_account,
        settings: args.settings.as_deref().map(input::named_settings).transpose()?,
        namespaces: (args.all_namespaces || !args.works_in.is_empty()).then_some(args.works_in),
        egress: Some(Vec::from_iter(args.allow.rules().into_iter().map(Into::into)))
            .filter(|it| !it.is_empty()),
        strategy: args.strategy,
        webhook_port: args.webhook_port,
        shard: args.shard,
        create_account: args.create_account,
        allow_escalation: args.allow_escalation,
        allow_obstacles: args.dry_run || wait.is_none(),
    };
    let mut plan = Plan::new(&client, &args.registries.loader()?, &request).await?;
    for obstacle in plan.obstacles.drain(..) {
        output::note(advice::describe(&Error::from(obstacle).into()));
    }
    if plan.has_unserved_webhooks {
        output::note(
            "the module's webhooks will not be served; apply `tenon webhooks`, and pass --webhook-port",
        );
    }
    if args.dry_run {
        return output::objects(args.output.unwrap_or_default(), plan.objects());
    }
    if !plan.rbac_changes().is_empty() {
        for object in plan.rbac_changes() {
            write!(std::io::stderr(), "---\n{}", escape::yaml(object)?)?;
        }
        args.consent.ask("apply the objects above")?;
    }
    let policy = plan.apply(&client, wait, |event| show(name, event)).await.inspect_err(|error| {
        if let Error::NotReady(wait::Error::Stopped { differences, .. }) = error {
            rollout::say_differences(differences);
        }
    })?;
    if wait.is_some() {
        rollout::say_outcome(&policy);
    }
    args.output.map_or(Ok(()), |format| output::value(format, &policy.object.value()))
}

fn show(name: &str, event: Event<'_>) {
    match event {
        Event::Created { kind, key } => output::say(format!("{kind} {key} created")),
        Event::Changed { kind, key } => output::say(format!("{kind} {key} changed")),
        Event::Unchanged => output::say(format!("policy {name} unchanged")),
        Event::Waiting(progress) => output::say(progress),
        Event::ModulePruned(key) => output::say(format!("ConfigMap {key} deleted: no revision uses it")),
        Event::PruneFailed(error) => output::note(format!("unused modules were not removed: {error}")),
        Event::RulesKept { kind, key } => output::note(format!(
            "the {kind} {key} keeps its earlier rules too, until a deployment with --create-account ends Ready"
        )),
        Event::BindingUnused { kind, key } => output::note(format!(
            "the new spec does not need the {kind} {key}; delete it and its role, unless another policy does"
        )),
    }
}

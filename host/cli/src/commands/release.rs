//! `tenon release`: taking a policy's finalizers off objects, as the user and with no host.

use anyhow::Result;
use tenon_client::{
    module::Source,
    release::{Event, Plan},
};
use tenon_model::printable;

use crate::{
    flags::{Consent, HostFlags, ManifestSettings, RegistryFlags, names::label},
    output,
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon release caddy-lb -n tenon-system --dry-run
  tenon release caddy-lb -n tenon-system
  tenon release caddy-lb --module caddy-lb.wasm --in web    # after deletionPolicy: Orphan

The cleanup that the finalizers stand for is not done.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The policy
    #[arg(value_parser = label)]
    name: String,
    /// For a policy that is gone: the .wasm file or oci:// reference that declares its finalizers
    #[arg(long)]
    module: Option<Source>,
    /// With --module: look only in this namespace; repeatable [default: all]
    #[arg(long = "in", value_name = "NAMESPACE", value_parser = label, requires = "module")]
    works_in: Vec<String>,
    #[command(flatten)]
    settings: ManifestSettings,
    #[command(flatten)]
    consent: Consent,
    /// List the objects, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    host: HostFlags,
    #[command(flatten)]
    registries: RegistryFlags,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    // With --module, the CRD may have gone with the rest of Tenon.
    let (name, client) = (&args.name, args.host.client_without_crd().await?);
    let mut plan = match &args.module {
        Some(source) => {
            let manifest = args.settings.manifest(&args.registries.load(source).await?).await?;
            Plan::for_module(&client, name, manifest, args.works_in).await?
        }
        None => Plan::for_policy(&client, name).await?,
    };
    match plan.refusal.take() {
        Some(refusal) if args.dry_run => output::note(refusal),
        Some(refusal) => return Err(refusal.into()),
        None => {}
    }
    plan.spared
        .iter()
        .for_each(|other| output::note(format!("what the policy {other} claims is left alone")));
    output::print(
        &plan.objects.iter().map(|it| printable(&it.to_string(), 2000) + "\n").collect::<String>(),
    )?;

    let strip = format!("strip these finalizers from {}, without their cleanup", objects(plan.objects.len()));
    let action = match (plan.objects.is_empty(), plan.removes_policy()) {
        (true, false) => {
            output::say(format!("no object holds a finalizer of {name}"));
            return Ok(());
        }
        (true, true) => format!("let the deleted policy {name} go"),
        (false, false) => strip,
        (false, true) => format!("{strip}, and let the deleted policy {name} go"),
    };
    if args.dry_run {
        output::say(format!("this would {action}"));
        return Ok(());
    }
    args.consent.ask(&action)?;
    Ok(plan.apply(&client, |event| output::say(describe(name, event))).await?)
}

fn objects(count: usize) -> String {
    format!("{count} object{}", if count == 1 { "" } else { "s" })
}

fn describe(name: &str, event: Event) -> String {
    match event {
        Event::Paused => format!("policy {name} paused"),
        Event::WaitingForHost(lease) if lease.is_live() => "waiting for the host to stop it".into(),
        Event::WaitingForHost(lease) => format!("waiting for the host to stop it ({lease})"),
        Event::Released(count) => format!("released {}", objects(count)),
        Event::PolicyRemoved => format!("policy {name} deleted"),
        Event::PolicyHeld(finalizers) => format!("policy {name} still waits for {}", finalizers.join(", ")),
    }
}

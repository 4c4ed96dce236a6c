//! `tenon webhooks`. It needs no cluster.

use std::sync::Arc;

use anyhow::{Result, ensure};
use tenon_api::{
    DEFAULT_SHARD,
    rbac::OfflineDiscovery,
    webhooks::{self, Endpoint, Operator, Registration},
};
use tenon_client::module::Source;
use tenon_model::{Grant, manifest::WebhookRole};

use crate::{
    flags::{
        EndpointFlags, ManifestSettings, RegistryFlags,
        names::{label, object_name},
    },
    output::{self, Format},
};

pub(crate) const EXAMPLES: &str = "\
Examples:
  tenon webhooks widget.wasm -n tenon-system --in shop | kubectl apply --server-side -f -
  tenon webhooks widget.wasm -n tenon-system --name widget-eu --port 9444 --cert-manager
  tenon webhooks caddy-lb.wasm --url https://lb.example.com:8443 --ca-file ca.crt";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A .wasm file or an oci:// reference
    module: Source,
    #[command(flatten)]
    settings: ManifestSettings,
    /// One of the policy's namespaces; repeatable [default: all]
    #[arg(long = "in", value_name = "NAMESPACE", value_parser = label)]
    works_in: Vec<String>,
    /// The shard whose hosts run the policy
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SHARD, value_parser = label)]
    shard: String,
    /// The host's own ServiceAccount, which has the name of the Helm release
    #[arg(long, value_name = "NAME", default_value = "tenon", value_parser = object_name)]
    host_account: String,
    /// The format to print in
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    endpoint: EndpointFlags,
    #[command(flatten)]
    registries: RegistryFlags,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let module = args.registries.load(&args.module).await?;
    let registration = args.endpoint.registration(&module.manifest().name)?;
    let mut manifest = args.settings.manifest(&module).await?;
    let offline = OfflineDiscovery::new(&manifest);
    Arc::make_mut(&mut manifest).resolve(&[&offline]).await?;
    // Nothing runs under it, so a module is spared the settings that do not change its manifest.
    let (policy, settings, namespaces, clusters) =
        (registration.policy.clone(), "{}".into(), Vec::new(), Vec::new());
    let grant = Grant { policy, manifest, settings, namespaces, clusters }.in_namespaces(&args.works_in)?;
    ensure!(!grant.manifest.webhooks.is_empty(), "{}: the module has no webhooks", args.module);

    note_reach(&grant, &offline);
    note_next_steps(&grant, &registration);
    let operator = Operator { account: &args.host_account, shard: &args.shard };
    let mut objects = registration.serving(&grant.manifest, operator);
    objects.extend(registration.configurations(&grant, |kind| offline.served(kind)));
    output::objects(args.output, objects)
}

/// Says what each webhook is shown, since that goes beyond the policy's own rights.
fn note_reach(grant: &Grant, offline: &OfflineDiscovery) {
    for (role, power) in [(WebhookRole::Mutating, "change or refuse"), (WebhookRole::Validating, "refuse")] {
        for (webhook, kind) in grant.manifest.webhooks_for(role) {
            let (name, of, served) = (&webhook.name, kind.of(), offline.served(kind));
            let place = match &grant.namespaces[..] {
                [_, ..] if served.namespaced => grant.namespaces.join(", "),
                _ => "the whole cluster".into(),
            };
            output::note(format!("the webhook {name} can read and {power} requests for {of} in {place}"));
            if offline.guesses(kind) {
                let plural = served.plural;
                output::note(format!(
                    "the module ships no CRD for {of}, so it is taken to be namespaced and called {plural}"
                ));
            }
        }
    }
}

fn note_next_steps(grant: &Grant, Registration { name, endpoint, .. }: &Registration) {
    if let Endpoint::Service { port, cert_manager, .. } = endpoint {
        let certificate =
            if *cert_manager { format!("tlsSecret: {name}") } else { "issueCertificate: true".into() };
        output::note(format!("the policy needs spec.serve: {{port: {port}, {certificate}}}"));
    }
    for (crd, _) in webhooks::converted_crds(&grant.manifest) {
        output::note(format!("the CRD {crd} needs its conversion too; give `tenon crds` the same address"));
    }
}

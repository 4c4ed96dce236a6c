//! `tenon rbac`. It needs no cluster.

use std::sync::Arc;

use anyhow::Result;
use tenon_api::rbac::{self, Account, OfflineDiscovery};
use tenon_client::module::Source;

use crate::{
    flags::{
        ManifestSettings, RegistryFlags,
        names::{granted, label, object_name},
    },
    output::{self, Format},
};

pub(crate) const EXAMPLES: &str = "\
Examples:
  tenon rbac webapp.wasm -n tenon-system --service-account webapp | kubectl apply -f -
  tenon rbac nifi.wasm -n tenon-system --service-account nifi --in data --allow-secret demo-controller";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A .wasm file or an oci:// reference
    module: Source,
    /// The host's namespace, which holds the account
    #[arg(short, long, value_parser = label)]
    namespace: String,
    /// The account's name
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    service_account: String,
    /// Grant the rights in this namespace, and not in all; repeatable
    #[arg(long = "in", value_name = "NAMESPACE", value_parser = label)]
    works_in: Vec<String>,
    /// Let egress rules use the Secrets of this name; one with * opens all; repeatable
    #[arg(long, value_name = "[NAMESPACE/]NAME", value_parser = granted)]
    allow_secret: Vec<String>,
    /// Let egress rules trust the authorities in the ConfigMaps of this name; repeatable
    #[arg(long, value_name = "[NAMESPACE/]NAME", value_parser = granted)]
    allow_config_map: Vec<String>,
    #[command(flatten)]
    settings: ManifestSettings,
    /// The format to print in
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    registries: RegistryFlags,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let module = args.registries.load(&args.module).await?;
    let mut manifest = Arc::unwrap_or_clone(args.settings.manifest(&module).await?);
    let offline = OfflineDiscovery::new(&manifest);
    manifest.resolve(&[&offline]).await?;
    let manifest = &manifest;
    for kind in manifest.kinds.iter().filter(|kind| offline.guesses(kind)) {
        let (of, plural) = (kind.of(), offline.served(kind).plural);
        output::note(format!(
            "the module ships no CRD for {of}, so it is taken to be namespaced and called {plural}"
        ));
    }
    for (kind, names) in [("Secrets", &args.allow_secret), ("ConfigMaps", &args.allow_config_map)] {
        if let Some(pattern) = names.iter().find(|name| name.contains('*')) {
            output::note(format!("RBAC cannot express {pattern}, so the account may get {kind} of any name"));
        }
    }
    let escalations = rbac::declared_escalations(manifest);
    if !escalations.is_empty() {
        output::note(format!("the account may hand out rights that it does not hold: {escalations}"));
    }
    let account = Account {
        namespace: &args.namespace,
        name: &args.service_account,
        works_in: &args.works_in,
        secrets: &args.allow_secret,
        config_maps: &args.allow_config_map,
    };
    output::objects(args.output, rbac::objects(manifest, &account, |kind| offline.served(kind)))
}

//! `tenon crds`: the CRDs that a module ships, or Tenon's own.

use anyhow::{Result, ensure};
use tenon_api::webhooks;
use tenon_client::module::Source;

use crate::{
    flags::{EndpointFlags, ManifestSettings, RegistryFlags},
    output::{self, Format},
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon crds widget.wasm | kubectl apply --server-side -f -
  tenon crds pools.wasm -n tenon-system    # a module with a conversion webhook";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A .wasm file or an oci:// reference [default: print Tenon's own CRDs]
    module: Option<Source>,
    /// The format to print in
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    settings: ManifestSettings,
    #[command(flatten)]
    endpoint: EndpointFlags,
    #[command(flatten)]
    registries: RegistryFlags,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let Some(source) = args.module else { return output::objects(args.output, tenon_api::crds()) };
    let module = args.registries.load(&source).await?;
    let manifest = if args.settings.are_given() {
        args.settings.manifest(&module).await?
    } else {
        module.manifest().clone()
    };
    let mut crds = manifest.crd_objects()?;
    // Without its webhook, the API server would convert objects by dropping fields.
    for (name, webhook) in webhooks::converted_crds(&manifest) {
        let registration = args.endpoint.registration(&manifest.name)?;
        let named = crds.iter_mut().filter(|crd| crd["metadata"]["name"] == *name);
        named.for_each(|crd| registration.convert(crd, webhook));
    }
    ensure!(!crds.is_empty(), "{source}: the module ships no CRDs");
    output::objects(args.output, crds)
}

//! `tenon inspect`: a module's manifest.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_client::module::Source;

use crate::{
    flags::{ManifestSettings, RegistryFlags},
    output::{self, Format},
};

pub(crate) const EXAMPLES: &str = "Example:
  tenon inspect widget.wasm -o json | jq .kinds";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A .wasm file or an oci:// reference
    module: Source,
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
    let shown = match args.settings.manifest(&module).await {
        // What it says of itself includes the schema of the settings that it needs.
        Err(_) if !args.settings.are_given() => module.manifest().clone(),
        configured => configured?,
    };
    let (mut manifest, crds) = (json!(shown), shown.crd_objects()?);
    // `tenon crds` prints them whole.
    manifest["crds"] = crds.iter().map(|crd| crd["metadata"]["name"].clone()).collect::<Value>();
    manifest["digest"] = module.digest().into();
    manifest["serves"] = module.serves().into();
    output::value(args.output, &manifest)
}

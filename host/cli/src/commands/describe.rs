//! `tenon crds` and `tenon inspect`: what a module says about itself. Neither needs a cluster.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    input,
    output::{self, Format},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A .wasm file
    module: PathBuf,
    /// The format to print in
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(clap::Args)]
pub(crate) struct CrdArgs {
    /// A .wasm file [default: print Tenon's own CRDs]
    module: Option<PathBuf>,
    /// The format to print in
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub(crate) async fn crds(args: CrdArgs) -> Result<()> {
    let Some(path) = args.module else { return output::objects(args.output, tenon_operator::api::crds()) };
    let module = input::module(&input::sandbox()?, &path).await?;
    let crds = module.manifest().crd_objects()?;
    ensure!(!crds.is_empty(), "{}: the module ships no CRDs", path.display());
    output::objects(args.output, crds)
}

pub(crate) async fn inspect(args: Args) -> Result<()> {
    let module = input::module(&input::sandbox()?, &args.module).await?;
    let mut manifest = json!(module.manifest());
    let crds = module.manifest().crd_objects()?;
    // `tenon crds` prints them whole.
    manifest["crds"] = crds.iter().map(|crd| crd["metadata"]["name"].clone()).collect::<Value>();
    manifest["digest"] = module.digest().into();
    manifest["serves"] = module.serves().into();
    output::value(args.output, &manifest)
}

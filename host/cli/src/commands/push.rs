//! `tenon push`: a module into an OCI registry.

use anyhow::Result;
use tenon_registry::{Credentials, Reference};

use super::registry::RegistryFlags;
use crate::{
    input::{self, Source},
    output,
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon push widget.wasm example.com/policies/widget:1.0
  cosign sign --key cosign.key \"$(tenon push widget.wasm example.com/policies/widget:1.0)\"

Credentials are those of `docker login`, from $DOCKER_CONFIG or ~/.docker.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A .wasm file or an oci:// reference
    module: Source,
    /// Where to put it: REGISTRY/REPOSITORY:TAG
    reference: Reference,
    #[command(flatten)]
    registries: RegistryFlags,
}

pub(crate) async fn push(args: Args) -> Result<()> {
    let registry = args.registries.registry()?;
    registry.check_allowed(&args.reference)?;
    let bytes = args.module.bytes(&registry).await?;
    input::load(&input::sandbox()?, &args.module, bytes.clone()).await?;
    let credentials = Credentials::of_user(&args.reference).await?;
    let pinned = registry.push(&args.reference, &credentials, &bytes).await?;
    output::print(&format!("{pinned}\n"))
}

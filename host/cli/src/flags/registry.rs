//! The flags of every command that may speak to an OCI registry.

use std::path::PathBuf;

use anyhow::{Context, Result};
use tenon_client::module::{Loader, Source, read};
use tenon_registry::{Options, PublicKey, Registry};
use tenon_sandbox::{MAX_MODULE_BYTES, Module};

use crate::input;

const HEADING: &str = "Registries";
const MAX_KEY_BYTES: usize = 64 << 10;

#[derive(Default, clap::Args)]
pub(crate) struct RegistryFlags {
    /// Use only this registry, or this path in it; repeatable [default: any]
    #[arg(long, value_name = "REGISTRY[/PATH]", help_heading = HEADING)]
    allow_registry: Vec<String>,
    /// Accept only modules that cosign signed for this public key; repeatable, and one key is enough
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    cosign_key: Vec<PathBuf>,
    /// Speak to this registry without TLS; repeatable
    #[arg(long, value_name = "HOST[:PORT]", help_heading = HEADING)]
    plain_http: Vec<String>,
}

impl RegistryFlags {
    pub(crate) async fn load(&self, source: &Source) -> Result<Module> {
        Ok(self.loader()?.load(source).await?)
    }

    pub(crate) fn loader(&self) -> Result<Loader> {
        Ok(Loader { sandbox: input::sandbox()?, registry: self.registry()? })
    }

    pub(crate) fn registry(&self) -> Result<Registry> {
        let keys = self.cosign_key.iter().map(|file| {
            PublicKey::from_pem(read(file, MAX_KEY_BYTES)?)
                .with_context(|| format!("--cosign-key {}", file.display()))
        });
        Ok(Registry::new(Options {
            allowed: self.allow_registry.clone(),
            keys: keys.collect::<Result<_>>()?,
            plain_http: self.plain_http.clone(),
            max_bytes: MAX_MODULE_BYTES,
        })?)
    }
}

//! The flags that say where the API server finds a policy's webhooks.

use std::path::PathBuf;

use anyhow::{Context, Result};
use tenon_api::webhooks::{Endpoint, Registration};
use tenon_client::module::read;

use super::names::label;

/// The most that a bundle of certificates may take.
const PEM_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Where the webhooks are served")]
pub(crate) struct EndpointFlags {
    /// The policy that serves them [default: the module's name]
    #[arg(long, value_parser = label)]
    name: Option<String>,
    /// The host's namespace, which holds the Service
    #[arg(short, long, value_parser = label)]
    namespace: Option<String>,
    /// The policy's spec.serve.port
    #[arg(long, default_value_t = 9443, value_parser = clap::value_parser!(u16).range(1024..))]
    port: u16,
    /// Have cert-manager issue the certificate, in place of the host
    #[arg(long)]
    cert_manager: bool,
    /// Call a host at this address, such as that of `tenon run --serve`, and not through a Service
    #[arg(long, value_name = "https://HOST:PORT", value_parser = base_url, conflicts_with_all = ["namespace", "port", "cert_manager"])]
    url: Option<String>,
    /// The certificates, in PEM, that the API server is to trust at --url
    #[arg(long, value_name = "FILE", requires = "url")]
    ca_file: Option<PathBuf>,
}

fn base_url(text: &str) -> Result<String, &'static str> {
    let text = text.trim_end_matches('/');
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:[]/".contains(c);
    let is_base = text.strip_prefix("https://").is_some_and(|rest| rest.chars().all(is_plain));
    is_base.then(|| text.into()).ok_or("expected https://HOST:PORT, with no user or query")
}

impl EndpointFlags {
    /// For the module of this name.
    pub(crate) fn registration(&self, module: &str) -> Result<Registration> {
        let endpoint = if let Some(base) = self.url.clone() {
            let authority = self.ca_file.as_deref().map(|path| {
                let pem = read(path, PEM_BYTES)?;
                tenon_serve::authorities(&pem)
                    .with_context(|| format!("--ca-file {}: it holds no certificate in PEM", path.display()))
            });
            Endpoint::Url { base, authority: authority.transpose()? }
        } else {
            let namespace = self.namespace.clone();
            let namespace =
                namespace.context("say where the module's webhooks are served, with --namespace or --url")?;
            Endpoint::Service { namespace, port: self.port, cert_manager: self.cert_manager }
        };
        Ok(Registration::new(self.name.as_deref().unwrap_or(module), endpoint))
    }
}

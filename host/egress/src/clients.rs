//! One HTTP client, with its pool of connections, for each TLS identity in use.

use std::{collections::HashMap, error::Error, sync::Arc, time::Duration};

use parking_lot::Mutex;
use reqwest::{Client, redirect};
use rustls::{
    ClientConfig, RootCertStore,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use rustls_platform_verifier::BuilderVerifierExt;
use tenon_model::{http::SendError, root_cause};

use crate::{Rules, resolver::Resolver, secrets::Entries};

/// Renewed certificates leave old clients behind. At this many, all are dropped and made again on demand.
const MAX_CLIENTS: usize = 256;
/// So are they once their authorities take this much, because a policy can give any that it likes.
const MAX_AUTHORITY_BYTES: usize = 8 << 20;
const IDLE_CONNECTION: Duration = Duration::from_secs(30);

/// The only authorities to trust, in DER. `None` for the system's.
pub(crate) type Authorities = Option<Vec<Vec<u8>>>;

/// What makes two calls able to share a connection.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Tls {
    authorities: Authorities,
    /// A certificate chain and its key, in PEM.
    identity: Option<Vec<u8>>,
}

impl Tls {
    /// For plain HTTP, which must work on a system with no authorities at all.
    pub(crate) const NONE: Self = Self { authorities: Some(Vec::new()), identity: None };

    /// `certificate` is a Secret, with the keys of a chain and of its private key. Unless the call has `chosen`
    /// its authorities, they are those in its Secrets.
    pub(crate) fn new(
        certificate: Option<(&Entries, [&str; 2])>,
        auth: Option<&Entries>,
        chosen: Option<Authorities>,
    ) -> Result<Self, SendError> {
        let (mut bundled, mut identity) = (None, None);
        if let Some((secret, [chain_key, private_key])) = certificate {
            // A chain of several certificates ends with its authority.
            bundled = chain(secret, chain_key)?.into_iter().skip(1).next_back().map(|it| vec![it]);
            identity = Some([secret.bytes(chain_key)?, secret.bytes(private_key)?].join(&b'\n'));
        }
        let mut secrets = certificate.map(|(secret, _)| secret).into_iter().chain(auth);
        let authorities = match (chosen, secrets.find(|secret| secret.find("ca.crt").is_some())) {
            (Some(chosen), _) => chosen,
            (None, Some(secret)) => Some(chain(secret, "ca.crt")?),
            (None, None) => bundled,
        };
        Ok(Self { authorities, identity })
    }

    fn config(&self) -> Result<ClientConfig, Box<dyn Error>> {
        let provider = CryptoProvider::get_default().ok_or("the process has no cryptography provider")?;
        let builder =
            ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let builder = match &self.authorities {
            None => builder.with_platform_verifier()?,
            Some(authorities) => {
                let mut roots = RootCertStore::empty();
                authorities.iter().try_for_each(|der| roots.add(der.clone().into()))?;
                builder.with_root_certificates(roots)
            }
        };
        let Some(pem) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>()?;
        let key = provider.key_provider.load_private_key(PrivateKeyDer::from_pem_slice(pem)?)?;
        // It is for the server to judge the certificate. rustls would refuse one of version 1, which is common here.
        Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key)))))
    }
}

pub(crate) fn chain(object: &Entries, name: &str) -> Result<Vec<Vec<u8>>, SendError> {
    certificates(object.bytes(name)?)
        .ok_or_else(|| object.unusable(&format!("has no PEM certificate in {name}")))
}

/// `None` unless there is at least one, and none is malformed.
pub(crate) fn certificates(pem: &[u8]) -> Option<Vec<Vec<u8>>> {
    let parsed: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(pem).map(|der| der.map(|der| der.to_vec())).collect();
    parsed.ok().filter(|chain| !chain.is_empty())
}

pub(crate) struct Clients {
    rules: Arc<Rules>,
    built: Mutex<HashMap<Tls, Client>>,
}

impl Clients {
    pub(crate) fn new(rules: Arc<Rules>) -> Self {
        Self { rules, built: Mutex::default() }
    }

    pub(crate) fn get(&self, tls: Tls) -> Result<Client, SendError> {
        if let Some(client) = self.built.lock().get(&tls) {
            return Ok(client.clone());
        }
        let client = self
            .build(&tls)
            .map_err(|error| SendError::Other(format!("cannot set up TLS: {}", root_cause(&*error))))?;
        let mut built = self.built.lock();
        let held: usize = built.keys().flat_map(|tls| tls.authorities.iter().flatten()).map(Vec::len).sum();
        if built.len() >= MAX_CLIENTS || held > MAX_AUTHORITY_BYTES {
            built.clear();
        }
        built.insert(tls, client.clone());
        Ok(client)
    }

    fn build(&self, tls: &Tls) -> Result<Client, Box<dyn Error>> {
        // A proxy would resolve names itself, out of the resolver's sight.
        let builder = Client::builder()
            .no_proxy()
            .dns_resolver(Resolver(self.rules.clone()))
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .pool_idle_timeout(IDLE_CONNECTION)
            .user_agent(concat!("tenon/", env!("CARGO_PKG_VERSION")));
        Ok(builder.tls_backend_preconfigured(tls.config()?).build()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `openssl x509 -req` makes unless it is given extensions.
    const VERSION_1: &str = "-----BEGIN CERTIFICATE-----
MIIBEjCBuQIUePUnBbPhqhbU/qabCJ7929ferq4wCgYIKoZIzj0EAwIwDDEKMAgG
A1UEAwwBYzAeFw0yNjEyMzEwNzQ3NTJaFw0yNzAxMzAwNzQ3NTJaMAwxCjAIBgNV
BAMMAWMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAATUDvfdlWhZDjfyyFBr42Sq
8FDRhfjXIHTac8g06C2bLTBPZF6p6RmgqyxiM01FNYF8QO6K7Vo5Kwt8v5Il0fuL
MAoGCCqGSM49BAMCA0gAMEUCIQC893tfZ7GzW7UPX9D9r56VF7xT/PmcAFdNj7e4
wAlycwIgA/0xVmUDqbktYWXrMEsvSB2T+zRZfy9l/wyhzDs+VzI=
-----END CERTIFICATE-----
";

    #[test]
    fn a_client_certificate_of_version_1_is_presented() {
        #[expect(deprecated, reason = "the program installs this one")]
        let _already_installed = rustls::crypto::ring::default_provider().install_default();
        let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
        let tls = Tls { identity: Some(format!("{VERSION_1}{key}").into()), ..Tls::NONE };
        assert!(tls.config().unwrap().client_auth_cert_resolver.has_certs());
    }
}

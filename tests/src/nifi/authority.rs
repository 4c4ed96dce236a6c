//! A private certificate authority.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{RootCertStore, ServerConfig, pki_types::PrivatePkcs8KeyDer, server::WebPkiClientVerifier};
use serde_json::{Value, json};

/// Issues the certificates of NiFi and of its clients.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// A new authority, which nobody trusts yet.
    pub fn generate() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "nifi-double-ca");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    /// Its own certificate.
    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate for these names, and its key.
    pub fn issue(&self, names: &[String]) -> Result<(Certificate, KeyPair)> {
        let key = KeyPair::generate()?;
        Ok((CertificateParams::new(names)?.signed_by(&key, &self.0)?, key))
    }

    /// A Secret with a client certificate from this authority, whose holder trusts `trusted`.
    pub fn client_secret(&self, trusted: &Self) -> Result<Value> {
        let (certificate, key) = self.issue(&["controller".into()])?;
        let data =
            json!({"tls.crt": certificate.pem(), "tls.key": key.serialize_pem(), "ca.crt": trusted.pem()});
        Ok(json!({"stringData": data}))
    }

    /// For a server of this name. A mutual one takes only clients with a certificate from this authority.
    pub fn server_config(&self, host: &str, is_mutual: bool) -> Result<ServerConfig> {
        #[allow(deprecated, reason = "kube uses ring too, and loopback needs no post-quantum key exchange")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = if is_mutual {
            let mut roots = RootCertStore::empty();
            roots.add(self.0.der().clone())?;
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider.clone()).build()?
        } else {
            WebPkiClientVerifier::no_client_auth()
        };
        let (certificate, key) = self.issue(&[host.into()])?;
        Ok(ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_single_cert(
                vec![certificate.der().clone()],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )?)
    }
}

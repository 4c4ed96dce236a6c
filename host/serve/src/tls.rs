//! The server's certificate, which may be renewed while the host runs.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

/// The files are read again for a handshake at most this often.
const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

/// A certificate or key that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {cause}", path.display())]
pub struct TlsError {
    path: PathBuf,
    cause: String,
}

/// `tls.crt` and `tls.key` in a directory, as a mounted TLS Secret has them.
#[derive(Debug)]
pub struct Certificate {
    directory: PathBuf,
    loaded: Mutex<(Instant, Arc<CertifiedKey>)>,
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it is what kube's client uses")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn load(directory: &Path) -> Result<Arc<CertifiedKey>, TlsError> {
    let (chain_path, key_path) = (directory.join("tls.crt"), directory.join("tls.key"));
    let refuse =
        |path: &Path, cause: &dyn std::fmt::Display| TlsError { path: path.into(), cause: cause.to_string() };
    let chain = CertificateDer::pem_file_iter(&chain_path).and_then(Iterator::collect);
    let chain = chain.map_err(|error| refuse(&chain_path, &error))?;
    let key = PrivateKeyDer::from_pem_file(&key_path).map_err(|error| refuse(&key_path, &error))?;
    CertifiedKey::from_der(chain, key, &provider()).map(Arc::new).map_err(|error| refuse(directory, &error))
}

impl Certificate {
    /// Reads the two files.
    pub fn in_directory(directory: &Path) -> Result<Self, TlsError> {
        Ok(Self { directory: directory.into(), loaded: Mutex::new((Instant::now(), load(directory)?)) })
    }

    pub(crate) fn acceptor(self) -> Result<TlsAcceptor, rustls::Error> {
        let config =
            ServerConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions()?;
        Ok(Arc::new(config.with_no_client_auth().with_cert_resolver(Arc::new(self))).into())
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let (read_at, key) = &mut *self.loaded.lock();
        if read_at.elapsed() >= RELOAD_INTERVAL {
            *read_at = Instant::now();
            match load(&self.directory) {
                Ok(renewed) => *key = renewed,
                Err(error) => tracing::warn!(%error, "keeping the last good certificate"),
            }
        }
        Some(key.clone())
    }
}

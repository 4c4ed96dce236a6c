//! The server's certificate, which may be renewed while the host runs.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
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
#[error("cannot use {what}: {cause}")]
pub struct TlsError {
    what: String,
    cause: String,
}

/// A certificate chain and its key. Clones are renewed together.
#[derive(Clone, Debug)]
pub struct Certificate {
    /// Where to read it again from.
    directory: Option<PathBuf>,
    loaded: Arc<Mutex<(Instant, Arc<CertifiedKey>)>>,
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it is what kube's client uses")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn refuse<E: std::fmt::Display>(path: PathBuf) -> impl FnOnce(E) -> TlsError {
    move |cause| TlsError { what: path.display().to_string(), cause: cause.to_string() }
}

/// `directory` is only for messages.
fn parse(directory: &Path, chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>, TlsError> {
    let chain: Result<_, _> = CertificateDer::pem_slice_iter(chain).collect();
    let chain = chain.map_err(refuse(directory.join("tls.crt")))?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(refuse(directory.join("tls.key")))?;
    CertifiedKey::from_der(chain, key, &provider()).map(Arc::new).map_err(refuse(directory.join("tls.crt")))
}

/// The certificates in a PEM text, without whatever else it holds, such as a key. `None` if there are none.
pub fn authorities(pem: &[u8]) -> Option<Vec<u8>> {
    let mut kept = String::new();
    for certificate in CertificateDer::pem_slice_iter(pem) {
        let text = BASE64_STANDARD.encode(certificate.ok()?);
        kept += &format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n");
    }
    (!kept.is_empty()).then(|| kept.into())
}

/// The most that a Secret holds. No more of a file is read.
const PEM_BYTES: u64 = 1 << 20;

fn load(directory: &Path) -> Result<Arc<CertifiedKey>, TlsError> {
    let read = |name| {
        let (path, mut bytes) = (directory.join(name), Vec::new());
        let read = File::open(&path).and_then(|file| file.take(PEM_BYTES).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(refuse(path))
    };
    parse(directory, &read("tls.crt")?, &read("tls.key")?)
}

impl Certificate {
    /// Reads `tls.crt` and `tls.key`, as a mounted TLS Secret has them, now and whenever they change.
    pub fn in_directory(directory: &Path) -> Result<Self, TlsError> {
        Ok(Self::new(Some(directory.into()), load(directory)?))
    }

    /// Takes the contents of those two files.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, TlsError> {
        Ok(Self::new(None, parse(Path::new(""), chain, key)?))
    }

    fn new(directory: Option<PathBuf>, key: Arc<CertifiedKey>) -> Self {
        Self { directory, loaded: Arc::new(Mutex::new((Instant::now(), key))) }
    }

    /// Presents `renewed` from the next handshake on.
    pub fn replace_with(&self, renewed: &Self) {
        let renewed = renewed.loaded.lock().clone();
        *self.loaded.lock() = renewed;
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
        if let Some(directory) = &self.directory
            && read_at.elapsed() >= RELOAD_INTERVAL
        {
            *read_at = Instant::now();
            match load(directory) {
                Ok(renewed) => *key = renewed,
                Err(error) => tracing::warn!(%error, "keeping the last good certificate"),
            }
        }
        Some(key.clone())
    }
}

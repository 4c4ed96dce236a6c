//! Making a certificate for the API server to trust.

use jiff::{SignedDuration, Timestamp};
use rcgen::{CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, KeyPair};

/// How long before its making a certificate is valid, as clocks differ.
const BACKDATING: SignedDuration = SignedDuration::from_hours(24);

/// A self-signed certificate and its key, in PEM. It is its own authority, and can sign nothing else.
#[derive(Clone, PartialEq, Eq)]
pub struct Issued {
    /// The certificate.
    pub certificate: String,
    /// Its private key.
    pub key: String,
}

impl Issued {
    /// How long one is valid.
    pub const LIFE: SignedDuration = SignedDuration::from_hours(365 * 24);

    /// For a host name or an IP address.
    pub fn new(host: &str, now: Timestamp) -> Result<Self, rcgen::Error> {
        let (mut params, key) = (CertificateParams::new([host.to_owned()])?, KeyPair::generate()?);
        let at = |time: Timestamp| rcgen::date_time_ymd(1970, 1, 1) + time.as_duration().unsigned_abs();
        (params.not_before, params.not_after) = (at(now - BACKDATING), at(now + Self::LIFE));
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, "tenon");
        Ok(Self { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }
}

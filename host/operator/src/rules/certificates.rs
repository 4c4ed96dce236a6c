//! The certificates that the host issues for a policy's port, and when they are renewed.
//!
//! The next certificate is in `caBundle` for months before it is served, and the last one stays there afterwards. So
//! it does not matter when each replica, or each API server, learns of a renewal.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tenon_api::decoded;
use tenon_model::Object;
use tenon_serve::Issued;

use super::format_time;

/// On the Secret. Removing it makes a renewal due.
const RENEW_AT: &str = "tenon.dev/renew-at";
/// A certificate is the next one for this long, then served for as long, and then has a third of its life left.
const PERIOD: SignedDuration = SignedDuration::from_hours(120 * 24);

/// What a policy's Secret holds.
pub(crate) struct Certificates {
    served: Issued,
    next: Issued,
    next_issued: Timestamp,
    /// Every certificate that the API server is to trust.
    bundle: String,
    renew_at: Option<Timestamp>,
}

impl Certificates {
    pub(crate) fn first(served: Issued, next: Issued, now: Timestamp) -> Self {
        let bundle = [&*served.certificate, &next.certificate].concat();
        Self { served, next, next_issued: now, bundle, renew_at: Some(now + PERIOD) }
    }

    /// `None` if any part is missing, or if even the next certificate has expired.
    pub(crate) fn read(secret: &Object, now: Timestamp) -> Option<Self> {
        let text =
            |key: &str| String::from_utf8(decoded(secret, "/data", key)?).ok().filter(|it| !it.is_empty());
        let pair = |stem| {
            Some(Issued { certificate: text(&format!("{stem}.crt"))?, key: text(&format!("{stem}.key"))? })
        };
        let annotations: Value = secret.field("/metadata/annotations").unwrap_or_default();
        let found = Self {
            served: pair("tls")?,
            next: pair("next")?,
            next_issued: text("next.issued")?.parse().ok()?,
            bundle: text("ca.crt")?,
            renew_at: annotations[RENEW_AT].as_str().and_then(|time| time.parse().ok()),
        };
        Some(found).filter(|it| now.duration_since(it.next_issued) < Issued::LIFE)
    }

    pub(crate) fn is_due(&self, now: Timestamp) -> bool {
        self.renew_at.is_none_or(|time| time <= now)
    }

    /// Serves the next certificate, and makes `next` the one after that.
    pub(crate) fn renewed(self, next: Issued, now: Timestamp) -> Self {
        // After a long outage the one that is now served has little life left.
        let renew_at = now.min(self.next_issued + PERIOD) + PERIOD;
        let mut renewed = Self { renew_at: Some(renew_at), ..Self::first(self.next, next, now) };
        renewed.bundle += &self.served.certificate;
        renewed
    }

    /// The value of `caBundle`.
    pub(crate) fn ca_bundle(&self) -> String {
        BASE64_STANDARD.encode(&self.bundle)
    }

    /// The patch that stores them in the Secret.
    pub(crate) fn patch(&self) -> Value {
        let data = [
            ("tls.crt", &self.served.certificate),
            ("tls.key", &self.served.key),
            ("next.crt", &self.next.certificate),
            ("next.key", &self.next.key),
            ("next.issued", &format_time(self.next_issued)),
            ("ca.crt", &self.bundle),
        ];
        let data: Value = data.iter().map(|(key, text)| (*key, BASE64_STANDARD.encode(text))).collect();
        json!({"metadata": {"annotations": {RENEW_AT: self.renew_at.map(format_time)}}, "data": data})
    }
}

#[cfg(test)]
mod tests {
    use tenon_model::Type;

    use super::*;

    fn day(number: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * number)
    }

    /// A stand-in that says when it was issued.
    fn issued(number: i64) -> Issued {
        Issued { certificate: format!("<{number}>"), key: "key".into() }
    }

    fn stored(certificates: &Certificates, now: Timestamp) -> Option<Certificates> {
        let mut secret = certificates.patch();
        secret["metadata"]["name"] = "s".into();
        Certificates::read(&Object::parse(&secret.to_string(), &Type::new("v1", "Secret")).unwrap(), now)
    }

    #[test]
    fn the_served_certificate_is_always_valid_and_trusted_before_and_after_its_turn() {
        for outage in [0..0, 100..350] {
            let (mut current, mut renewals) = (Certificates::first(issued(0), issued(0), day(0)), 0);
            for today in (1..1500).filter(|today| !outage.contains(today)) {
                current = stored(&current, day(today)).unwrap();
                if current.is_due(day(today)) {
                    let (before, bundle) = (current.served.certificate.clone(), current.bundle.clone());
                    (current, renewals) = (current.renewed(issued(today), day(today)), renewals + 1);
                    assert!(bundle.contains(&current.served.certificate) && current.bundle.contains(&before));
                }
                let made: i64 = current.served.certificate.trim_matches(['<', '>']).parse().unwrap();
                assert!(today - made < 365, "on day {today} it serves that of day {made}");
            }
            assert!((10..=13).contains(&renewals), "{renewals}");
        }
    }

    #[test]
    fn certificates_that_have_all_expired_count_as_none() {
        let first = Certificates::first(issued(0), issued(0), day(0));
        assert_eq!([364, 365].map(|today| stored(&first, day(today)).is_some()), [true, false]);
    }
}

//! The rules that every call must meet, whatever a policy's egress rules allow.

use std::fmt;

use ::http::{HeaderMap, HeaderName, Method};
use ::url::Url;

use super::{Auth, Request, SendError, headers, url};
use crate::printable;

/// TRACE would echo a credential, and CONNECT would tunnel past the rules.
pub const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

/// The parsed parts of a well-formed call.
pub struct Checked {
    /// One of [`METHODS`].
    pub method: Method,
    /// Where it goes.
    pub url: Url,
    /// The policy's own headers.
    pub headers: HeaderMap,
    /// Where the host logs in first, if it does.
    pub login: Option<Url>,
}

/// Why a call is never sent.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum InvalidRequest {
    #[error("the method must be one of {}", METHODS.join(", "))]
    Method,
    #[error("{0}")]
    Url(&'static str),
    #[error("its login URL: {0}")]
    LoginUrl(&'static str),
    #[error("its login URL must have the same scheme")]
    LoginScheme,
    #[error("a client certificate needs https")]
    CertificateWithoutTls,
    #[error("{0:?} is not a scheme for the Authorization header: it must be one word, and not Basic")]
    Scheme(String),
    #[error("the header {0:?} is malformed")]
    MalformedHeader(String),
    #[error("a policy may not set the header {0}")]
    ReservedHeader(String),
    #[error("a policy may not set the header {0} on a call with a credential")]
    HeaderWithCredential(String),
    #[error("too many headers")]
    TooManyHeaders,
}

impl Request {
    /// Parses it, or says why no host would send it.
    pub fn check(&self) -> Result<Checked, InvalidRequest> {
        let url = url::parse(&self.url).map_err(InvalidRequest::Url)?;
        let method = self.method.parse().ok().filter(|_| METHODS.contains(&&*self.method));
        let method = method.ok_or(InvalidRequest::Method)?;
        if self.client_certificate.is_some() && url.scheme() != "https" {
            return Err(InvalidRequest::CertificateWithoutTls);
        }
        // A server decodes Basic, and could then repeat the value in a form that is not masked.
        if let Some(Auth::Header { scheme, .. }) = &self.auth
            && (HeaderName::try_from(scheme).is_err() || scheme.eq_ignore_ascii_case("basic"))
        {
            return Err(InvalidRequest::Scheme(scheme.clone()));
        }
        let login = match &self.auth {
            Some(Auth::FormLogin { url, .. }) => Some(url::parse(url).map_err(InvalidRequest::LoginUrl)?),
            _ => None,
        };
        match &login {
            // A login is a POST that any rule for its URL allows, even in a dry run.
            Some(login) if login.query().is_some() => {
                Err(InvalidRequest::LoginUrl("it may not have a query"))
            }
            Some(login) if login.scheme() != url.scheme() => Err(InvalidRequest::LoginScheme),
            _ => Ok(Checked {
                method,
                url,
                headers: headers::check(&self.headers, self.auth.is_some())?,
                login,
            }),
        }
    }

    /// Its method and URL, without the parts where people put passwords and tokens.
    pub fn summary(&self) -> String {
        printable(&format!("{} {}", self.method, url::shown(&self.url)), 300)
    }

    /// The error for a guest whose call is not allowed.
    pub fn denied(&self, why: impl fmt::Display) -> SendError {
        SendError::Denied(format!("{}: {}", self.summary(), printable(&why.to_string(), 600)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_carries_no_parameters_of_the_policys_and_keeps_the_scheme() {
        let refusal = |url: &str| {
            let auth = Some(Auth::FormLogin { secret: "s".into(), url: url.into() });
            Request { auth, ..Request::new("GET".into(), "https://db.test/".into()) }.check().err()
        };
        assert_eq!(refusal("https://db.test/login"), None);
        assert_eq!(
            refusal("https://db.test/jobs?action=drop"),
            Some(InvalidRequest::LoginUrl("it may not have a query"))
        );
        assert_eq!(refusal("http://db.test/login"), Some(InvalidRequest::LoginScheme));
    }

    #[test]
    fn only_the_usual_methods_are_sent() {
        for method in ["TRACE", "CONNECT", "get", ""] {
            let refusal = Request::new(method.into(), "https://db.test/".into()).check().err();
            assert_eq!(refusal, Some(InvalidRequest::Method), "{method}");
        }
    }
}

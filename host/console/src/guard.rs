//! Who gets an answer: a browser on this machine that knows the secret, and no page of another site.
//!
//! The secret starts every path. A cookie would not do, since browsers send those to every port of a host.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tenon_model::json::digest;

const HEADERS: [(&str, &str); 6] = [
    ("cache-control", "no-store"),
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, a form's `Origin` would be null.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// Holds the secret's digest, so that the time of a comparison says nothing about it.
pub(crate) struct Guard(String);

impl Guard {
    pub(crate) fn new(secret: &str) -> Self {
        Self(digest(secret.into()))
    }

    /// The address without its secret, or why there is no answer.
    fn admit(&self, method: &Method, uri: &Uri, headers: &HeaderMap) -> Result<Uri, &'static str> {
        let host =
            headers.get(header::HOST).and_then(|host| host.to_str().ok()).filter(|host| is_loopback(host));
        let host = host.ok_or("The console answers only to localhost and to loopback addresses.")?;
        match headers.get(header::ORIGIN) {
            Some(origin) if *origin == format!("http://{host}") => {}
            None if method.is_safe() => {}
            _ => return Err("The console takes requests only from its own pages."),
        }
        let path = uri.path().trim_start_matches('/');
        let (secret, rest) = path.split_once('/').unwrap_or((path, ""));
        let inner = format!("/{rest}?{}", uri.query().unwrap_or_default()).parse().ok();
        let inner = inner.filter(|_| digest(secret.into()) == self.0);
        inner.ok_or("This address lacks the secret. Open the one that tenon printed when it started.")
    }
}

/// Any port will do, since a tunnel may have another.
fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        !host.contains('@')
            && (name == "localhost" || name.parse::<IpAddr>().is_ok_and(|it| it.is_loopback()))
    })
}

pub(crate) async fn check(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
    let mut response = match guard.admit(request.method(), request.uri(), request.headers()) {
        Ok(inner) => {
            *request.uri_mut() = inner;
            next.run(request).await
        }
        Err(why) => (StatusCode::FORBIDDEN, why).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admit(method: Method, path: &str, host: &str, origin: Option<&str>) -> Option<String> {
        let given = [(header::HOST, host)].into_iter().chain(origin.map(|it| (header::ORIGIN, it)));
        let headers = given.map(|(name, value)| (name, value.parse().unwrap())).collect();
        Guard::new("s3").admit(&method, &path.parse().unwrap(), &headers).ok().map(|uri| uri.to_string())
    }

    #[test]
    fn only_the_whole_secret_at_the_start_of_the_path_admits() {
        let get = |path| admit(Method::GET, path, "127.0.0.1:1", None);
        assert_eq!(["/s3", "/s3/a/b?c=d"].map(get), [Some("/?".into()), Some("/a/b?c=d".into())]);
        assert_eq!(["/", "/s", "/s33/", "/a/s3/", "/?s3"].map(get), [const { None }; 5]);
    }

    #[test]
    fn the_host_must_be_this_machine() {
        let is_admitted = |host| admit(Method::GET, "/s3/", host, None).is_some();
        assert_eq!(["localhost:9", "127.0.0.1", "127.0.0.2:9", "[::1]:9"].map(is_admitted), [true; 4]);
        let others = [
            "",
            "example.com",
            "localhost.example.com",
            "127.0.0.1.example.com",
            "a@localhost",
            "192.0.2.1:9",
        ];
        assert_eq!(others.map(is_admitted), [false; 6]);
    }

    #[test]
    fn a_change_needs_the_own_origin_and_no_request_may_have_another() {
        let is_admitted = |method, origin| admit(method, "/s3/", "127.0.0.1:1", origin).is_some();
        assert!(is_admitted(Method::POST, Some("http://127.0.0.1:1")) && !is_admitted(Method::POST, None));
        for origin in ["null", "http://127.0.0.1:2", "https://127.0.0.1:1", "http://example.com"] {
            assert!(
                !is_admitted(Method::POST, Some(origin)) && !is_admitted(Method::GET, Some(origin)),
                "{origin}"
            );
        }
    }
}

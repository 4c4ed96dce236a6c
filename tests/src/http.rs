//! Calling the servers that a test started.

/// A plain HTTP client that ignores any proxy in the environment.
pub fn http_client() -> anyhow::Result<reqwest::Client> {
    http_client_trusting([])
}

/// The same, and for HTTPS with these authorities alone.
pub fn http_client_trusting(
    authorities: impl IntoIterator<Item = reqwest::Certificate>,
) -> anyhow::Result<reqwest::Client> {
    #[expect(deprecated, reason = "reqwest wants a TLS provider even for plain HTTP, and kube's is ring")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only(authorities).build()?)
}

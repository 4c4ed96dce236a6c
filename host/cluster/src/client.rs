//! kube's client over a direct connection or a proxy.
//!
//! kube's own stack knows no SOCKS logins, and its proxy features refuse values of `NO_PROXY` that kubectl takes.
//! This one also resends nothing: a POST that is repeated after a 503 may replay an outdated plan.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderValue, Uri};
use hyper::rt::{Read, Write};
use hyper_timeout::TimeoutConnector;
use hyper_util::{
    client::legacy::{
        self,
        connect::{
            Connection, HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ConfigExt},
};
use tower::{BoxError, Service, ServiceBuilder};

use crate::proxy::Proxy;

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn build(config: &Config, proxy: Option<&Proxy>) -> Result<Client, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let Some(Proxy { address, login }) = proxy.cloned() else { return over(config, tcp) };
    if address.scheme_str() == Some("socks5") {
        let socks = SocksV5::new(address, tcp);
        return match login {
            Some((user, password)) => over(config, socks.with_auth(user, password)),
            None => over(config, socks),
        };
    }
    // As for kubectl, the cluster's authority vouches for an HTTPS proxy. The name to expect is the proxy's own.
    let mut to_proxy = config.clone();
    to_proxy.tls_server_name = None;
    let mut tunnel = Tunnel::new(address, to_proxy.rustls_https_connector_with_connector(tcp)?);
    if let Some((user, password)) = login {
        let proof = BASE64_STANDARD.encode(format!("{user}:{password}"));
        tunnel = tunnel.with_auth(HeaderValue::try_from(format!("Basic {proof}"))?);
    }
    over(config, tunnel)
}

fn over<C>(config: &Config, connector: C) -> Result<Client, BoxError>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + Read + Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: std::error::Error + Send + Sync + 'static,
{
    let mut connector = TimeoutConnector::new(config.rustls_https_connector_with_connector(connector)?);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector.set_write_timeout(config.write_timeout);
    let http: legacy::Client<_, Body> =
        legacy::Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, &config.default_namespace))
}

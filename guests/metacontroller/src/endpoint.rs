//! Where a hook is, and how to prove who is calling it.

use tenon_sdk::{http::Request, prelude::*};

use crate::api::{CaBundle, EndpointConfig, Reference, Webhook};

pub(crate) struct Endpoint {
    url: String,
    security: EndpointConfig,
}

impl Endpoint {
    /// A webhook that says anything about security takes nothing from `shared`.
    pub(crate) fn new(webhook: Webhook, shared: &[EndpointConfig]) -> Result<Self> {
        let url = match (webhook.url, webhook.service, webhook.path) {
            (Some(url), ..) => url,
            (None, Some(it), Some(path)) => {
                let (scheme, port) = (it.protocol.as_deref().unwrap_or("http"), it.port.unwrap_or(80));
                format!("{scheme}://{}.{}:{port}{path}", it.name, it.namespace)
            }
            _ => bail!("give url, or else service and path"),
        };
        ensure!(
            url.starts_with("http://") || url.starts_with("https://"),
            "{url:?} is not an HTTP or HTTPS URL"
        );
        let Webhook { ca_bundle, client_tls, authorization, basic_auth, .. } = webhook;
        let is_own =
            ca_bundle.is_some() || client_tls.is_some() || authorization.is_some() || basic_auth.is_some();
        let own = EndpointConfig { host: String::new(), ca_bundle, client_tls, authorization, basic_auth };
        let mut endpoint = Self { url, security: own };
        if let Some(found) = shared.iter().find(|it| !is_own && endpoint.is_at(&it.host)) {
            endpoint.security = found.clone();
        }
        let EndpointConfig { authorization, basic_auth, .. } = &endpoint.security;
        ensure!(
            authorization.is_none() || basic_auth.is_none(),
            "authorization and basicAuth exclude each other"
        );
        ensure!(
            authorization.as_ref().is_none_or(|it| it.secret_ref.key.is_some()),
            "authorization.secretRef.key is missing"
        );
        Ok(endpoint)
    }

    /// The host with its port, and the rest.
    fn parts(&self) -> (&str, &str) {
        let rest = self.url.split_once("://").map_or("", |(_, rest)| rest);
        rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()))
    }

    pub(crate) fn path(&self) -> &str {
        Some(self.parts().1).filter(|path| !path.is_empty()).unwrap_or("/")
    }

    fn is_secure(&self) -> bool {
        self.url.starts_with("https:")
    }

    fn is_at(&self, host: &str) -> bool {
        let usual = if self.is_secure() { ":443" } else { ":80" };
        let [ours, theirs] = [self.parts().0, host].map(|it| it.strip_suffix(usual).unwrap_or(it));
        ours.eq_ignore_ascii_case(theirs)
    }

    /// Starts a POST. The host attaches the credentials, if its rules allow them.
    pub(crate) fn post(&self, pass: &Pass) -> Request {
        let EndpointConfig { ca_bundle, client_tls, authorization, basic_auth, .. } = &self.security;
        let name = |it: &Reference| format!("{}/{}", it.namespace, it.name);
        let request = pass.http("POST", &self.url);
        let mut request = match ca_bundle {
            None => request.trust_system(),
            Some(CaBundle::Inline(pem)) => request.trust_pem(pem),
            Some(CaBundle::SecretRef(it)) => request.trust_secret(&name(it), or(&it.key, "ca.crt")),
            Some(CaBundle::ConfigMapRef(it)) => request.trust_config_map(&name(it), or(&it.key, "ca.crt")),
        };
        if let Some(it) = client_tls.as_ref().filter(|_| self.is_secure()) {
            let (certificate, key) = (or(&it.cert_key, "tls.crt"), or(&it.private_key_key, "tls.key"));
            request = request.client_certificate_keys(&name(&it.secret_ref), certificate, key);
        }
        if let Some(it) = authorization {
            request = request.authorization(
                or(&it.scheme, "Bearer"),
                &name(&it.secret_ref),
                or(&it.secret_ref.key, ""),
            );
        }
        if let Some(it) = basic_auth {
            let (user, password) = (or(&it.username_key, "username"), or(&it.password_key, "password"));
            request = request.basic_auth_keys(&name(&it.secret_ref), user, password);
        }
        request
    }
}

fn or<'a>(given: &'a Option<String>, default: &'a str) -> &'a str {
    given.as_deref().filter(|text| !text.is_empty()).unwrap_or(default)
}

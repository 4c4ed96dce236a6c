//! Making one call: check it, attach its credentials, and bound and clean its reply.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::{BoxFuture, OptionFuture};
use reqwest::{
    Client, RequestBuilder,
    header::{AUTHORIZATION, HeaderValue},
};
use serde_json::Value;
use tenon_engine::{Cluster, Egress};
use tenon_model::{
    Key,
    http::{Auth, Checked, Request, Response, SendError, Trust, url},
};

use crate::{
    Rules,
    clients::{Authorities, Clients, Tls, certificates, chain},
    exchange::exchange,
    login::{Login, Tokens},
    rules::{Call, locate},
    secrets::Store,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Half of a pass's wall time, so that the policy lives to report a timeout.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);
/// Masking anything shorter would damage innocent replies, and by doing so give the text away.
const MIN_MASKED_BYTES: usize = 8;

/// Sends policies' calls under one set of [`Rules`].
pub struct Gateway {
    rules: Arc<Rules>,
    store: Store,
    clients: Clients,
    tokens: Tokens,
}

impl Egress for Gateway {
    fn allows(&self, namespace: Option<&str>, request: &Request) -> bool {
        self.check(namespace, request).is_ok()
    }

    fn is_read_only(&self, request: &Request) -> bool {
        url::parse(&request.url).is_ok_and(|url| self.rules.is_read_only(&request.method, &url))
    }

    fn send<'a>(
        &'a self,
        namespace: Option<&'a str>,
        rehearsal: bool,
        mut request: Request,
    ) -> BoxFuture<'a, Result<Response, SendError>> {
        Box::pin(async move {
            let (checked, call) = (self.check(namespace, &request)?, request.summary());
            // These rules decide, whichever the pass was made under.
            request.is_read_only = self.is_read_only(&request);
            if rehearsal && !request.is_safe() {
                tracing::info!(call, "would call");
                return Err(SendError::Withheld);
            }
            let timeout = request.timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT);
            let reply = tokio::time::timeout(timeout, self.perform(namespace, checked, request)).await;
            reply.unwrap_or(Err(SendError::Timeout)).map_err(|error| match error {
                SendError::Denied(cause) => SendError::Denied(format!("{call}: {cause}")),
                SendError::Transport(cause) => SendError::Transport(format!("{call}: {cause}")),
                SendError::Other(cause) => SendError::Other(format!("{call}: {cause}")),
                other => other,
            })
        })
    }
}

impl Gateway {
    /// A gateway that gets Secrets and ConfigMaps through `cluster`.
    pub fn new(rules: Rules, cluster: Arc<dyn Cluster>) -> Self {
        Self::with(rules, Store::Cluster(cluster))
    }

    /// A gateway that finds them among `objects`. Those that name no namespace are in `namespace`.
    pub fn offline(rules: Rules, objects: Vec<Value>, namespace: &str) -> Self {
        Self::with(rules, Store::Given(objects, namespace.into()))
    }

    fn with(rules: Rules, store: Store) -> Self {
        let rules = Arc::new(rules);
        Self { clients: Clients::new(rules.clone()), rules, store, tokens: Tokens::default() }
    }

    fn check(&self, namespace: Option<&str>, request: &Request) -> Result<Checked, SendError> {
        let checked = request.check().map_err(|invalid| request.denied(invalid))?;
        let secrets =
            request.client_certificate.as_deref().into_iter().chain(request.auth.as_ref().map(Auth::secret));
        let secrets = &secrets.collect::<Vec<_>>();
        let trust = request.trust.as_ref().filter(|_| checked.url.scheme() == "https");
        let call = Call { method: Some(&request.method), url: &checked.url, namespace, secrets, trust };
        self.rules.check(&call).map_err(|denial| request.denied(denial))?;
        if let Some(url) = &checked.login {
            let allowed = self.rules.check(&Call { method: None, url, ..call });
            allowed.map_err(|denial| request.denied(format_args!("its login URL: {denial}")))?;
        }
        Ok(checked)
    }

    async fn authorities(&self, namespace: Option<&str>, trust: &Trust) -> Result<Authorities, SendError> {
        Ok(Some(match trust {
            Trust::System => return Ok(None),
            Trust::Pem(pem) => certificates(pem.as_bytes()).ok_or_else(|| {
                SendError::Other("the authorities to trust are not PEM certificates".into())
            })?,
            Trust::Secret { name, key } => chain(&self.store.secret(place(name, namespace)?).await?, key)?,
            Trust::ConfigMap { name, key } => {
                chain(&self.store.config_map(place(name, namespace)?).await?, key)?
            }
        }))
    }

    async fn perform(
        &self,
        namespace: Option<&str>,
        call: Checked,
        request: Request,
    ) -> Result<Response, SendError> {
        let get = |name| async move { self.store.secret(place(name, namespace)?).await };
        let certificate =
            OptionFuture::from(request.client_certificate.as_deref().map(get)).await.transpose()?;
        let secret =
            OptionFuture::from(request.auth.as_ref().map(Auth::secret).map(get)).await.transpose()?;
        let tls = if call.url.scheme() == "https" {
            let keys = request.certificate_keys.as_ref();
            let keys = keys.map_or(["tls.crt", "tls.key"], |keys| keys.each_ref().map(String::as_str));
            let chosen = request.trust.as_ref().map(|trust| self.authorities(namespace, trust));
            let chosen = OptionFuture::from(chosen).await.transpose()?;
            Tls::new(certificate.as_ref().map(|secret| (secret, keys)), secret.as_ref(), chosen)?
        } else {
            Tls::NONE
        };
        let client = self.clients.get(tls)?;
        let Some(secret) = secret else { return exchange(build(&client, &call, &request)).await };

        let send = async |scheme: &str, credential: &str, parts: &[&str]| {
            let mut value = HeaderValue::try_from(format!("{scheme} {credential}"))
                .map_err(|_| secret.unusable("has a token that cannot go in a header"))?;
            value.set_sensitive(true);
            let response = exchange(build(&client, &call, &request).header(AUTHORIZATION, value)).await?;
            Ok::<_, SendError>(parts.iter().copied().fold(mask(response, credential), mask))
        };
        if let Some(url) = call.login.clone() {
            let login = Login::new(url, &secret)?;
            let (token, is_new) = self.tokens.get(&client, &login, None).await?;
            let response = send("Bearer", &token, &[&login.password]).await?;
            if response.status != 401 || is_new {
                return Ok(response);
            }
            // A 401 means that nothing was done, so this is the one request that is safe to send again.
            let (token, _) = self.tokens.get(&client, &login, Some(&token)).await?;
            return send("Bearer", &token, &[&login.password]).await;
        }
        let (username_key, password_key) = match &request.auth {
            Some(Auth::Basic(_)) => ("username", "password"),
            Some(Auth::BasicKeys { username_key, password_key, .. }) => (&**username_key, &**password_key),
            Some(Auth::Header { scheme, key, .. }) => {
                return send(scheme, secret.line(key)?.trim(), &[]).await;
            }
            _ => return send("Bearer", secret.line("token")?.trim(), &[]).await,
        };
        let (password, username) = (secret.line(password_key)?, secret.line(username_key)?);
        if username.contains(':') {
            return Err(
                secret.unusable(&format!("has a colon in its {username_key}, which a user name cannot hold"))
            );
        }
        // Servers repeat user names freely, and a policy could pass any other value off as one.
        let disguised = if username_key == "username" { "" } else { &username };
        send("Basic", &BASE64_STANDARD.encode(format!("{username}:{password}")), &[&password, disguised])
            .await
    }
}

fn place(name: &str, namespace: Option<&str>) -> Result<Key, SendError> {
    locate(name, namespace).map_err(|denial| SendError::Denied(denial.to_string()))
}

fn build(client: &Client, call: &Checked, request: &Request) -> RequestBuilder {
    let builder = client.request(call.method.clone(), call.url.clone()).headers(call.headers.clone());
    if request.body.is_empty() && call.method.is_safe() {
        builder
    } else {
        builder.body(request.body.clone())
    }
}

/// Overwrites a credential that a server repeats, as error pages and debugging routes do.
fn mask(mut response: Response, credential: &str) -> Response {
    if credential.len() < MIN_MASKED_BYTES {
        return response;
    }
    let stars = "*".repeat(credential.len());
    response.headers.iter_mut().for_each(|(_, value)| *value = value.replace(credential, &stars));
    let text = response.body.utf8_chunks();
    response.body = text
        .flat_map(|chunk| [chunk.valid().replace(credential, &stars).as_bytes(), chunk.invalid()].concat())
        .collect();
    response
}

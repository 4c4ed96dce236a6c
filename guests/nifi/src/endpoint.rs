//! Where a cluster's nodes are, and which credential opens them. What the spec puts in a URL is checked here.

use tenon_sdk::{names::is_dns_label, prelude::*};

use crate::api::{Spec, parse_id};

pub(crate) enum Credential {
    None,
    /// The Secret with a client certificate.
    Certificate(String),
    /// The Secret with a user name and password.
    Login(String),
}

pub(crate) struct Endpoint {
    pub(crate) credential: Credential,
    name: String,
    /// What follows a node's name in the address that it reports.
    identity_domain: String,
    /// What follows a node's name in the address that reaches it.
    request_domain: String,
    port: u16,
}

impl Endpoint {
    pub(crate) fn new(name: &str, namespace: &str, spec: &Spec) -> Result<Self> {
        ensure!(
            !name.contains('.'),
            "metadata.name {name:?} has a dot, which the names of the cluster's Service and hosts cannot have"
        );
        let (listeners, headless) = (&spec.listeners_config, spec.service.headless_enabled);
        let template =
            or(&spec.service.service_template, if headless { "%s-headless" } else { "%s-all-node" });
        let service = fill("spec.service.serviceTemplate", template, name)?;
        ensure!(
            is_label(&service),
            "spec.service.serviceTemplate gives {service:?}, which is not a DNS label"
        );
        let domain = or(&listeners.cluster_domain, "cluster.local");
        ensure!(is_host(domain), "spec.listenersConfig.clusterDomain {domain:?} is not a DNS name");

        let tail =
            if listeners.use_external_dns { domain.into() } else { format!("{namespace}.svc.{domain}") };
        let identity_domain = format!("{service}.{tail}");
        Ok(Self {
            credential: credential(name, namespace, spec)?,
            name: name.into(),
            request_domain: if headless { identity_domain.clone() } else { tail },
            identity_domain,
            port: port(spec)?,
        })
    }

    /// The URL of `path` in a node's API.
    pub(crate) fn url(&self, id: i32, path: &str) -> String {
        let Self { name, request_domain, port, .. } = self;
        let scheme = if matches!(self.credential, Credential::None) { "http" } else { "https" };
        format!("{scheme}://{name}-{id}-node.{request_domain}:{port}/nifi-api/{path}")
    }

    /// The id of the node that reports this address, if it is one of this cluster's.
    pub(crate) fn identify(&self, address: &str, port: u16) -> Option<i32> {
        let node = address.strip_suffix(&self.identity_domain)?.strip_suffix("-node.")?;
        parse_id(node.strip_prefix(&self.name)?.strip_prefix('-')?).filter(|_| port == self.port)
    }
}

fn port(spec: &Spec) -> Result<u16> {
    const FIELD: &str = "spec.listenersConfig.internalListeners";
    let all = &spec.listeners_config.internal_listeners;
    let https = all.iter().find(|listener| listener.r#type == "https");
    let chosen = https.or_else(|| all.iter().rfind(|listener| listener.r#type == "http")).or(all.first());
    let port = chosen.with_context(|| format!("{FIELD} is empty"))?.container_port;
    u16::try_from(port)
        .ok()
        .filter(|port| *port > 0)
        .with_context(|| format!("{FIELD}: {port} is not a port"))
}

fn credential(name: &str, namespace: &str, spec: &Spec) -> Result<Credential> {
    Ok(match or(&spec.client_type, "tls") {
        "tls" if spec.listeners_config.ssl_secrets.is_none() => Credential::None,
        "tls" => Credential::Certificate(match spec.controller_user_identity.as_str() {
            "" => fill(
                "spec.nifiControllerTemplate",
                or(&spec.nifi_controller_template, "%s-controller"),
                name,
            )?,
            identity => identity.into(),
        }),
        "basic" => {
            let (secret, home) = (&spec.secret_ref.name, or(&spec.secret_ref.namespace, namespace));
            ensure!(!secret.is_empty(), "spec.secretRef.name is needed when spec.clientType is basic");
            ensure!(
                home == namespace,
                "spec.secretRef.namespace is {home:?}, but the Secret must be in the cluster's own, {namespace:?}"
            );
            Credential::Login(secret.clone())
        }
        other => bail!("spec.clientType {other:?} is neither tls nor basic"),
    })
}

fn or<'a>(text: &'a str, default: &'a str) -> &'a str {
    if text.is_empty() { default } else { text }
}

fn fill(field: &str, template: &str, name: &str) -> Result<String> {
    ensure!(template.matches("%s").count() == 1, "{field} {template:?} must have exactly one %s");
    Ok(template.replace("%s", name))
}

fn is_label(text: &str) -> bool {
    is_dns_label(&text.to_ascii_lowercase())
}

fn is_host(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use regex_lite::Regex;
    use url::Url;

    use super::*;

    const LABEL: &str = "[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?";

    /// Inserts up to two pieces, each in place of a character or beside it.
    fn mutate(random: &mut Rng, text: &str) -> String {
        let long = "a".repeat(55);
        let pieces: Vec<_> =
            "a B 0 1 - + . %s % / @ : ? # \\ é \n ".split(' ').chain([long.as_str()]).collect();
        let mut parts: Vec<String> = text.chars().map(String::from).collect();
        for _ in 0..random.usize(..3) {
            let (at, piece) = (random.usize(..parts.len()), pieces[random.usize(..pieces.len())]);
            if random.bool() {
                parts[at].clear();
            }
            parts[at].push_str(piece);
        }
        parts.concat()
    }

    fn endpoint(template: &str, domain: &str, headless: bool, external: bool) -> Result<Endpoint> {
        let spec = json!({
            "service": {"serviceTemplate": template, "headlessEnabled": headless},
            "listenersConfig": {
                "clusterDomain": domain,
                "useExternalDNS": external,
                "internalListeners": [{"containerPort": 8080}],
            },
        });
        Endpoint::new("demo", "data", &serde_json::from_value::<Spec>(spec).unwrap())
    }

    #[test]
    fn only_dns_names_are_accepted_and_a_url_parser_sees_the_same_parts() {
        let label = Regex::new(&format!("^{LABEL}$")).unwrap();
        let host = Regex::new(&format!(r"^{LABEL}(?:\.{LABEL})*$")).unwrap();
        let (mut random, mut accepted) = (Rng::with_seed(1), 0);
        for _ in 0..3000 {
            let (template, domain) = (mutate(&mut random, "%s-nodes"), mutate(&mut random, "a.example"));
            let (id, headless, external) = (random.i32(..), random.bool(), random.bool());
            let service = template.replacen("%s", "demo", 1);
            let is_valid = service != template && label.is_match(&service) && host.is_match(&domain);
            let built = endpoint(&template, &domain, headless, external);
            assert_eq!(built.is_ok(), is_valid, "{template:?} in {domain:?}");
            let Ok(built) = built else { continue };

            let service = if headless { format!("{service}.") } else { String::new() };
            let namespace = if external { "" } else { "data.svc." };
            let expected = format!("demo-{id}-node.{service}{namespace}{domain}").to_lowercase();
            match Url::parse(&built.url(id, "a/b")) {
                Ok(url) => {
                    assert_eq!(url.host_str(), Some(expected.as_str()));
                    assert_eq!((url.scheme(), url.port(), url.path()), ("http", Some(8080), "/nifi-api/a/b"));
                    accepted += 1;
                }
                // A host that ends in a number is taken for an address, and refused.
                Err(error) => assert_eq!(error, url::ParseError::InvalidIpv4Address, "{expected}"),
            }
        }
        assert!(accepted > 300, "only {accepted} specs were accepted");
    }

    #[test]
    fn a_node_is_known_by_exactly_one_address() {
        let grammar = Regex::new(r"^demo-(0|-?[1-9][0-9]*)-node\.demo\.a$").unwrap();
        let (built, mut random) = (endpoint("%s", "a", false, true).unwrap(), Rng::with_seed(1));
        for _ in 0..10_000 {
            let id = [0, 3, -3, 10, i32::MAX, i32::MIN][random.usize(..6)];
            let address = mutate(&mut random, &format!("demo-{id}-node.demo.a"));
            let expected = grammar.captures(&address).and_then(|parts| parts[1].parse::<i32>().ok());
            assert_eq!(built.identify(&address, 8080), expected, "{address:?}");
            assert_eq!(built.identify(&address, 8081), None, "{address:?}");
        }
    }
}

//! What a policy may call, and which Secrets may go there.

use std::{net::IpAddr, str::FromStr};

use tenon_model::{
    Key, glob,
    http::{self, METHODS, Trust},
};
use url::{Host, Url};

use crate::address::is_local;

/// The methods that a read-only rule allows. The others are for changing things.
const READING: [&str; 4] = ["GET", "HEAD", "OPTIONS", "POST"];

/// A malformed rule or override.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(&'static str);

/// Everything that bounds a policy's calls.
#[derive(Clone, Debug)]
pub struct Rules {
    /// A call must fit one of these.
    pub allow: Vec<Rule>,
    /// The first that fits a name replaces DNS for it.
    pub overrides: Vec<Override>,
    /// What follows `<namespace>.svc.` in the names of Services.
    pub cluster_domain: String,
}

impl Default for Rules {
    fn default() -> Self {
        Self { allow: Vec::new(), overrides: Vec::new(), cluster_domain: "cluster.local".into() }
    }
}

/// Sends the names that fit a pattern to a fixed address. The `Host` header and the TLS name stay as they were.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    pub(crate) pattern: String,
    pub(crate) address: IpAddr,
}

impl FromStr for Override {
    type Err = RuleError;

    /// Reads `HOST=IP`.
    fn from_str(text: &str) -> Result<Self, RuleError> {
        let parts = text.split_once('=').filter(|(host, _)| !host.is_empty());
        let parsed = parts.and_then(|(host, address)| {
            let pattern = host.trim_end_matches('.').to_ascii_lowercase();
            Some(Self { pattern, address: address.trim_matches(['[', ']']).parse().ok()? })
        });
        parsed.ok_or(RuleError("expected HOST=IP, such as *.svc.cluster.local=127.0.0.1"))
    }
}

/// One set of calls. In a host or an object's name, `*` stands for any text, dots included.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// `http` or `https`.
    pub scheme: String,
    /// As a URL has it.
    pub host: String,
    /// The one port.
    pub port: u16,
    /// Empty for all.
    pub methods: Vec<String>,
    /// Without a final slash.
    pub path_prefix: String,
    /// Whether its author says that these calls change nothing.
    pub is_read_only: bool,
    /// What they may use.
    pub grants: Grants,
}

/// The objects that calls may use, each as `NAME` in the reconciled object's namespace or as `NAMESPACE/NAME`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grants {
    /// For credentials and authorities.
    pub secrets: Vec<String>,
    /// For authorities.
    pub config_maps: Vec<String>,
}

/// Whether one of `patterns` names `object`, for a pass over an object in the namespace `own`.
fn grants(patterns: &[String], object: &Key, own: Option<&str>) -> bool {
    patterns.iter().any(|pattern| {
        let (namespace, name) =
            pattern.split_once('/').map_or((own, &**pattern), |(at, name)| (Some(at), name));
        namespace == object.namespace.as_deref() && glob(name, &object.name)
    })
}

impl FromStr for Rule {
    type Err = RuleError;

    /// Reads `[METHOD,… ]URL`. The URL's path is a prefix.
    fn from_str(text: &str) -> Result<Self, RuleError> {
        let (methods, url) = text.trim().rsplit_once(' ').unwrap_or(("", text.trim()));
        let methods: Vec<_> =
            methods.split([',', ' ']).filter(|it| !it.is_empty()).map(str::to_ascii_uppercase).collect();
        if !methods.iter().all(|method| METHODS.contains(&method.as_str())) {
            return Err(RuleError("the methods are GET, HEAD, OPTIONS, POST, PUT, PATCH and DELETE"));
        }
        let url = http::url::parse(url).map_err(RuleError)?;
        if url.query().is_some() || url.path().contains('*') {
            return Err(RuleError("the path is a plain prefix, with no query and no *"));
        }
        Ok(Self {
            scheme: url.scheme().into(),
            host: url.host_str().unwrap_or_default().into(),
            port: url.port_or_known_default().unwrap_or_default(),
            methods,
            path_prefix: url.path().trim_end_matches('/').into(),
            is_read_only: false,
            grants: Grants::default(),
        })
    }
}

impl Rule {
    /// Lets calls that fit this rule use these objects.
    pub fn with_grants(self, grants: &Grants) -> Self {
        Self { grants: grants.clone(), ..self }
    }

    /// Says that these calls change nothing, and so allows no method that is meant to.
    pub fn read_only(self) -> Result<Self, RuleError> {
        if !self.methods.iter().all(|method| READING.contains(&method.as_str())) {
            return Err(RuleError("the methods of a read-only rule are GET, HEAD, OPTIONS and POST"));
        }
        Ok(Self { is_read_only: true, ..self })
    }

    pub(crate) fn names(&self, host: &str) -> bool {
        self.host == host
    }

    fn fits(&self, method: Option<&str>, url: &Url) -> bool {
        let rest = url.path().strip_prefix(&self.path_prefix);
        url.scheme() == self.scheme
            && glob(&self.host, url.host_str().unwrap_or_default())
            && url.port_or_known_default() == Some(self.port)
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            && method.is_none_or(|method| self.has(method))
    }

    fn has(&self, method: &str) -> bool {
        match &self.methods[..] {
            [] => !self.is_read_only || READING.contains(&method),
            listed => listed.iter().any(|it| it == method),
        }
    }
}

/// Why the rules do not allow a call.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Denial {
    #[error("no egress rule allows it")]
    NoRule,
    #[error("a loopback or link-local address needs a rule that names it")]
    LocalAddress,
    #[error("a cluster-scoped object has no namespace to take {0} from; name it as NAMESPACE/NAME")]
    NoNamespace(String),
    #[error("the {kind} {name} is not granted for this URL")]
    NotGranted { kind: &'static str, name: String },
    #[error(
        "the Secret {secret} may go only to Services in the namespace {namespace}, or to a host that a rule names in full"
    )]
    SecretElsewhere { secret: String, namespace: String },
}

/// A call, as the rules see it.
pub(crate) struct Call<'a> {
    /// `None` for a login, which the host makes and any rule for its URL allows.
    pub(crate) method: Option<&'a str>,
    pub(crate) url: &'a Url,
    /// The reconciled object's namespace.
    pub(crate) namespace: Option<&'a str>,
    /// The Secrets whose credentials it carries.
    pub(crate) secrets: &'a [&'a str],
    /// The authorities that it names. These stay with the host.
    pub(crate) trust: Option<&'a Trust>,
}

/// The object that a call means by `name`.
pub(crate) fn locate(name: &str, own: Option<&str>) -> Result<Key, Denial> {
    match name.split_once('/') {
        Some((namespace, name)) => Ok(Key::new(Some(namespace), name)),
        None if own.is_some() => Ok(Key::new(own, name)),
        None => Err(Denial::NoNamespace(name.into())),
    }
}

impl Rules {
    pub(crate) fn check(&self, call: &Call<'_>) -> Result<(), Denial> {
        let Call { method, url, namespace: own, secrets, trust } = *call;
        let host = url.host_str().unwrap_or_default();
        let mut fitting: Vec<_> = self.allow.iter().filter(|rule| rule.fits(method, url)).collect();
        if fitting.is_empty() {
            return Err(Denial::NoRule);
        }
        let is_local = match url.host() {
            Some(Host::Ipv4(address)) => is_local(address.into()),
            Some(Host::Ipv6(address)) => is_local(address.into()),
            _ => false,
        };
        fitting.retain(|rule| !is_local || rule.names(host));
        if fitting.is_empty() {
            return Err(Denial::LocalAddress);
        }
        let granting = |kind, name: &str, patterns: fn(&Grants) -> &[String]| {
            let object = locate(name, own)?;
            let mut rules = fitting.clone();
            rules.retain(|rule| grants(patterns(&rule.grants), &object, own));
            if rules.is_empty() {
                Err(Denial::NotGranted { kind, name: name.into() })
            } else {
                Ok((object, rules))
            }
        };
        for secret in secrets {
            let (object, rules) = granting("Secret", secret, |it| &it.secrets)?;
            let namespace = object.namespace.as_deref().unwrap_or_default();
            if !self.is_service_in(namespace, host) && !rules.iter().any(|rule| rule.names(host)) {
                return Err(Denial::SecretElsewhere {
                    secret: (*secret).into(),
                    namespace: namespace.into(),
                });
            }
        }
        match trust {
            Some(Trust::Secret { name, .. }) => granting("Secret", name, |it| &it.secrets).map(drop),
            Some(Trust::ConfigMap { name, .. }) => {
                granting("ConfigMap", name, |it| &it.config_maps).map(drop)
            }
            Some(Trust::System | Trust::Pem(_)) | None => Ok(()),
        }
    }

    /// The rule with the longest path decides, so that one can exempt a part of what another calls read-only.
    pub(crate) fn is_read_only(&self, method: &str, url: &Url) -> bool {
        let fitting = self.allow.iter().filter(|rule| rule.fits(Some(method), url));
        fitting
            .max_by_key(|rule| (rule.path_prefix.len(), rule.is_read_only))
            .is_some_and(|rule| rule.is_read_only)
    }

    fn is_service_in(&self, namespace: &str, host: &str) -> bool {
        let relative = host.strip_suffix(&format!(".{}", self.cluster_domain)).unwrap_or(host);
        relative.strip_suffix(&format!(".{namespace}.svc")).is_some_and(|service| !service.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(rule: &str, call: &str, secrets: &[&str]) -> Result<(), Denial> {
        let rule = rule.parse::<Rule>().unwrap().with_grants(&Grants {
            secrets: vec!["*-controller".into(), "hooks/token".into()],
            config_maps: Vec::new(),
        });
        let (method, url) = call.split_once(' ').unwrap();
        let call = Call {
            method: Some(method),
            url: &http::url::parse(url).unwrap(),
            namespace: Some("data"),
            secrets,
            trust: None,
        };
        Rules { allow: vec![rule], ..Rules::default() }.check(&call)
    }

    #[test]
    fn a_call_must_fit_scheme_host_port_method_and_whole_path_segments() {
        let rule = "get,put https://*.data.test:8443/api/";
        for call in ["GET https://a.b.data.test:8443/api", "PUT https://A.data.test.:8443/api/x?y"] {
            assert_eq!(check(rule, call, &[]), Ok(()), "{call}");
        }
        for call in [
            "GET http://a.data.test:8443/api",
            "GET https://data.test:8443/api",
            "GET https://a.data.test.other.test:8443/api",
            "GET https://a.data.test/api",
            "GET https://a.data.test:8443/api-admin",
            "DELETE https://a.data.test:8443/api",
        ] {
            assert_eq!(check(rule, call, &[]), Err(Denial::NoRule), "{call}");
        }
    }

    #[test]
    fn a_wildcard_never_reaches_a_local_address_however_it_is_spelt() {
        for host in ["127.0.0.1", "2130706433", "0x7f.1", "[::1]", "[::ffff:7f00:1]", "169.254.169.254", "0"]
        {
            assert!(
                check("http://*", &format!("GET http://{host}/"), &[])
                    .unwrap_err()
                    .to_string()
                    .contains("loopback"),
                "{host}"
            );
        }
        assert_eq!(check("http://127.0.0.1:2019", "GET http://127.0.0.1:2019/config", &[]), Ok(()));
    }

    #[test]
    fn a_secret_goes_only_to_its_own_namespace_or_to_a_host_named_in_full() {
        let send = |rule, host: &str, secret| check(rule, &format!("GET https://{host}/"), &[secret]);
        for host in ["n.data.svc", "n1.n.data.svc.cluster.local"] {
            assert_eq!(send("https://*", host, "n-controller"), Ok(()));
            assert!(send("https://*", host, "other").unwrap_err().to_string().contains("not granted"));
        }
        for host in [
            "n.pay.svc.cluster.local",
            "n.data.svc.other.test",
            "n.data.svc.pay.svc.cluster.local",
            "n.xdata.svc",
        ] {
            assert!(
                send("https://*", host, "n-controller").unwrap_err().to_string().contains("may go only to"),
                "{host}"
            );
        }
        assert_eq!(send("https://api.test", "api.test", "n-controller"), Ok(()));
    }

    #[test]
    fn only_a_grant_that_names_another_namespace_opens_it_and_only_for_its_services() {
        let send = |host: &str, secret| check("https://*", &format!("GET https://{host}/"), &[secret]);
        assert_eq!(send("a.hooks.svc", "hooks/token"), Ok(()));
        assert_eq!(send("a.data.svc", "data/n-controller"), Ok(()));
        for secret in ["hooks/n-controller", "pay/n-controller", "token", "/n-controller", "pay/token"] {
            assert!(matches!(send("a.hooks.svc", secret), Err(Denial::NotGranted { .. })), "{secret}");
        }
        assert!(matches!(send("a.data.svc", "hooks/token"), Err(Denial::SecretElsewhere { .. })));
    }

    #[test]
    fn a_read_only_rule_allows_no_changing_method_and_yields_to_a_longer_path() {
        let rule = |text: &str| text.parse::<Rule>().unwrap();
        let allow = vec![
            rule("http://a.test"),
            rule("http://a.test/hooks").read_only().unwrap(),
            rule("http://a.test/hooks/finalize"),
        ];
        let rules = Rules { allow, ..Rules::default() };
        let is_read_only = |method, path: &str| {
            rules.is_read_only(method, &http::url::parse(&format!("http://a.test{path}")).unwrap())
        };
        assert!(is_read_only("POST", "/hooks/sync"));
        for (method, path) in [("POST", "/hooks/finalize"), ("POST", "/hooks-2"), ("DELETE", "/hooks/sync")] {
            assert!(!is_read_only(method, path), "{method} {path}");
        }
        assert!(!rules.allow[1].has("PUT") && rule("PUT http://a.test").read_only().is_err());
    }

    #[test]
    fn malformed_rules_are_refused() {
        for rule in
            ["a.test", "FETCH http://a.test", "http://a.test/*", "http://a.test/?q", "http://a.test:*"]
        {
            assert!(rule.parse::<Rule>().is_err(), "{rule}");
        }
    }
}

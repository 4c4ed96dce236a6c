//! Turning a definition into what the engine runs with: a grant, limits, egress rules and the rules of a trial.

use std::{
    path::{Component, Path, PathBuf},
    time::Duration,
};

use tenon_conventions::names::is_dns_label;
use tenon_egress::{Grants, Rule};
use tenon_engine::{Spec, TrialRules};
use tenon_model::{Grant, GrantError, Limits, manifest::Resources, units};
use tenon_sandbox::Module;

use crate::{Definition, EgressRule, FileSource, Problem, Reason, Rollout, Status};

const DEFAULT_DELETES_PER_MINUTE: i32 = 600;
const DEFAULT_PROGRESS_DEADLINE: Duration = Duration::from_secs(600);

fn invalid(place: &str, problem: impl std::fmt::Display) -> Problem {
    Problem::new(Reason::InvalidSpec, format!("spec.{place}: {problem}"))
}

impl crate::Limits {
    /// The bounds on each pass, given the module's own.
    pub fn per_pass(&self, mut limits: Limits) -> Result<Limits, Problem> {
        if let Some(text) = &self.memory {
            let bytes = units::quantity(text).map(|bytes| bytes as usize);
            let allowed = bytes.filter(|bytes| (1 << 20..=tenon_sandbox::MAX_MEMORY).contains(bytes));
            limits.memory =
                allowed.ok_or_else(|| invalid("limits.memory", format!("{text} is not from 1Mi to 2Gi")))?;
        }
        if let Some(text) = &self.cpu_per_pass {
            let allowed = units::duration(text).filter(|cpu| (10..=60_000).contains(&cpu.as_millis()));
            limits.cpu = allowed
                .ok_or_else(|| invalid("limits.cpuPerPass", format!("{text} is not from 10ms to 1m")))?;
        }
        Ok(limits)
    }

    /// How many passes may run at once.
    pub fn passes_at_once(&self) -> usize {
        self.concurrency.map_or(Spec::DEFAULT_CONCURRENCY, |passes| passes.try_into().unwrap_or(1))
    }

    /// How many deletions and evictions may be made in any minute.
    pub fn deletes(&self) -> u32 {
        self.deletes_per_minute.unwrap_or(DEFAULT_DELETES_PER_MINUTE).try_into().unwrap_or(0)
    }
}

impl FileSource {
    /// Where the file is, which is never outside `dir`.
    pub fn within(&self, dir: &Path) -> Result<PathBuf, Problem> {
        if Path::new(&self.path)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Ok(dir.join(&self.path));
        }
        Err(Problem::new(
            Reason::ModuleNotAllowed,
            format!("{} is not a relative path inside --module-dir", self.path),
        ))
    }
}

impl Rollout {
    /// The percentages of the objects that a candidate acts on before all of them, in no order.
    pub fn steps(&self) -> &[i32] {
        self.steps.as_deref().unwrap_or(&[10, 50])
    }

    /// What it allows the revision of this name in a trial.
    pub fn trial_rules(&self, status: &Status, revision: &str) -> TrialRules {
        let previous = status.history.first().filter(|it| it.revision == revision);
        let deadline = self.progress_deadline.as_deref().and_then(units::duration);
        TrialRules {
            allowed_deletions: self.allowed_deletions.and_then(|count| count.try_into().ok()).unwrap_or(0),
            allows_new_calls: self.allow_new_calls,
            progress_deadline: deadline.unwrap_or(DEFAULT_PROGRESS_DEADLINE),
            replaced_at: previous.and_then(|it| it.shared_since.as_ref().unwrap_or(&it.until).parse().ok()),
        }
    }
}

impl Definition {
    /// What `module` may see and do as the policy of this name. The kinds of its resources are looked up in `places`.
    pub async fn grant(
        &self,
        policy: &str,
        module: &Module,
        places: &[&dyn Resources],
    ) -> Result<Grant, Problem> {
        if self.serve.is_some() && !module.serves() {
            return Err(Problem::new(Reason::InvalidSpec, "spec.serve: the module has no server export"));
        }
        let mut grant = module
            .grant(policy, &self.settings.clone().into(), places)
            .await
            .and_then(|grant| grant.in_namespaces(&self.namespaces)?.with_controllers(&self.controllers))
            .map_err(|error| match error {
                GrantError::Settings(_) => Problem::new(Reason::InvalidSettings, error),
                GrantError::Resource(_) => Problem::new(Reason::Waiting, error),
                _ => Problem::new(Reason::InvalidSpec, error),
            })?;
        grant.clusters = self.clusters.iter().map(|member| member.name.clone()).collect();
        grant.clusters.sort();
        Ok(grant)
    }

    /// One rule for each scheme, host and port.
    pub fn egress_rules(&self) -> Result<Vec<Rule>, Problem> {
        let mut rules = Vec::new();
        for (index, rule) in self.egress.iter().enumerate() {
            let refuse = |problem: String| invalid(&format!("egress[{index}]"), problem);
            let (methods, path) = (rule.methods.join(","), rule.path_prefix.as_deref().unwrap_or("/"));
            if !path.starts_with('/') || path.contains([' ', '#']) {
                return Err(refuse(format!("{path:?} is not a path")));
            }
            let is_misplaced = |name: &&String| name.split_once('/').is_some_and(|(at, _)| !is_dns_label(at));
            if let Some(name) = rule.secrets.iter().chain(&rule.config_maps).find(is_misplaced) {
                return Err(refuse(format!("{name:?} does not start with the whole name of a namespace")));
            }
            let grants = Grants { secrets: rule.secrets.clone(), config_maps: rule.config_maps.clone() };
            let mut ports: Vec<_> = rule.ports.iter().map(|port| format!(":{port}")).collect();
            ports.resize(ports.len().max(1), String::new());
            for host in &rule.hosts {
                let host = authority(host)
                    .ok_or_else(|| refuse(format!("{host:?} is not a host name or address")))?;
                for scheme in ["http", "https"]
                    .into_iter()
                    .filter(|it| rule.scheme.as_deref().is_none_or(|only| only == *it))
                {
                    for port in &ports {
                        let parsed = format!("{methods} {scheme}://{host}{port}{path}").parse::<Rule>();
                        let parsed = if rule.read_only { parsed.and_then(Rule::read_only) } else { parsed };
                        rules.push(parsed.map_err(|error| refuse(error.to_string()))?.with_grants(&grants));
                    }
                }
            }
        }
        Ok(rules)
    }
}

impl From<Rule> for EgressRule {
    fn from(rule: Rule) -> Self {
        Self {
            hosts: vec![rule.host.trim_matches(['[', ']']).into()],
            scheme: Some(rule.scheme),
            ports: vec![rule.port.into()],
            methods: rule.methods,
            path_prefix: Some(rule.path_prefix).filter(|path| !path.is_empty()),
            read_only: rule.is_read_only,
            secrets: rule.grants.secrets,
            config_maps: rule.grants.config_maps,
        }
    }
}

/// A host as a URL has it. It can bring no port or path along.
fn authority(host: &str) -> Option<String> {
    if host.parse::<std::net::Ipv6Addr>().is_ok() {
        return Some(format!("[{host}]"));
    }
    host.chars().all(|c| c.is_ascii_alphanumeric() || "-._*".contains(c)).then(|| host.into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn rules(rule: Value) -> Result<Vec<Rule>, Problem> {
        Definition { egress: vec![serde_json::from_value(rule).unwrap()], ..Default::default() }
            .egress_rules()
    }

    #[test]
    fn an_egress_rule_covers_each_of_its_schemes_hosts_and_ports() {
        let parsed = |texts: &[&str]| Ok(texts.iter().map(|text| text.parse().unwrap()).collect());
        assert_eq!(
            rules(json!({"hosts": ["*.a.test"]})),
            parsed(&["http://*.a.test:80", "https://*.a.test:443"])
        );
        let rule = json!({"hosts": ["::1"], "scheme": "https", "ports": [1, 2], "methods": ["GET"], "pathPrefix": "/x/"});
        assert_eq!(rules(rule), parsed(&["GET https://[::1]:1/x", "GET https://[::1]:2/x"]));
    }

    #[test]
    fn a_rule_from_a_flag_means_the_same_in_a_policy() {
        let grants = Grants { secrets: vec!["n/a".into()], config_maps: vec!["b".into()] };
        for text in ["https://*.a.test", "GET,POST http://[::1]:8080/a%20b/"] {
            let rule = text.parse::<Rule>().unwrap().read_only().unwrap().with_grants(&grants);
            assert_eq!(rules(json!(EgressRule::from(rule.clone()))), Ok(vec![rule]));
        }
        assert!(rules(json!({"hosts": ["a.test"], "secrets": ["*/token"]})).is_err());
    }

    #[test]
    fn no_field_of_a_rule_can_stand_in_for_another() {
        for host in ["a.test:80", "a.test/x", "http://a.test", "u@a.test", "a.test http://*"] {
            assert!(
                rules(json!({"hosts": [host]})).unwrap_err().message.starts_with("spec.egress[0]"),
                "{host}"
            );
        }
        assert!(rules(json!({"hosts": ["a.test"], "pathPrefix": "/ http://*"})).is_err());
    }

    #[test]
    fn a_path_cannot_leave_the_module_directory() {
        let within = |path: &str| FileSource { path: path.into(), copy: None }.within(Path::new("/modules"));
        assert_eq!(within("./a.wasm"), Ok("/modules/a.wasm".into()));
        for path in ["../modules/a.wasm", "b/../a.wasm", "/modules/a.wasm"] {
            assert_eq!(within(path).unwrap_err().reason, Reason::ModuleNotAllowed, "{path}");
        }
    }

    #[test]
    fn limits_are_read_and_held_to_their_ranges() {
        let read =
            |limits| serde_json::from_value::<crate::Limits>(limits).unwrap().per_pass(Limits::default());
        let limits = read(json!({"memory": "2Gi", "cpuPerPass": "1s500ms"})).unwrap();
        assert_eq!((limits.memory, limits.cpu.as_millis()), (2 << 30, 1500));
        for bad in [json!({"memory": "64"}), json!({"memory": "9999999999Gi"}), json!({"cpuPerPass": "2m"})] {
            assert!(read(bad).unwrap_err().message.starts_with("spec.limits."));
        }
    }
}

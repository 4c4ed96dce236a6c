//! Status for people. Modules and other users write much of it, so all of it goes through [`Columns`].

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use tenon_api::{ConditionType, ModuleSource};
use tenon_client::{Leader, status::PolicyStatus};
use tenon_model::printable;

use super::rollout;

const CELL_BYTES: usize = 2000;

/// Lines up rows, and keeps its widths from one batch to the next.
#[derive(Default)]
struct Columns(Vec<usize>);

impl Columns {
    fn lines<const N: usize>(&mut self, indent: &str, rows: impl IntoIterator<Item = [String; N]>) -> String {
        let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| printable(&cell, CELL_BYTES))).collect();
        self.0.resize(N, 0);
        for row in &rows {
            self.0.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
        }
        let line = |row: &[String; N]| {
            let cells: Vec<_> =
                row.iter().zip(&self.0).map(|(cell, width)| format!("{cell:width$}")).collect();
            format!("{indent}{}\n", cells.join("  ").trim_end())
        };
        rows.iter().map(line).collect()
    }
}

/// The table of policies.
#[derive(Default)]
pub struct Table(Columns);

impl Table {
    /// The first rows come with a heading.
    pub fn rows(&mut self, reports: &[PolicyStatus]) -> String {
        let heading =
            ["NAME", "READY", "REASON", "VERSION", "REVISION", "FAILING", "SHARD", "AGE", "MESSAGE"];
        let heading = (self.0.0.is_empty() && !reports.is_empty()).then(|| heading.map(String::from));
        let rows: Vec<_> = heading.into_iter().chain(reports.iter().map(row)).collect();
        if rows.is_empty() { String::new() } else { self.0.lines("", rows) }
    }
}

fn row(report: &PolicyStatus) -> [String; 9] {
    let (policy, status) = (&report.policy, &report.policy.status);
    let (ready, active) = (status.condition(ConditionType::Ready), status.active.as_ref());
    let or_dash = |text: Option<&String>| text.map_or("-", String::as_str).to_owned();
    let trouble = ready.filter(|it| it.status != "True").or(policy.holds(ConditionType::Degraded));
    let deleting = policy.object.is_deleting().then(|| "being deleted".to_owned());
    let paused =
        status.paused_count.filter(|count| *count > 0).map(|count| format!("paused objects: {count}"));
    let notes = [report.warning(), deleting, trouble.map(|it| it.message.clone()), paused];
    [
        policy.name().into(),
        if report.is_stale() { "Stale".into() } else { or_dash(ready.map(|it| &it.status)) },
        or_dash(ready.map(|it| &it.reason)),
        or_dash(active.map(|it| &it.version)),
        or_dash(active.map(|it| &it.revision)),
        or_dash(status.failing_count.map(|count| count.to_string()).as_ref()),
        policy.shard().into(),
        age(&policy.object.field::<String>("/metadata/creationTimestamp").unwrap_or_default()),
        notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
    ]
}

/// All that status says of one policy.
pub fn detail(report: &PolicyStatus) -> String {
    let (policy, status) = (&report.policy, &report.policy.status);
    let field = |pointer| policy.object.field::<String>(pointer);
    let wanted = policy.object.field::<ModuleSource>("/spec/module");
    let leader = match &report.lease.leader {
        Leader::Live(holder) => format!(", led by {holder}"),
        _ => String::new(),
    };
    let deleted = field("/metadata/deletionTimestamp").map(|at| {
        format!("{} ago, with deletionPolicy {}", age(&at), field("/spec/deletionPolicy").unwrap_or_default())
    });
    let facts = [
        ("Policy:", Some(policy.name().into())),
        ("Warning:", report.warning()),
        ("Deleted:", deleted),
        ("State:", field("/spec/state")),
        ("Shard:", Some(format!("{}{leader}", policy.shard()))),
        ("Module:", wanted.as_ref().map(source)),
    ];
    let facts = facts.into_iter().filter_map(|(name, fact)| Some([name.to_owned(), fact?]));

    let conditions = status.conditions.iter().map(|it| {
        [
            it.type_.clone(),
            it.status.clone(),
            it.reason.clone(),
            age(&it.last_transition_time),
            it.message.clone(),
        ]
    });
    let active = status.active.iter().flat_map(|it| {
        let facts = [
            ("Revision:", it.revision.clone()),
            ("Version:", it.version.clone()),
            ("Digest:", it.digest.clone()),
            ("Source:", source(&it.definition.module)),
            ("Account:", it.definition.service_account_name.clone()),
            ("Works in:", namespaces(&it.definition.namespaces)),
            ("Settings:", settings(&it.definition.settings)),
        ];
        facts.map(|(name, fact)| [name.to_owned(), fact])
    });
    let failing =
        status.failing.iter().map(|it| [it.object.clone(), it.controller.clone(), it.message.clone()]);
    let claims = status.claims.iter().map(|it| {
        let members = it.clusters.iter().map(|name| format!(", also in the cluster {name}"));
        let places = format!("in {}{}", namespaces(&it.namespaces), members.collect::<String>());
        [it.finalizer.clone(), format!("on {} {}", it.api_version, it.kind), places]
    });
    let history = status.history.iter().map(|it| {
        [it.revision.clone(), it.version.clone(), format!("until {} ago", age(&it.until)), source(&it.module)]
    });
    [
        Columns::default().lines("", facts),
        section("Conditions", conditions),
        section("Active", active),
        rollout::candidate(policy),
        section(&sample_title("Failing objects", status.failing.len(), status.failing_count), failing),
        section(
            &sample_title("Paused objects", status.paused.len(), status.paused_count),
            status.paused.iter().map(|name| [name.clone()]),
        ),
        section("Rights", status.reach.iter().flat_map(|it| &it.rights).map(|right| [right.clone()])),
        section("Finalizers", claims),
        section("History", history),
    ]
    .concat()
}

/// The title of a list that has only the first `shown` of `count` objects.
pub fn sample_title(title: &str, shown: usize, count: Option<i64>) -> String {
    match count.and_then(|count| usize::try_from(count).ok()) {
        Some(count) if count > shown => format!("{title} ({shown} of {count})"),
        _ => title.into(),
    }
}

pub(crate) fn section<const N: usize>(title: &str, rows: impl Iterator<Item = [String; N]>) -> String {
    let lines = Columns::default().lines("  ", rows);
    if lines.is_empty() { lines } else { format!("\n{title}:\n{lines}") }
}

/// Where a module comes from.
pub fn source(module: &ModuleSource) -> String {
    match module {
        ModuleSource { oci: Some(oci), .. } => format!("oci://{}", oci.reference),
        ModuleSource { config_map: Some(it), .. } => format!("ConfigMap {}, key {}", it.name, it.key),
        ModuleSource { file: Some(file), .. } => format!("the host's file {}", file.path),
        _ => "unknown".into(),
    }
}

/// Where a policy works.
pub fn namespaces(names: &[String]) -> String {
    if names.is_empty() { "all namespaces".into() } else { names.join(", ") }
}

pub(crate) fn settings(settings: &Map<String, Value>) -> String {
    if settings.is_empty() { "none".into() } else { json!(settings).to_string() }
}

/// The time since a timestamp, in the largest unit of which there are at least two.
pub fn age(since: &str) -> String {
    let Ok(since) = since.parse::<Timestamp>() else { return "-".into() };
    let seconds = Timestamp::now().duration_since(since).as_secs().max(0);
    let unit = [(86_400, 'd'), (3600, 'h'), (60, 'm')].into_iter().find(|(length, _)| seconds >= 2 * length);
    let (length, name) = unit.unwrap_or((1, 's'));
    format!("{}{name}", seconds / length)
}

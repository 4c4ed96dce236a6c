//! A module in a simulated cluster, and the first passes that it makes there.

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use tenon_model::{
    Grant, http, is_dns_label,
    pass::{Level, Log, Pass},
};
use tenon_preview::Preview;
use tenon_sandbox::Module;
use tenon_sim::Simulation;

use crate::Objects;

/// The time, unless the user gives one.
pub const DEFAULT_NOW: &str = "2025-01-01T00:00:00Z";

/// Reads a time that a pass's clock can show.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    let time: Timestamp =
        text.parse().ok().with_context(|| format!("expected a time such as {DEFAULT_NOW}"))?;
    ensure!(u64::try_from(time.as_nanosecond()).is_ok(), "the time must lie between 1970 and 2554");
    Ok(time)
}

/// One pass whose plan was not carried out.
pub struct Rendered {
    /// What it would do.
    pub preview: Preview,
    /// What it logged, but for traces and debugging.
    pub log: Vec<String>,
}

/// The first pass over each primary object, with every HTTP call withheld that `prepare` does not have answered.
/// Having no such object is an error.
pub fn render(
    module: &Module,
    grant: Grant,
    objects: &Objects,
    namespace: &str,
    now: Timestamp,
    prepare: impl Fn(Pass) -> Pass,
) -> Result<Vec<Rendered>> {
    let mut simulation = simulate(module, grant, objects, namespace, now)?;
    simulation.on_http(|_| Err(http::SendError::Withheld));
    let decisions = tokio::task::block_in_place(|| simulation.decide_all(prepare));
    if decisions.is_empty() {
        bail!("the files hold no primary object: {}", primaries(simulation.grant()));
    }
    let rendered = decisions.iter().map(|it| Rendered {
        preview: Preview::of(it, &simulation.predict(it)),
        log: log_lines(&it.pass.telemetry.logs),
    });
    Ok(rendered.collect())
}

/// Says what a module reconciles.
pub(crate) fn primaries(grant: &Grant) -> String {
    let manifest = &grant.manifest;
    let each = manifest.controllers.iter().enumerate().map(|(index, controller)| {
        let kind = grant.kind(&manifest.primary_source(index));
        let watched = (!kind.selector.is_empty()).then(|| format!("the labels {}", kind.selector));
        let wanted = watched.into_iter().chain(controller.selection());
        wanted.fold(kind.of().to_string(), |text, what| format!("{text} with {what}"))
    });
    format!("{} reconciles {}", manifest.name, each.collect::<Vec<_>>().join(", "))
}

pub(crate) fn log_lines(logs: &[Log]) -> Vec<String> {
    let shown = logs.iter().filter(|log| !matches!(log.level, Level::Trace | Level::Debug));
    let texts = shown.map(|log| {
        log.fields.iter().fold(log.message.clone(), |text, (name, value)| format!("{text} {name}={value}"))
    });
    texts.flat_map(|text| text.lines().map(String::from).collect::<Vec<_>>()).collect()
}

pub(crate) fn check_namespace(namespace: &str) -> Result<()> {
    ensure!(is_dns_label(namespace), "{namespace:?} is not a valid namespace name");
    Ok(())
}

pub(crate) fn simulate(
    module: &Module,
    grant: Grant,
    objects: &Objects,
    namespace: &str,
    now: Timestamp,
) -> Result<Simulation> {
    check_namespace(namespace)?;
    let mut simulation = Simulation::with_grant(Box::new(module.clone()), grant);
    simulation.set_time(now);
    objects.put(&simulation, namespace)?;
    Ok(simulation)
}

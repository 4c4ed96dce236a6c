//! A steady stream of edits, each timed until its Widget's status shows it.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::json;
use tenon_tests::{Namespace, WIDGET};

use crate::widgets::{Reports, widget_name};

/// Fifty a second.
pub(crate) const INTERVAL: Duration = Duration::from_millis(20);

pub(crate) struct Edit {
    pub(crate) sent: Instant,
    pub(crate) took: Duration,
}

/// Edits the Widgets in turn, on the clock and whatever the backlog, until `more` says no to the number sent.
/// Fails if an edit never shows.
pub(crate) async fn run(
    ns: &Namespace,
    reports: &mut Reports,
    widgets: usize,
    more: impl Fn(usize) -> bool,
) -> Result<Vec<Edit>> {
    let (mut clock, mut patches) = (tokio::time::interval(INTERVAL), FuturesUnordered::new());
    let (mut waiting, mut edits) = (HashMap::new(), Vec::new());
    loop {
        let sent = waiting.len() + edits.len();
        tokio::select! {
            biased;
            report = reports.next(), if !waiting.is_empty() => {
                edits.extend(waiting.remove(&report?.1).map(|sent: Instant| Edit { sent, took: sent.elapsed() }));
            }
            Some(patched) = patches.next() => patched?,
            _ = clock.tick(), if more(sent) => {
                // A prime stride scatters the edits over the order in which a requeue takes the Widgets.
                let (name, value) = (widget_name(sent * 7919 % widgets), format!("edit {sent}"));
                waiting.insert(value.clone(), Instant::now());
                patches.push(async move { ns.patch(WIDGET, &name, json!({"spec": {"value": value}})).await.map(drop) });
            }
            else => return Ok(edits),
        }
    }
}

/// The time in milliseconds that this share of the edits took at most.
pub(crate) fn percentile<'a>(edits: impl IntoIterator<Item = &'a Edit>, share: f64) -> f64 {
    crate::report::quantile(edits.into_iter().map(|edit| edit.took.as_secs_f64() * 1e3), share)
}

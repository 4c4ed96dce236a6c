//! What a finished pass tells those who watch the host at work.

use std::time::Instant;

use tenon_model::{Grant, Key, Verdict, pass::Telemetry, plan::Plan, write::Outcomes};

/// Is told of every pass. It runs while the object is still locked, so it must not wait.
pub trait Observer: Send + Sync + 'static {
    /// A pass has ended.
    fn passed(&self, report: &Report<'_>);
}

/// One finished pass.
pub struct Report<'a> {
    /// The policy, with its manifest.
    pub grant: &'a Grant,
    /// The controller's name.
    pub controller: &'a str,
    /// The reconciled object.
    pub key: &'a Key,
    /// When the pass began.
    pub started: Instant,
    /// When the guest returned and writing began.
    pub decided: Instant,
    /// When the last reply came.
    pub ended: Instant,
    /// The guest's log lines and spans.
    pub telemetry: &'a Telemetry,
    /// The plan and what came of each step, unless the pass failed before it had one.
    pub written: Option<(&'a Plan, &'a Outcomes)>,
    /// Whether the outcomes are predictions.
    pub dry_run: bool,
    /// How it ended.
    pub verdict: &'a Verdict,
    /// If it failed, one of a few fixed words: a fault's cause, `refused`, `write`, `held`, `retry` or `host`.
    pub cause: Option<&'static str>,
}

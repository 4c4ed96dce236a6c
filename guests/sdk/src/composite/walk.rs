//! Running operands level by level: upward to ensure them, downward to delete them.

use std::time::Duration;

use anyhow::Result;

use super::{Operand, Work, levels::Level};
use crate::{
    Pass, Step,
    telemetry::{self, Level::Debug, span},
};

const RETRY_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Operands<P> {
    pub(super) all: Vec<Operand<P>>,
    pub(super) is_suspended: fn(&P) -> bool,
    pub(super) serial: bool,
    pub(super) retry_interval: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Ensure,
    Cleanup,
}

/// What came of a walk.
#[derive(Default)]
pub(super) struct Walk {
    pub(super) steps: Vec<Step>,
    pub(super) errors: Vec<String>,
    pub(super) suspended: bool,
    pub(super) changed: bool,
    /// It got past the last level.
    pub(super) done: bool,
}

impl<P> Operands<P> {
    pub(super) fn new() -> Self {
        Self { all: Vec::new(), is_suspended: |_| false, serial: false, retry_interval: RETRY_INTERVAL }
    }

    pub(super) fn walk(&self, pass: &Pass, parent: &P, levels: &[Level], direction: Direction) -> Walk {
        let _walk = span(if direction == Direction::Ensure { "Ensure" } else { "Cleanup" }, &[]);
        let suspended = {
            let _test = span("IsSuspended", &[]);
            (self.is_suspended)(parent)
        };
        let mut walk = Walk { suspended, ..Walk::default() };
        if !suspended {
            let _execute = span("execute", &[("order-length", &levels.len().to_string())]);
            let run = |level: &Level| self.level(pass, parent, level, direction, &mut walk);
            walk.done = match direction {
                Direction::Ensure => levels.iter().all(run),
                Direction::Cleanup => levels.iter().rev().all(run),
            };
        }
        walk
    }

    /// Runs one level, and says whether to go on to the next.
    fn level(&self, pass: &Pass, parent: &P, level: &Level, direction: Direction, walk: &mut Walk) -> bool {
        let operands = || level.iter().map(|index| &self.all[*index]);
        let requeue_on_change = operands().any(|operand| operand.requeue_on_change);
        telemetry::log(Debug, "level", &[("requeue-strategy", if requeue_on_change { "1" } else { "0" })]);
        let _level = span(if self.serial { "serial-exec" } else { "concurrent-exec" }, &[]);
        telemetry::log(Debug, "running operands", &[("operand-count", &level.len().to_string())]);

        let (below, mut changed, mut waiting) = (walk.steps.len(), false, false);
        for operand in operands() {
            telemetry::log(Debug, "running operand", &[("operand-name", operand.name)]);
            let settled = if self.serial { walk.steps.len() } else { below };
            let mut work = Work::new(pass, self.retry_interval, &mut walk.steps, settled);
            let result = match direction {
                Direction::Ensure => self.ensure(operand, &mut work, parent),
                Direction::Cleanup => (operand.delete)(&mut work, parent),
            };
            changed |= work.changed;
            waiting |= work.requeued;
            if let Err(error) = result {
                let error = format!("operand {}: {error:#}", operand.name);
                telemetry::error(&error);
                walk.errors.push(error);
            }
            if self.serial && (waiting || !walk.errors.is_empty()) {
                break;
            }
        }
        walk.changed |= changed;
        if waiting || !walk.errors.is_empty() {
            return false;
        }
        if changed && requeue_on_change {
            pass.wake_after(Duration::ZERO);
            return false;
        }
        true
    }

    fn ensure(&self, operand: &Operand<P>, work: &mut Work<'_>, parent: &P) -> Result<()> {
        (operand.ensure)(work, parent)?;
        if work.requeued {
            return Ok(());
        }
        if let Some(is_ready) = &operand.is_ready
            && (work.changed || !is_ready(work.pass(), parent)?)
        {
            work.requeue_after(self.retry_interval);
            return Ok(());
        }
        work.follow_own_steps();
        operand.post_ready.as_ref().map_or(Ok(()), |post_ready| post_ready(work, parent))
    }
}

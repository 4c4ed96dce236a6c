//! What a host spends between two moments of rest.

use std::time::Duration;

use anyhow::Result;
use tenon_tests::{Host, Namespace, Usage};

/// How long a host must go without a pass to count as being at rest.
const QUIET: Duration = Duration::from_secs(1);

/// Passes by the host's log, writes by the API server's audit log, and the host's user and system time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub(crate) passes: usize,
    pub(crate) writes: usize,
    pub(crate) cpu: Duration,
}

pub(crate) struct Meter<'a> {
    ns: &'a Namespace,
    host: &'a mut Host,
    policy: &'a str,
    spent: Cost,
}

impl<'a> Meter<'a> {
    /// Starts once the host is at rest, which leaves out starting up and compiling.
    pub(crate) async fn start(ns: &'a Namespace, host: &'a mut Host, policy: &'a str) -> Result<Self> {
        let mut meter = Self { ns, host, policy, spent: Cost::default() };
        meter.until_quiet().await?;
        meter.lap()?;
        Ok(meter)
    }

    /// Waits until the host is at rest and the cluster is as it should be.
    pub(crate) async fn until(&mut self, has_converged: impl AsyncFn() -> Result<bool>) -> Result<()> {
        loop {
            let passes = self.until_quiet().await?;
            if has_converged().await? && self.passes()? == passes {
                return Ok(());
            }
        }
    }

    /// What has been spent since the last lap.
    pub(crate) fn lap(&mut self) -> Result<Cost> {
        let now = Cost {
            cpu: Usage::of(self.host.id())?.cpu,
            passes: self.passes()?,
            writes: self.ns.writes()?.len(),
        };
        let Cost { passes, writes, cpu } = std::mem::replace(&mut self.spent, now);
        Ok(Cost { passes: now.passes - passes, writes: now.writes - writes, cpu: now.cpu - cpu })
    }

    async fn until_quiet(&mut self) -> Result<usize> {
        loop {
            let before = self.passes()?;
            tokio::time::sleep(QUIET).await;
            self.host.ensure_running()?;
            let log = self.host.log()?;
            if log.is_idle(self.policy) && log.lines("pass").count() == before {
                return Ok(before);
            }
        }
    }

    fn passes(&self) -> Result<usize> {
        Ok(self.host.log()?.lines("pass").count())
    }
}

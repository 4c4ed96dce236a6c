//! What a host spends between two moments of rest.

use std::{fs, time::Duration};

use anyhow::{Context, Result};
use tenon_tests::{Host, Namespace};

/// The unit of the times in `/proc/<pid>/stat`.
const TICK: Duration = Duration::from_millis(10);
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
        let now = Cost { cpu: self.cpu()?, passes: self.passes()?, writes: self.ns.writes()?.len() };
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

    fn cpu(&self) -> Result<Duration> {
        let path = format!("/proc/{}/stat", self.host.id());
        let stat = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
        cpu_time(&stat).with_context(|| format!("cannot parse {path}"))
    }
}

/// Fields 14 and 15. The second field, a name in brackets, may itself hold spaces and brackets.
fn cpu_time(stat: &str) -> Option<Duration> {
    let mut ticks =
        stat.rsplit_once(')')?.1.split_whitespace().skip(11).map(|field| field.parse::<u32>().ok());
    Some(TICK * (ticks.next()?? + ticks.next()??))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_time_is_user_plus_system_time_without_children() {
        let stat = "7 (a) b) S 1 7 7 0 -1 4194304 90 0 0 0 120 30 5 6 20 0 4";
        assert_eq!(cpu_time(stat), Some(Duration::from_millis(1500)));
    }
}

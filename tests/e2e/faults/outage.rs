//! One restart of an API server, shared by several runs.

use anyhow::Result;
use tenon_tests::Cluster;
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Phase {
    Before,
    Down,
    Back,
}

pub(super) struct Outage {
    /// Has a receiver for each run that is not ready yet.
    expected: watch::Sender<()>,
    phase: watch::Sender<Phase>,
}

/// A run's part in an outage. Dropping it lets the others go ahead.
pub(super) struct Ticket {
    expected: watch::Receiver<()>,
    phase: watch::Receiver<Phase>,
}

impl Outage {
    pub(super) fn new() -> Self {
        Self { expected: watch::Sender::new(()), phase: watch::Sender::new(Phase::Before) }
    }

    pub(super) fn ticket(&self) -> Ticket {
        Ticket { expected: self.expected.subscribe(), phase: self.phase.subscribe() }
    }

    /// Kills and restarts the API server once every ticket is used or dropped.
    pub(super) async fn happen(self, cluster: &Cluster) -> Result<()> {
        self.expected.closed().await;
        cluster.stop_api_server().await;
        self.phase.send_replace(Phase::Down);
        cluster.start_api_server().await?;
        self.phase.send_replace(Phase::Back);
        Ok(())
    }
}

impl Ticket {
    /// Sits out the outage, and calls `when_down` at its start.
    pub(super) async fn attend(self, when_down: impl FnOnce()) -> Result<()> {
        let Self { expected, mut phase } = self;
        drop(expected);
        phase.wait_for(|phase| *phase >= Phase::Down).await?;
        when_down();
        phase.wait_for(|phase| *phase == Phase::Back).await?;
        Ok(())
    }
}

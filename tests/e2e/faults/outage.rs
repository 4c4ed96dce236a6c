//! Something that happens to a whole control plane, and so to several runs at once.

use anyhow::Result;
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
    /// Has a receiver for each run that still needs the control plane to be down.
    busy: watch::Sender<()>,
    phase: watch::Sender<Phase>,
}

/// A run's part in an outage. Dropping it lets the others go ahead.
pub(super) struct Ticket {
    expected: watch::Receiver<()>,
    busy: watch::Receiver<()>,
    phase: watch::Receiver<Phase>,
}

impl Outage {
    pub(super) fn new() -> Self {
        let [expected, busy] = [(); 2].map(watch::Sender::new);
        Self { expected, busy, phase: watch::Sender::new(Phase::Before) }
    }

    pub(super) fn ticket(&self) -> Ticket {
        Ticket {
            expected: self.expected.subscribe(),
            busy: self.busy.subscribe(),
            phase: self.phase.subscribe(),
        }
    }

    /// Takes the control plane `down` and brings it `back`, once every ticket is used or dropped.
    pub(super) async fn happen<T>(
        self,
        down: impl Future<Output = Result<T>>,
        back: impl Future<Output = Result<()>>,
    ) -> Result<T> {
        self.expected.closed().await;
        let outcome = down.await?;
        self.phase.send_replace(Phase::Down);
        self.busy.closed().await;
        back.await?;
        self.phase.send_replace(Phase::Back);
        Ok(outcome)
    }
}

impl Ticket {
    /// Sits out the outage, which lasts at least until `while_down` has returned.
    pub(super) async fn attend(self, while_down: impl AsyncFnOnce() -> Result<()>) -> Result<()> {
        let Self { expected, busy, mut phase } = self;
        drop(expected);
        phase.wait_for(|phase| *phase >= Phase::Down).await?;
        while_down().await?;
        drop(busy);
        phase.wait_for(|phase| *phase == Phase::Back).await?;
        Ok(())
    }
}

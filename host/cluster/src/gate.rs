//! Keeping a burst of requests from opening a connection each.

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::{sync::Semaphore, time::timeout};

/// Each request in flight needs a connection, which costs a handshake and stays in the pool with its buffers.
const WIDTH: usize = 64;
/// A request that takes longer gives up its place, so that a slow webhook does not stall the other kinds.
const PATIENCE: Duration = Duration::from_millis(500);

/// One sender's way to the places that all senders share.
pub(crate) struct Gate {
    shared: Arc<Semaphore>,
    /// Limits what this sender has in the shared line, so that its backlog holds the others up for one turn at most.
    own: Semaphore,
}

impl Default for Gate {
    fn default() -> Self {
        Self { shared: Arc::new(Semaphore::new(WIDTH)), own: Semaphore::new(WIDTH) }
    }
}

impl Gate {
    /// The gate of another sender.
    pub(crate) fn fork(&self) -> Self {
        Self { shared: self.shared.clone(), own: Semaphore::new(WIDTH) }
    }

    /// Runs a request when its turn comes.
    pub(crate) async fn admit<T>(&self, request: impl Future<Output = T>) -> T {
        let place = (self.own.acquire().await, self.shared.acquire().await);
        let mut request = pin!(request);
        if let Ok(reply) = timeout(PATIENCE, &mut request).await {
            return reply;
        }
        drop(place);
        request.await
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_request_waits_for_a_reply_or_until_those_ahead_are_slow() {
        let quick = PATIENCE / 10;
        for (each_takes, last_waits) in [(quick, quick), (PATIENCE * 100, PATIENCE)] {
            let (gate, start) = (Gate::default(), Instant::now());
            let request = async || (start.elapsed(), sleep(each_takes).await).0;
            let waits = join_all((0..=WIDTH).map(|_| gate.admit(request()))).await;
            assert_eq!(waits[WIDTH - 1..], [Duration::ZERO, last_waits]);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_backlog_holds_another_sender_up_for_one_turn() {
        let (busy, start, turn) = (Gate::default(), Instant::now(), PATIENCE / 10);
        let other = busy.fork();
        let request = async || (start.elapsed(), sleep(turn).await).0;
        let gates = std::iter::repeat_n(&busy, WIDTH * 10).chain([&other]);
        let waits = join_all(gates.map(|gate| gate.admit(request()))).await;
        assert_eq!(waits.last(), Some(&turn));
    }
}

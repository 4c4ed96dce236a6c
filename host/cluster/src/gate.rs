//! Keeping a burst of requests from opening a connection each.

use std::{pin::pin, time::Duration};

use tokio::{sync::Semaphore, time::timeout};

/// Each request in flight needs a connection, which costs a handshake and stays in the pool with its buffers.
const WIDTH: usize = 64;
/// A request that takes longer gives up its place, so that one policy's slow webhook does not stall the others.
const PATIENCE: Duration = Duration::from_millis(500);

pub(crate) struct Gate(Semaphore);

impl Default for Gate {
    fn default() -> Self {
        Self(Semaphore::new(WIDTH))
    }
}

impl Gate {
    /// Runs a request when its turn comes.
    pub(crate) async fn admit<T>(&self, request: impl Future<Output = T>) -> T {
        let (place, mut request) = (self.0.acquire().await, pin!(request));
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
}

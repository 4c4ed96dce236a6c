//! Answers that take a request to the cluster, so that a page neither waits long for one nor asks each second.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

/// How long pages wait for a first answer, before they are shown without it.
const PATIENCE: Duration = Duration::from_secs(1);
/// How soon a question that got no answer is asked again.
const RETRY: Duration = Duration::from_secs(3);
/// An answer that no page has wanted for this long is too old to show while it is renewed.
pub(crate) const UNUSED: Duration = Duration::from_secs(90);

/// The latest answer to each question. Nothing is asked while no page is open.
pub(crate) struct Memo<V> {
    entries: Mutex<HashMap<String, Entry<V>>>,
    /// How long an answer is good for.
    lasts: fn(&V) -> Duration,
}

struct Entry<V> {
    answer: watch::Sender<Answer<V>>,
    waited_for_until: Instant,
    wanted_at: Instant,
}

struct Answer<V> {
    value: Option<Arc<V>>,
    /// `None` while it is being asked for.
    expires: Option<Instant>,
}

impl<V: Send + Sync + 'static> Memo<V> {
    pub(crate) fn new(lasts: fn(&V) -> Duration) -> Self {
        Self { entries: Mutex::default(), lasts }
    }

    /// The latest answer, which `ask` renews in the background if it has expired. `None` if the first is slow.
    /// If `ask` gives none, as in an outage, the last one stands.
    pub(crate) async fn get(
        &self,
        question: String,
        ask: impl Future<Output = Option<V>> + Send + 'static,
    ) -> Option<Arc<V>> {
        let (mut answer, deadline) = {
            let (mut entries, now, lasts) = (self.entries.lock(), Instant::now(), self.lasts);
            entries.retain(|_, entry| now - entry.wanted_at < UNUSED);
            let entry = entries.entry(question).or_insert_with(|| Entry {
                answer: watch::Sender::new(Answer { value: None, expires: Some(now) }),
                waited_for_until: now + PATIENCE,
                wanted_at: now,
            });
            entry.wanted_at = now;
            if entry.answer.send_if_modified(|answer| answer.expires.take_if(|at| *at <= now).is_some()) {
                let answer = entry.answer.clone();
                tokio::spawn(async move {
                    let value = ask.await;
                    answer.send_modify(|answer| {
                        answer.expires = Some(Instant::now() + value.as_ref().map_or(RETRY, lasts));
                        answer.value = value.map(Arc::new).or(answer.value.take());
                    });
                });
            }
            (entry.answer.subscribe(), entry.waited_for_until)
        };
        timeout_at(deadline, answer.wait_for(|answer| answer.value.is_some())).await.ok()?.ok()?.value.clone()
    }

    /// Drops every answer, after a change that may have outdated them.
    pub(crate) fn forget(&self) {
        self.entries.lock().clear();
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_slow_answer_is_asked_for_once_and_an_old_one_stands_until_it_is_renewed() {
        let (memo, seconds) = (Memo::new(|_| Duration::from_secs(10)), Duration::from_secs);
        let get = async |value: u8, takes| {
            let ask = async move {
                sleep(seconds(takes)).await;
                (value > 0).then_some(value)
            };
            memo.get(String::new(), ask).await.map(|it| *it)
        };
        assert_eq!([get(1, 5).await, get(2, 0).await], [None, None]);
        sleep(seconds(5)).await;
        assert_eq!(get(3, 0).await, Some(1));
        sleep(seconds(10)).await;
        assert_eq!(get(4, 1).await, Some(1));
        sleep(seconds(2)).await;
        assert_eq!(get(5, 0).await, Some(4));
        sleep(seconds(10)).await;
        assert_eq!(get(0, 0).await, Some(4));
        sleep(seconds(1)).await;
        assert_eq!(get(5, 0).await, Some(4));
        sleep(UNUSED).await;
        assert_eq!(get(6, 0).await, Some(6));
    }
}

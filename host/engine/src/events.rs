//! Sending Kubernetes Events, with repeats folded into a count.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use futures::StreamExt;
use serde_json::json;
use tenon_model::{Key, Object, Type, plan::Event, printable, write::Request};
use tokio::time::Instant;

use crate::Cluster;

/// A repeat within this time adds to the earlier Event's count.
const FOLD_WITHIN: Duration = Duration::from_secs(600);
/// A count is written at most this often.
const UPDATE_INTERVAL: Duration = Duration::from_secs(10);
/// Distinct Events remembered for each object.
const REMEMBERED: usize = 16;
/// Bytes of message. The API server's own limit for Events is 1 kB.
const MESSAGE_BYTES: usize = 1000;
/// Events to be sent only once that are remembered for each object.
const REMEMBERED_FOR_GOOD: usize = 64;
/// One object's Normal Events, and its Warnings, may each have this many writes in a burst, as in client-go.
const BURST: u32 = 25;
/// After that they get one in this time.
const REFILL: Duration = Duration::from_secs(300);

/// One object's recent Events.
#[derive(Default)]
pub struct EventLog {
    sent: Vec<Sent>,
    /// For Normal Events and for Warnings, when a whole burst is allowed again.
    refilled_at: [Option<Instant>; 2],
}

/// Counts one write against a burst, if there is room.
fn spend(refilled_at: &mut Option<Instant>) -> Option<()> {
    let now = Instant::now();
    let later = refilled_at.map_or(now, |at| at.max(now)) + REFILL;
    (later <= now + REFILL * BURST).then(|| *refilled_at = Some(later))
}

struct Sent {
    event: Event,
    key: Key,
    count: u32,
    written: Instant,
}

/// The time as Kubernetes writes it.
pub fn timestamp() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// Nanoseconds since the Unix epoch.
pub(crate) fn now() -> u64 {
    jiff::Timestamp::now().as_nanosecond().try_into().unwrap_or_default()
}

/// Names an Event after its object and the time, never twice the same.
fn key_for(object: &Key) -> Key {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let now = now();
    let last = LAST.update(Ordering::Relaxed, Ordering::Relaxed, |last| now.max(last + 1));
    let stem = &object.name[..object.name.floor_char_boundary(230)];
    let name = format!("{}.{:x}", stem.trim_end_matches(['-', '.']), now.max(last + 1));
    Key::new(Some(object.namespace.as_deref().unwrap_or("default")), &name)
}

impl EventLog {
    /// Sends Events about `object`. One that fails is logged and dropped, as Events are by every controller.
    pub async fn send(
        &mut self,
        cluster: &dyn Cluster,
        policy: &str,
        (of, object): (&Type, &Object),
        events: Vec<Event>,
    ) {
        self.sent.retain(|sent| sent.event.once || sent.written.elapsed() < FOLD_WITHIN);
        let requests: Vec<_> =
            events.into_iter().filter_map(|event| self.request(policy, of, object, event)).collect();
        let (kind, manager) = (&Type::new("v1", "Event"), &format!("tenon/{policy}"));
        let send = |(key, request): (Key, Request)| async move {
            let error = cluster.write(kind, &key, manager, &request).await.err()?;
            tracing::warn!(policy, object = %object.key(), %error, "cannot send an Event");
            Some(key)
        };
        let lost: Vec<_> = futures::stream::iter(requests).map(send).buffered(4).collect().await;
        // A repeat must make a new Event, not add to the count of one that may not exist.
        self.sent.retain(|sent| !lost.iter().flatten().any(|key| *key == sent.key));
    }

    fn request(
        &mut self,
        policy: &str,
        of: &Type,
        object: &Object,
        mut event: Event,
    ) -> Option<(Key, Request)> {
        // Two Events that each report a change are two occurrences, however soon they follow each other.
        let reports_change = !std::mem::take(&mut event.if_changed).is_empty();
        event.if_failed.clear();
        event.after.clear();
        event.message = printable(&event.message, MESSAGE_BYTES);
        if let Some(sent) = self.sent.iter_mut().find(|sent| sent.event == event) {
            sent.count = sent.count.saturating_add(1);
            if event.once || (sent.written.elapsed() < UPDATE_INTERVAL && !reports_change) {
                return None;
            }
            spend(&mut self.refilled_at[usize::from(event.warning)])?;
            sent.written = Instant::now();
            let body = json!({"count": sent.count, "lastTimestamp": timestamp()});
            return Some((sent.key.clone(), Request::Patch { body, subresource: None }));
        }
        spend(&mut self.refilled_at[usize::from(event.warning)])?;
        let (key, now) = (key_for(object.key()), timestamp());
        let body = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": key.namespace, "name": key.name, "annotations": event.annotations},
            "involvedObject": {
                "apiVersion": of.api_version,
                "kind": of.kind,
                "namespace": object.key().namespace,
                "name": object.key().name,
                "uid": object.uid(),
                "resourceVersion": object.version().to_string(),
            },
            "type": if event.warning { "Warning" } else { "Normal" },
            "reason": event.reason,
            "message": event.message,
            "source": {"component": event.component.as_deref().unwrap_or(policy)},
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        });
        let alike: Vec<_> =
            (0..self.sent.len()).filter(|index| self.sent[*index].event.once == event.once).collect();
        if alike.len() == if event.once { REMEMBERED_FOR_GOOD } else { REMEMBERED } {
            self.sent.remove(alike[0]);
        }
        self.sent.push(Sent { event, key: key.clone(), count: 1, written: Instant::now() });
        Some((key, Request::Create(body)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_object_gets_a_burst_of_events_and_then_a_trickle_of_each_type() {
        let (of, mut log, mut number) = (Type::new("v1", "Pod"), EventLog::default(), 0);
        let object = Object::parse(r#"{"metadata":{"name":"a"}}"#, &of).unwrap();
        let mut sent_of_100 = |warning| {
            let events = std::iter::repeat_with(|| {
                number += 1;
                Event { message: number.to_string(), warning, ..Event::default() }
            });
            events.take(100).filter_map(|event| log.request("p", &of, &object, event)).count()
        };
        assert_eq!([sent_of_100(false), sent_of_100(false), sent_of_100(true)], [25, 0, 25]);
        tokio::time::advance(REFILL * 2).await;
        assert_eq!(sent_of_100(false), 2);
    }
}

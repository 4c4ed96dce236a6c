//! The faults of lists and watches.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Duration};

use anyhow::Result;
use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tenon_tests::name;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, sleep_until},
};

use super::{Call, Relay, refusal, status};
use crate::faults::fault::{Class, Place};

/// How long events are held back. It is many passes long, so the host acts on the other kinds meanwhile.
const LAG: Duration = Duration::from_millis(1500);
/// Enough to refuse the new watch, the list after it, and a retry.
const REFUSALS: usize = 3;

/// A watch that a fault has ended, until the host has opened the next.
pub(super) struct Cut {
    resource: String,
    must_list: bool,
    refusals: Vec<u16>,
}

struct Event {
    line: Vec<u8>,
    /// Empty for a bookmark or an error.
    name: String,
    due: Instant,
}

impl Relay {
    pub(super) async fn collection(self: &Arc<Self>, call: Call) -> Result<Response> {
        let mut refused = None;
        self.notes.send_modify(|notes| {
            if let Some(cut) = notes.cut.as_mut().filter(|cut| cut.resource == call.resource) {
                cut.must_list &= call.is_watch || call.is_probe;
                refused = cut.refusals.pop().or(cut.must_list.then_some(410));
            }
        });
        match refused {
            Some(code) => return Ok(refusal(code)),
            None if !call.is_watch => {
                let (code, list) = self.upstream.fetch(&call).await?;
                self.notes.send_modify(|notes| *notes.bytes.entry(call.resource).or_default() += list.len());
                return Ok((code, list).into_response());
            }
            None => {}
        }
        let reply = self.upstream.open(&call).await?;
        if !reply.status().is_success() {
            return Ok((reply.status(), reply.bytes().await?).into_response());
        }
        self.notes.send_modify(|notes| {
            notes.cut.take_if(|cut| cut.resource == call.resource);
            notes.watches += 1;
            notes.active_at = Some(std::time::Instant::now());
        });
        let (host, mut lines) = mpsc::unbounded_channel();
        tokio::spawn(
            Watch { relay: self.clone(), resource: call.resource, host, held: VecDeque::new() }.run(reply),
        );
        let lines = futures::stream::poll_fn(move |context| lines.poll_recv(context));
        Ok(Body::from_stream(lines).into_response())
    }
}

struct Watch {
    relay: Arc<Relay>,
    resource: String,
    host: mpsc::UnboundedSender<Result<Vec<u8>, Infallible>>,
    held: VecDeque<Event>,
}

impl Watch {
    async fn run(mut self, mut reply: reqwest::Response) {
        let (mut text, mut is_open) = (Vec::new(), true);
        while is_open || !self.held.is_empty() {
            let due = self.held.front().map(|event| event.due);
            tokio::select! {
                () = self.host.closed() => return,
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => self.release(),
                chunk = reply.chunk(), if is_open => match chunk {
                    Ok(Some(chunk)) => text.extend_from_slice(&chunk),
                    Ok(None) | Err(_) => is_open = false,
                },
            }
            while let Some(end) = text.iter().position(|byte| *byte == b'\n') {
                if let Some(class) = self.take(text.drain(..=end).collect()) {
                    return self.cut(class).await;
                }
            }
        }
    }

    /// Queues one line for the host, or returns the fault that ends the watch there.
    fn take(&mut self, line: Vec<u8>) -> Option<Class> {
        let event: Value = serde_json::from_slice(&line).unwrap_or_default();
        let mut event = Event { line, name: name(&event["object"]).into(), due: Instant::now() };
        let (is_change, was_empty, mut ending) = (!event.name.is_empty(), self.held.is_empty(), None);
        self.relay.notes.send_modify(|notes| {
            *notes.bytes.entry(self.resource.clone()).or_default() += event.line.len();
            if is_change {
                notes
                    .events
                    .entry((notes.stage, self.resource.clone()))
                    .or_default()
                    .push(event.name.clone());
            }
            match self.relay.of_watches.as_ref().map(|fault| (fault.class, &fault.place)) {
                Some((Class::Delay, Place::Watch(resource))) if *resource == self.resource => {
                    event.due += LAG;
                    notes.has_hit_watch |= is_change;
                }
                Some((Class::Skip, Place::Watch(resource))) if *resource == self.resource => {
                    event.due = self.held.front().map_or(event.due + LAG, |first| first.due);
                    let before = self.held.len();
                    self.held.retain(|earlier| earlier.name != event.name);
                    notes.has_hit_watch |= is_change && self.held.len() < before;
                }
                Some((class, Place::Event(stage, resource)))
                    if is_change
                        && !notes.has_hit_watch
                        && *stage == notes.stage
                        && *resource == self.resource =>
                {
                    let refusals =
                        if let Class::Refuse(code) = class { vec![code; REFUSALS] } else { Vec::new() };
                    notes.cut =
                        Some(Cut { resource: resource.clone(), must_list: class == Class::Expire, refusals });
                    (notes.has_hit_watch, ending) = (true, Some(class));
                }
                _ => {}
            }
            notes.lagging += usize::from(was_empty);
        });
        self.held.push_back(event);
        ending
    }

    fn release(&mut self) {
        let Some(event) = self.held.pop_front() else { return };
        drop(self.host.send(Ok(event.line)));
        self.relay.notes.send_modify(|notes| {
            notes.lagging -= usize::from(self.held.is_empty());
            notes.active_at = Some(std::time::Instant::now());
        });
    }

    /// The host gets no further event from this watch.
    async fn cut(self, class: Class) {
        match class {
            Class::Stall => self.host.closed().await,
            Class::Expire => {
                sleep(LAG).await;
                drop(
                    self.host
                        .send(Ok(format!("{}\n", json!({"type": "ERROR", "object": status(410)})).into())),
                );
            }
            _ => {}
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.relay.notes.send_modify(|notes| {
            notes.lagging -= usize::from(!self.held.is_empty());
            notes.watches -= 1;
        });
    }
}

//! An API server that is too busy for a while.

use std::time::{Duration, Instant};

use axum::{
    http::{Method, header},
    response::{IntoResponse, Response},
};

use super::{Call, Relay, refusal};
use crate::faults::fault::Class;

/// Longer than `Retry-After`, so that a request which waits as it was told is refused again.
const LENGTH: Duration = Duration::from_millis(1500);

impl Relay {
    /// The refusal of a request that comes while the fault lasts.
    pub(super) fn throttle(&self, call: &Call) -> Option<Response> {
        let fault = self.of_writes.as_ref().filter(|fault| fault.class == Class::Throttle)?;
        let mut is_refused = false;
        self.notes.send_modify(|notes| {
            if call.method != Method::GET && fault.place.stage() == Some(notes.stage) {
                notes.throttled_at.get_or_insert_with(Instant::now);
            }
            is_refused = notes.throttled_at.is_some_and(|start| start.elapsed() < LENGTH);
            notes.has_hit_write |= is_refused;
        });
        is_refused.then(|| ([(header::RETRY_AFTER, "1")], refusal(429)).into_response())
    }
}

//! Why a policy does not run as its spec asks.

use std::fmt::Display;

use tenon_model::{printable, write::ApiError};

/// Bytes of a message in status.
const MESSAGE_BYTES: usize = 1000;

/// A condition's reason and message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub(crate) reason: &'static str,
    pub(crate) message: String,
}

impl Problem {
    /// The reason of a problem that says nothing about the policy.
    const API_ERROR: &str = "ApiError";

    pub(crate) fn new(reason: &'static str, message: impl Display) -> Self {
        Self { reason, message: printable(&message.to_string(), MESSAGE_BYTES) }
    }

    /// For `map_err` on a call made in order to do `what`.
    pub(crate) fn api(what: impl Display) -> impl FnOnce(ApiError) -> Self {
        move |error| Self::new(Self::API_ERROR, format!("cannot {what}: {error}"))
    }

    pub(crate) fn is_api_error(&self) -> bool {
        self.reason == Self::API_ERROR
    }
}

//! Why a pass could not do its work. Neither cause stops it from writing status or keeping its timer.

use tenon_sdk::{Error, ReadError};

#[derive(Debug)]
pub(crate) enum Problem {
    /// The workflow is at fault. Only an edit helps, so it is reported and not retried.
    Invalid(String),
    /// Anything else. It is retried with backoff.
    Failed(Error),
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<ReadError> for Problem {
    fn from(error: ReadError) -> Self {
        Self::Failed(error.into())
    }
}

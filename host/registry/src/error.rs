use std::{fmt::Display, time::Duration};

use tenon_model::printable;

/// Registries choose part of a message.
const MAX_MESSAGE: usize = 1024;

/// Why a module was not pulled or pushed. It prints as one complete line, and never holds credentials.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(crate) kind: Kind,
    /// How long the registry asked to be left alone.
    pub(crate) retry_after: Option<Duration>,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    NotFound,
    Unreachable,
    Invalid,
    NotAllowed,
    Unsigned,
}

impl Kind {
    pub(crate) fn because(self, message: impl Display) -> Error {
        Error { kind: self, retry_after: None, message: printable(&message.to_string(), MAX_MESSAGE) }
    }
}

impl Error {
    /// The reason for a Kubernetes condition. Trouble with credentials counts as `ModuleUnreachable`.
    pub fn reason(&self) -> &'static str {
        match self.kind {
            Kind::NotFound => "ModuleNotFound",
            Kind::Unreachable => "ModuleUnreachable",
            Kind::Invalid => "ModuleInvalid",
            Kind::NotAllowed => "ModuleNotAllowed",
            Kind::Unsigned => "ModuleUnsigned",
        }
    }

    pub(crate) fn at(self, place: impl Display) -> Self {
        self.kind.because(format_args!("{place}: {}", self.message)).retrying_after(self.retry_after)
    }

    pub(crate) fn retrying_after(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }
}

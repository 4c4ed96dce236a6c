use std::{io, process::ExitStatus, time::Duration};

/// Why a control plane could not start, or could not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A program is missing and could not be installed.
    #[error(transparent)]
    Tool(#[from] tenon_tools::Error),
    /// The operating system refused a step.
    #[error("cannot {action}")]
    Io {
        /// The step.
        action: String,
        /// The cause.
        source: io::Error,
    },
    /// Keys, certificates or a client that uses them could not be made.
    #[error("cannot make the control plane's credentials")]
    Credentials(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// A server ended while it was starting, or a command failed.
    #[error("{program} stopped ({status}); its log ends with:\n{log}")]
    Exited {
        /// The server.
        program: &'static str,
        /// How it ended.
        status: ExitStatus,
        /// Its last lines.
        log: String,
    },
    /// A server runs but does not serve.
    #[error("{program} was not ready after {waited:?}; its log ends with:\n{log}")]
    NotReady {
        /// The server.
        program: &'static str,
        /// The time it was given.
        waited: Duration,
        /// Its last lines.
        log: String,
    },
    /// An object to apply does not say what it is.
    #[error("cannot apply an object whose {0} is missing or not valid")]
    Unidentified(&'static str),
    /// A CRD was stored, but its kind is not served.
    #[error("the CRD {name} was not established; its conditions are {conditions}")]
    NotEstablished {
        /// The CRD.
        name: String,
        /// Its conditions, as JSON.
        conditions: String,
    },
    /// A request to the API server or to etcd failed.
    #[error("cannot {action}")]
    Api {
        /// The request.
        action: String,
        /// The cause.
        source: Box<kube::Error>,
    },
}

impl Error {
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action: action.into(), source }
    }

    pub(crate) fn api(action: impl Into<String>) -> impl FnOnce(kube::Error) -> Self {
        move |source| Self::Api { action: action.into(), source: Box::new(source) }
    }

    pub(crate) fn credentials(source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Credentials(Box::new(source))
    }

    pub(crate) fn is_port_taken(&self) -> bool {
        matches!(self, Self::Exited { log, .. } if log.contains("address already in use"))
    }
}

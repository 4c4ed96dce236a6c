//! Why there is no diff.

use tenon_api::Problem;
use tenon_engine::{ForecastError, NotSynced};
use tenon_model::{GrantError, PassError, manifest::SettingsError};

/// Why there is no diff. A pass that fails is part of a diff, and no error.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("there is no ReconcilePolicy {0}")]
    NoPolicy(String),
    #[error("a module or settings are for one policy, and the files have {0}")]
    NotOnePolicy(usize),
    #[error("the ReconcilePolicy {policy}: {problem}")]
    InvalidPolicy { policy: String, problem: Problem },
    #[error("{origin}: {problem}")]
    InvalidObject { origin: String, problem: String },
    #[error("{origin}: {error}")]
    InvalidSettings { origin: String, error: SettingsError },
    #[error("{policy} has the member cluster {member}")]
    MemberMissing { policy: String, member: String },
    #[error("{policy} works only in {}, and not in {namespace}", works_in.join(", "))]
    OtherNamespace { policy: String, works_in: Vec<String>, namespace: String },
    #[error(
        "the files have {policy} take its module from the registry {registry}, which it does not use now"
    )]
    OtherRegistry { policy: String, registry: String },
    #[error("{policy} takes its module from the host's file {path}")]
    HostFile { policy: String, path: String },
    #[error(transparent)]
    InvalidNamespace(#[from] GrantError),
    #[error(transparent)]
    NotSynced(NotSynced),
    /// The user may not read a kind in all namespaces, but may be able to in some.
    #[error(transparent)]
    ForbiddenEverywhere(NotSynced),
    #[error(transparent)]
    Forecast(#[from] ForecastError),
    #[error(transparent)]
    Pass(#[from] PassError),
    #[error(transparent)]
    Module(#[from] crate::module::Error),
    #[error(transparent)]
    Client(#[from] crate::error::Error),
}

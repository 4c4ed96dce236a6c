//! What a diff adds to a preview, since it looks past one pass and asks the API server. The JSON is a public format.

use std::{fmt, ops::Not};

use serde::{Deserialize, Serialize};

use crate::Reference;

/// Where the passes over an object end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Outlook {
    /// What the policy may act on once it has happened.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<Wait>,
    /// Its passes went on and on.
    #[serde(skip_serializing_if = "Not::not")]
    pub never_settles: bool,
    /// None of it happens until a paused object is resumed.
    #[serde(skip_serializing_if = "Not::not")]
    pub when_resumed: bool,
    /// The active revision fails on the object in the same way.
    #[serde(skip_serializing_if = "Not::not")]
    pub fails_anyway: bool,
    /// Why a canary would be rejected for what the API server makes of these writes.
    #[serde(skip)]
    pub rejection: Option<String>,
}

/// Something that only the rest of the cluster can bring about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wait {
    /// What it happens to.
    pub object: Reference,
    /// What happens.
    pub until: Until,
}

/// A state that an object has yet to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Until {
    /// It is healthy.
    Ready,
    /// The Job has succeeded or failed.
    Finished,
    /// Its finalizers have let it go.
    Gone,
}

/// What goes with a change, and how sure it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Consequences {
    /// The deleted object because of which the garbage collector does this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collected_with: Option<Reference>,
    /// The workload replaces its Pods.
    #[serde(skip_serializing_if = "Not::not")]
    pub restarts_pods: bool,
    /// Why the API server has not vouched for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<Unchecked>,
    /// Why the API server refused it as things stand, which an earlier planned write may change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// The active revision would make all of it too.
    #[serde(skip_serializing_if = "Not::not")]
    pub anyway: bool,
}

/// Why a write had no dry run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Unchecked {
    /// It builds on an earlier planned write, which no dry run stores.
    Dependent,
    /// The user may not make the write.
    NoRight,
    /// Its kind or subresource is not known to honour dry runs.
    NoDryRun,
    /// The API server did not answer, or stayed too busy.
    NoAnswer,
    /// The files change its kind's CRD.
    NewDefinition,
}

impl fmt::Display for Until {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ready => "to be ready",
            Self::Finished => "to finish",
            Self::Gone => "to go",
        })
    }
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dependent => "it depends on an earlier planned write",
            Self::NoRight => "you may not make this write, even as a dry run",
            Self::NoDryRun => "its API is not known to honour dry runs",
            Self::NoAnswer => "the API server did not answer its dry run",
            Self::NewDefinition => "the files change its CRD",
        })
    }
}

//! What a Pod's containers do, as annotations tell them.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::keys::{EXIT_CODE, READY};

/// How a container ends that is stopped.
const KILLED: i32 = 137;

pub(super) enum Script {
    Run {
        ready: bool,
    },
    Exit(i32),
    /// The exit code is not a number.
    Invalid(String),
}

impl Script {
    /// For a Job's Pod that is deleted before its end. The Job controller may wait to hear that it has stopped.
    pub(super) const STOPPED: Self = Self::Exit(KILLED);

    /// None if the annotations do not steer the containers.
    pub(super) fn read(annotations: &BTreeMap<String, String>, is_job: bool) -> Option<Self> {
        match (annotations.get(EXIT_CODE), annotations.get(READY).map(String::as_str)) {
            (Some(code), _) => Some(code.parse().map_or_else(|_| Self::Invalid(code.clone()), Self::Exit)),
            (None, Some("false")) => Some(Self::Run { ready: false }),
            (None, Some(_)) => Some(Self::usual(is_job)),
            (None, None) => None,
        }
    }

    pub(super) fn usual(is_job: bool) -> Self {
        if is_job { Self::Exit(0) } else { Self::Run { ready: true } }
    }
}

pub(super) fn belongs_to_job(pod: &Pod) -> bool {
    let mut owners = pod.owner_references().iter();
    owners
        .any(|owner| owner.controller == Some(true) && owner.api_version == "batch/v1" && owner.kind == "Job")
}

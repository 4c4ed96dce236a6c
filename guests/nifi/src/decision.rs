//! What the state machine is told, and what it answers.

use tenon_sdk::prelude::*;

use crate::{
    listing::Listed,
    settings::{Interval, Mode},
    task::{State, Step, Task},
};

/// What holds for all nodes during a pass.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub(crate) mode: Mode,
    pub(crate) allow_scale_to_zero: bool,
    pub(crate) now: Timestamp,
    /// The seconds that one step may take.
    pub(crate) timeout: i64,
    /// It differs from pass to pass.
    pub(crate) random: u16,
}

/// A node's Pod. Of several, the latest here counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pod {
    #[default]
    Gone,
    Terminating,
    Unready,
    Ready,
}

impl Pod {
    pub(crate) fn is_live(self) -> bool {
        self >= Self::Unready
    }
}

/// One node, as Kubernetes has it at the start of a pass.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    /// It is in `spec.nodes`.
    pub(crate) wanted: bool,
    /// `None` if it has no entry in the status.
    pub(crate) task: Option<Task>,
    /// Its entry cannot be read, so it is left alone.
    pub(crate) is_invalid: bool,
    /// Its entry's `podIsReady`.
    pub(crate) marked_ready: bool,
    pub(crate) pod: Pod,
    /// It has a disk that would go with it.
    pub(crate) has_disk: bool,
    /// Such a disk is older than the Pod, so an earlier Pod may have left data on it.
    pub(crate) has_used_disk: bool,
    /// Such a disk has been deleted, and lasts only as long as the Pod.
    pub(crate) has_doomed_disk: bool,
}

/// A request to NiFi about one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Put(Listed),
    Delete,
}

/// Deletes a node's Pod, Secret and Service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cleanup {
    WithDisks,
    KeepDisks,
}

/// What becomes of a node's entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    Keep,
    Set(Task),
    Drop,
}

/// A Warning that goes with a change to an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Warning {
    ScaleBlocked,
    NifiRefused,
    TaskTimedOut,
    OffloadSkipped(&'static str),
    DisksKept,
}

/// One node's move. If the call fails, none of the rest happens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Decision {
    pub(crate) call: Option<Call>,
    pub(crate) cleanup: Option<Cleanup>,
    pub(crate) next: Next,
    pub(crate) warning: Option<Warning>,
    pub(crate) interval: Option<Interval>,
}

impl Decision {
    pub(crate) const REST: Self =
        Self { call: None, cleanup: None, next: Next::Keep, warning: None, interval: None };
    pub(crate) const WAIT: Self = Self { interval: Some(Interval::Running), ..Self::REST };
    pub(crate) const DROP: Self = Self { next: Next::Drop, ..Self::REST };

    pub(crate) fn set(task: Task) -> Self {
        Self { next: Next::Set(task), ..Self::WAIT }
    }

    pub(crate) fn bare(state: State) -> Self {
        Self::set(Task::bare(state))
    }

    /// Moves to a step, with no message.
    pub(crate) fn step(state: State, step: Step, started: Timestamp) -> Self {
        Self::set(Task { state, step: Some(step), started: Some(started), message: String::new() })
    }

    /// Stays put, and says why.
    pub(crate) fn hold(task: &Task, warning: Warning, message: &str) -> Self {
        let held = Self::set(Task { message: message.into(), ..task.clone() });
        Self { interval: Some(Interval::NotReady), ..held.warn(warning) }
    }

    pub(crate) fn call(self, call: Call) -> Self {
        Self { call: Some(call), ..self }
    }

    pub(crate) fn call_unless(self, is_needless: bool, call: Call) -> Self {
        if is_needless { self } else { self.call(call) }
    }

    pub(crate) fn clean(self, cleanup: Cleanup) -> Self {
        Self { cleanup: Some(cleanup), ..self }
    }

    pub(crate) fn warn(self, warning: Warning) -> Self {
        Self { warning: Some(warning), ..self }
    }
}

//! What goes wrong, and where.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    /// The write lands, the host is killed before the reply, and another is started.
    Kill,
    /// The write lands, and the connection breaks before the reply.
    Lose,
    /// Someone else changes the target just before the write arrives.
    Race,
    /// The request gets this status and never reaches the API server.
    Refuse(u16),
    /// Events arrive late.
    Delay,
    /// The watch stays open and says nothing more.
    Stall,
    /// Events are dropped, and the watch gets 410 until the host lists again.
    Expire,
    /// Of events in quick succession, only each object's last arrives.
    Skip,
    /// The write lands, and the API server is killed before the reply.
    Restart,
    /// As `Kill`, and the primary is deleted and made anew before the next host starts.
    Recreate,
}

impl Class {
    pub(super) const ALL: [Self; 12] = [
        Self::Kill,
        Self::Lose,
        Self::Race,
        Self::Refuse(409),
        Self::Refuse(429),
        Self::Refuse(500),
        Self::Delay,
        Self::Stall,
        Self::Expire,
        Self::Skip,
        Self::Restart,
        Self::Recreate,
    ];
}

/// A write, named so that another run can find it: parallel writes land in any order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WriteId {
    pub(super) stage: &'static str,
    pub(super) method: String,
    /// Such as `pods` or `widgets.status`.
    pub(super) resource: String,
    /// Counts the successful writes that agree in all of the above, from 1.
    pub(super) number: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Write(WriteId),
    /// The first attempt at each write of a stage.
    Writes(&'static str),
    /// The first event of a resource in a stage.
    Event(&'static str, String),
    /// All events of a resource.
    Watch(String),
}

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub(super) class: Class,
    pub(super) place: Place,
}

impl Display for Class {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refuse(code) => f.pad(&code.to_string()),
            Self::Expire => f.pad("410"),
            other => f.pad(&format!("{other:?}").to_lowercase()),
        }
    }
}

impl Display for WriteId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}.{}.{}", self.stage, self.method, self.resource, self.number)
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Write(id) => write!(f, "{}/{id}", self.class),
            Place::Writes(stage) => write!(f, "{}/{stage}/writes", self.class),
            Place::Event(stage, resource) => write!(f, "{}/{stage}/watch.{resource}", self.class),
            Place::Watch(resource) => write!(f, "{}/watch.{resource}", self.class),
        }
    }
}

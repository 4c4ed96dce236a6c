//! A node's `gracefulActionState`.

use tenon_sdk::{
    jiff::{fmt::strtime, tz::TimeZone},
    prelude::*,
};

/// Declares an enum whose variants have fixed spellings.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum $name { $($variant,)* }

        impl $name {
            pub(crate) fn parse(text: &str) -> Option<Self> {
                [$(Self::$variant,)*].into_iter().find(|known| known.name() == text)
            }

            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }
    };
}
pub(crate) use spelled;

spelled! {
    /// `actionState`. A crash can leave it blank.
    State {
        Blank = "",
        UpRequired = "GracefulUpscaleRequired",
        UpRunning = "GracefulUpscaleRunning",
        UpSucceeded = "GracefulUpscaleSucceeded",
        DownRequired = "GracefulDownscaleRequired",
        DownRunning = "GracefulDownscaleRunning",
        DownSucceeded = "GracefulDownscaleSucceeded",
    }
}

spelled! {
    /// `actionStep`.
    Step {
        Connecting = "CONNECTING",
        Connected = "CONNECTED",
        Disconnecting = "DISCONNECTING",
        Disconnected = "DISCONNECTED",
        Offloading = "OFFLOADING",
        Offloaded = "OFFLOADED",
        PodRemoving = "POD_REMOVING",
        PodRemoved = "POD_REMOVED",
        Removing = "REMOVING",
        Removed = "REMOVED",
    }
}

impl State {
    pub(crate) fn is_down(self) -> bool {
        matches!(self, Self::DownRequired | Self::DownRunning | Self::DownSucceeded)
    }
}

/// NiFiKop's format for `TaskStarted`, after the weekday.
const DATE: &str = "%-d %b %Y %H:%M:%S GMT";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Task {
    pub(crate) state: State,
    pub(crate) step: Option<Step>,
    /// `None` if it is missing or unreadable.
    pub(crate) started: Option<Timestamp>,
    pub(crate) message: String,
}

impl Task {
    /// A state with no step and no start.
    pub(crate) fn bare(state: State) -> Self {
        Self { state, step: None, started: None, message: String::new() }
    }

    /// `None` if the state is unknown.
    pub(crate) fn read(action: &Value) -> Option<Self> {
        let text = |key| action[key].as_str().unwrap_or_default();
        Some(Self {
            state: State::parse(text("actionState"))?,
            step: Step::parse(text("actionStep")),
            started: parse_time(text("TaskStarted")),
            message: text("errorMessage").into(),
        })
    }

    /// Writes the task over `action`. What could not be read stays until the task moves on.
    pub(crate) fn write(&self, action: &mut Value) {
        let old = Self::read(action);
        if old.as_ref() == Some(self) {
            return;
        }
        let moved = old.is_none_or(|old| old.position() != self.position());
        action["actionState"] = self.state.name().into();
        action["errorMessage"] = self.message.as_str().into();
        let started = self.started.map(|time| time.strftime(&format!("%a, {DATE}")).to_string());
        for (key, value) in
            [("actionStep", self.step.map(|step| step.name().into())), ("TaskStarted", started)]
        {
            match (value, action.as_object_mut()) {
                (Some(value), Some(fields)) => drop(fields.insert(key.into(), value.into())),
                (None, Some(fields)) if moved => drop(fields.remove(key)),
                _ => {}
            }
        }
    }

    pub(crate) fn position(&self) -> (State, Option<Step>) {
        (self.state, self.step)
    }
}

impl std::fmt::Display for Task {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.state.name())?;
        self.step.map_or(Ok(()), |step| write!(f, "/{}", step.name()))
    }
}

fn parse_time(text: &str) -> Option<Timestamp> {
    let time = strtime::parse(DATE, text.split_once(", ")?.1).ok()?.to_datetime().ok()?;
    TimeZone::UTC.to_timestamp(time).ok()
}

//! Shows what a pass does, and saves a pass so that it can be run again.
//!
//! A [`Preview`] describes one pass field by field, without the values of Secrets. A
//! [`Recording`](recording::Recording) holds all that a pass was told, and a
//! [`Playback`](recording::Playback) gives the same answers to any module.

mod changes;
mod describe;
mod fields;
mod outlook;
mod preview;
pub mod recording;
mod redact;
mod report;
#[cfg(test)]
mod tests;

pub use changes::changes;
pub use fields::{between, changed_paths};
pub use outlook::{Consequences, Outlook, Unchecked, Until, Wait};
pub use preview::{Action, Call, Change, Conclusion, Event, FailedStep, Field, Preview, Reference};
pub use report::{ObjectCounts, PassCounts, Report, Summary};

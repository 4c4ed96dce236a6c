//! Log lines and spans. The host adds the policy and the object to each.

use crate::sys::telemetry as sys;

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the usual five")]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
}

pub(crate) fn owned(fields: &[(&str, &str)]) -> Vec<(String, String)> {
    fields.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

/// Logs a line with structured fields. Inside a [`Span`], a line above [`Level::Trace`] is also an event of that span.
pub fn log(level: Level, message: &str, fields: &[(&str, &str)]) {
    let level = match level {
        Level::Trace => sys::Level::Trace,
        Level::Debug => sys::Level::Debug,
        Level::Info => sys::Level::Info,
        Level::Warn => sys::Level::Warn,
        Level::Error => sys::Level::Error,
    };
    sys::log(level, message, &owned(fields));
}

/// Logs a detail.
pub fn debug(message: &str) {
    log(Level::Debug, message, &[]);
}

/// Logs something that an operator would want to see.
pub fn info(message: &str) {
    log(Level::Info, message, &[]);
}

/// Logs something odd.
pub fn warn(message: &str) {
    log(Level::Warn, message, &[]);
}

/// Logs something wrong.
pub fn error(message: &str) {
    log(Level::Error, message, &[]);
}

/// A named stretch of a pass, open until dropped.
#[must_use = "a span ends when it is dropped"]
pub struct Span {
    _open: sys::Span,
}

/// Opens a span inside whichever is open.
pub fn span(name: &str, fields: &[(&str, &str)]) -> Span {
    Span { _open: sys::Span::new(name, &owned(fields)) }
}

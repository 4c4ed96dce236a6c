//! What a guest logs and traces during one pass.

use std::time::Instant;

use crate::Overrun;

/// Names and values.
pub type Fields = Vec<(String, String)>;

/// What each line, span and field counts for besides its text, so that empty ones are bounded too.
const ENTRY_BYTES: usize = 32;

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

/// One log line. Its text is the guest's, unescaped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Log {
    /// How much it matters.
    pub level: Level,
    /// What it says.
    pub message: String,
    /// Its structured fields.
    pub fields: Fields,
    /// The innermost span open at the time.
    pub span: Option<usize>,
    /// When it was logged.
    pub at: Instant,
}

/// A stretch of a pass that the guest named.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Span {
    /// Its name.
    pub name: String,
    /// Its attributes.
    pub fields: Fields,
    /// The span around it.
    pub parent: Option<usize>,
    /// When it was opened.
    pub start: Instant,
    /// When it was closed. `None` if the guest stopped first.
    pub end: Option<Instant>,
}

/// A pass's log lines and spans, within a budget.
#[derive(Clone, Debug, Default)]
pub struct Telemetry {
    /// The lines, in order.
    pub logs: Vec<Log>,
    /// The spans, in the order opened.
    pub spans: Vec<Span>,
    pub(super) samples: super::Samples,
    open: Vec<usize>,
    bytes: usize,
    limit: usize,
}

impl Telemetry {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    fn spend(&mut self, text: &str, fields: &Fields) -> Result<(), Overrun> {
        let fields: usize = fields.iter().map(|(name, value)| ENTRY_BYTES + name.len() + value.len()).sum();
        self.bytes += ENTRY_BYTES + text.len() + fields;
        Overrun::check(self.bytes, self.limit, "log bytes")
    }

    /// Adds a line.
    pub fn log(&mut self, level: Level, message: String, fields: Fields) -> Result<(), Overrun> {
        self.spend(&message, &fields)?;
        self.logs.push(Log { level, message, fields, span: self.open.last().copied(), at: Instant::now() });
        Ok(())
    }

    /// Opens a span and returns its number.
    pub fn open(&mut self, name: String, fields: Fields) -> Result<usize, Overrun> {
        self.spend(&name, &fields)?;
        let parent = self.open.last().copied();
        self.open.push(self.spans.len());
        self.spans.push(Span { name, fields, parent, start: Instant::now(), end: None });
        Ok(self.spans.len() - 1)
    }

    /// Closes a span.
    pub fn close(&mut self, span: usize) {
        self.open.retain(|open| *open != span);
        if let Some(span) = self.spans.get_mut(span) {
            span.end = Some(Instant::now());
        }
    }
}

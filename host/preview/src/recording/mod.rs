//! One pass, saved with everything that it was told, so that it can be run again anywhere.
//!
//! Recordings are stored data. Every release opens every earlier [`VERSION`], so a field here never changes
//! its meaning, and one that is added has a default.

mod capture;
mod compare;
mod last_plan;
mod parts;
mod plan;
mod playback;
mod reads;
#[cfg(test)]
mod tests;

pub use compare::{Comparison, Difference, Likeness, Side};
pub use playback::{Playback, Unfit};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use self::{
    parts::{Bounds, Bytes, Exchange, Input, Log},
    plan::StoredPlan,
    reads::{Read, Served, Stored},
};
use tenon_documents::Shape;
use tenon_model::{Key, Type, printable};

/// The version of the format that this release writes.
pub const VERSION: u64 = 1;
/// The size of the largest recording that is opened.
pub const MAX_BYTES: usize = 64 << 20;

/// Values in all. Most lie in objects, which stay text.
const MAX_VALUES: usize = 4_000_000;
/// The memory that the plan and the settings may take as trees.
const MAX_TREE_BYTES: usize = 192 << 20;

const FORMAT: &str = "tenon.dev/recording";

/// A saved pass. It holds whole objects, Secrets included.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recording {
    format: String,
    version: u64,
    /// The policy's name.
    pub policy: String,
    /// The controller that made the pass.
    pub controller: String,
    /// The reconciled object's kind.
    pub primary: Type,
    /// The reconciled object.
    pub key: Key,
    /// The code that ran.
    pub module: RecordedModule,
    controllers: Vec<String>,
    settings: Box<RawValue>,
    namespaces: Vec<String>,
    clusters: Vec<String>,
    limits: Bounds,
    input: Input,
    kinds: Vec<Served>,
    reads: Vec<Read>,
    /// Each version of each object, once. The input and the reads give positions in this.
    objects: Vec<Stored>,
    calls: Vec<Exchange>,
    pod_logs: Vec<Log>,
    plan: StoredPlan,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wasm: Option<Bytes>,
}

/// Which module made a pass.
#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedModule {
    /// Its manifest's name.
    pub name: String,
    /// Its manifest's version.
    pub version: String,
    /// `sha256:` and its hash.
    pub digest: String,
    /// Where the host got it, for people. An `oci://` reference is pinned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// Why a recording cannot be made or opened. No message quotes its content.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordingError {
    /// It is past [`MAX_BYTES`].
    #[error("the recording is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// It would take too much memory.
    #[error("the recording has more values than the limit allows")]
    TooManyValues,
    /// It ends too early.
    #[error("the recording is truncated: it ends after {0} bytes")]
    Truncated(usize),
    /// It is something else.
    #[error("this is not a recording; `tenon explain --record` makes one")]
    Foreign,
    /// A later release wrote it.
    #[error("the recording has format version {0}, and this release reads up to {VERSION}; use a newer one")]
    Newer(u64),
    /// It is damaged, at this place.
    #[error("the recording is corrupt at {0}")]
    Corrupt(String),
}

#[derive(Deserialize)]
struct Header<'a> {
    #[serde(borrow)]
    plan: Option<&'a RawValue>,
    #[serde(borrow)]
    settings: Option<&'a RawValue>,
    format: Option<String>,
    version: Option<u64>,
}

impl Recording {
    /// Opens a recording of any version up to this release's.
    pub fn parse(bytes: &[u8]) -> Result<Self, RecordingError> {
        if bytes.len() > MAX_BYTES {
            return Err(RecordingError::TooLarge);
        }
        let position =
            |error: &serde_json::Error| format!("line {}, column {}", error.line(), error.column());
        // The version comes first: a newer format may have another shape altogether.
        let header = serde_json::from_slice::<Header<'_>>(bytes).map_err(|error| match error {
            _ if error.is_eof() => RecordingError::Truncated(bytes.len()),
            _ if error.is_data() || !bytes.trim_ascii_start().starts_with(b"{") => RecordingError::Foreign,
            _ => RecordingError::Corrupt(position(&error)),
        })?;
        match (header.format.as_deref(), header.version) {
            (Some(FORMAT), Some(1..=VERSION)) => {}
            (Some(FORMAT), Some(version)) if version > VERSION => return Err(RecordingError::Newer(version)),
            (Some(FORMAT), _) => return Err(RecordingError::Corrupt("version".into())),
            _ => return Err(RecordingError::Foreign),
        }
        let trees = header.plan.iter().chain(&header.settings).map(|text| Shape::of(text.get()).bytes());
        if trees.sum::<usize>() > MAX_TREE_BYTES
            || Shape::of(&String::from_utf8_lossy(bytes)).values > MAX_VALUES
        {
            return Err(RecordingError::TooManyValues);
        }
        let parsed = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(bytes));
        let recording: Self = parsed.map_err(|error| {
            let (path, cause) = (printable(&error.path().to_string(), 200), error.inner());
            // serde's other messages quote the value.
            let said = Some(cause.to_string()).filter(|text| text.starts_with("missing field"));
            RecordingError::Corrupt(format!("{path} ({})", said.unwrap_or_else(|| position(cause))))
        })?;
        recording.check()?;
        Ok(recording)
    }

    fn check(&self) -> Result<(), RecordingError> {
        let dangles = |position: &usize| *position >= self.objects.len();
        if self.input.object.as_ref().is_some_and(dangles) {
            return Err(RecordingError::Corrupt("input.object (there is no such object)".into()));
        }
        match self.reads.iter().position(|read| read.objects.iter().any(dangles)) {
            Some(index) => Err(RecordingError::Corrupt(format!("reads[{index}] (there is no such object)"))),
            None => Ok(()),
        }
    }

    /// The clock of the pass, in nanoseconds since the Unix epoch.
    pub fn now(&self) -> u64 {
        self.input.now.0
    }

    /// The module itself, if it is included.
    pub fn wasm(&self) -> Option<&[u8]> {
        self.wasm.as_ref().map(|bytes| &*bytes.0)
    }

    /// Includes the module itself.
    pub fn embed(&mut self, wasm: Vec<u8>) {
        self.wasm = Some(Bytes(wasm));
    }
}

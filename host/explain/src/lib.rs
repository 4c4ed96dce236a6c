//! Why an object was reconciled: a bounded journal of passes, and answers to requests for them.
//!
//! ```text
//! tenon explain ─▶ Explanation or PassRecording ─▶ the shard's leader ─▶ its status ─▶ tenon explain
//! ```
//!
//! A host gives each policy's engine a [`PassRecorder`], and its leader runs [`serve`]. A client needs only
//! [`Envelope`], which opens an answer, and the [`PassHistory`] inside it. A host without a shard is asked
//! through a [`local`] socket instead.

mod answer;
mod context;
mod envelope;
mod error;
mod handler;
mod history;
mod journal;
pub mod local;
mod recorder;
mod summary;

pub use context::{Context, ModuleStore};
pub use envelope::{Envelope, EnvelopeError, OneTimeKey};
pub use handler::serve;
pub use history::*;
pub use recorder::{PassRecorder, PassRecorders};

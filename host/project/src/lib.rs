//! Starts and builds policy projects.
//!
//! ```text
//! tenon.yaml        the name and the language; it marks the project's root
//! .tenon/sdk/       the SDK that this program carries, unpacked
//! dist/<name>.wasm  the last module that built and loaded
//! ```
//!
//! Everything else is the author's, and starts as a copy of `templates/<language>`.

mod build;
mod embedded;
mod hooks;
mod language;
mod process;
mod project;
mod scaffold;
mod sdk;
mod sources;

pub use build::{Built, replace_file};
pub use language::Language;
pub use project::Project;
pub use sources::Sources;

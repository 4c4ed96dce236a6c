//! Finds the programs that Tenon is built and tested with, and installs those that are missing.
//!
//! A program in `KUBEBUILDER_ASSETS` or on `PATH` is used unless it is too old. Otherwise a pinned version is
//! installed from conda-forge under `tenon/tools` in the user's cache directory, by micromamba, mamba or
//! conda. What conda-forge lacks is unpacked there from a Debian package.
//!
//! Everything here blocks, for minutes when it installs. Progress goes to standard error.

mod debian;
mod error;
mod finder;
mod progress;
#[cfg(test)]
mod tests;
mod tool;
mod wasm;

pub use error::Error;
pub use finder::{find, pinned};
pub use tool::{Tool, WASM_TARGET};
pub use wasm::wasm_rustc;

//! From a definition to a revision that is ready to run.
//!
//! ```text
//! LoadRequest ─▶ fetch, or take the copy ─▶ compile ─▶ keep a copy ─▶ review access ─▶ sync ─▶ LoadedRevision
//! ```
//!
//! A [`LoadContext`] makes one try at each step, and a [`Loader`] repeats them in the background until they work.

mod access;
mod context;
mod loader;
mod modules;
mod request;
mod revision;
mod sources;
mod store;
mod upkeep;

pub(crate) use access::connect;
pub(crate) use context::LoadContext;
pub(crate) use loader::Loader;
pub(crate) use request::LoadRequest;
pub(crate) use revision::{LONGEST_RETRY, LoadedRevision};
pub(crate) use store::Store;
pub(crate) use upkeep::{UpgradePhase, Upkeep, sweep};

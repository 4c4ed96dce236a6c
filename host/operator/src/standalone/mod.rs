//! Running modules without `ReconcilePolicy` objects or an election, as `tenon run` and `tenon dev` do.
//!
//! Each module has a [`Supervisor`], which swaps it when its file changes. They share one [`Context`].

mod explain;
mod file;
mod monitor;
mod status;
mod supervisor;
mod webhooks;

pub use file::{FileStamp, ModuleFile};
pub use monitor::Monitor;
pub use supervisor::{Context, Supervisor};
pub use webhooks::LocalWebhooks;

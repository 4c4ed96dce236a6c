//! Runs `ReconcilePolicy` objects.
//!
//! ```text
//! spec ─▶ fetch ─▶ compile ─▶ review access ─▶ sync ─▶ admit ─▶ status.active ─▶ engine (leader)
//!                                                                    └─────────▶ serving (every replica)
//! ```
//!
//! Every replica of a shard keeps each of its policies loaded and in sync. The one that holds the shard's
//! Lease also makes the passes, decides on new revisions and writes status.
//!
//! | Module | Job |
//! |---|---|
//! | `operator` | one replica, with a runner for each policy |
//! | `election`, `fence` | who leads, and keeping a former leader from writing |
//! | `runner` | one policy's task: it observes, asks the rules, and writes status or drives the engine |
//! | `rules` | every decision, as pure functions |
//! | `load` | from a definition to a revision that is ready to run, in the background, and the copies of modules |
//! | [`standalone`] | running modules with no policy objects |

mod config;
mod election;
mod fence;
mod host;
mod load;
mod operator;
mod rules;
mod runner;
mod samples;
pub mod standalone;

pub use config::Config;
pub use operator::{Operator, StartError};

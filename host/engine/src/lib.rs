//! Runs policies: the shared cache, subscriptions, each policy's queue, the pass, and swapping.
//!
//! ```text
//! watch ─▶ cache ─▶ subscriptions ─▶ queue ─▶ sandbox ─▶ check ─▶ writer ─▶ API server
//!            ▲ └────────── reads ───────────────┘                    │
//!            └──────────────────────── replies ──────────────────────┘
//! ```
//!
//! A [`Revision`] is a module with its grant, bound to synced watches. A [`Policy`] owns the queue and runs
//! whichever revision it was last given. The API server is behind the [`Cluster`] trait.

mod access;
mod cache;
mod cluster;
mod damper;
mod events;
mod handler;
mod pass;
mod policy;
mod queue;
mod revision;

pub use cache::{Cache, Scope, Store};
pub use cluster::{Cluster, Egress};
pub use policy::Policy;
pub use revision::{Revision, Spec};

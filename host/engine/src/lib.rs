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

mod cache;
mod cluster;
mod converter;
mod decision;
mod delete_limit;
mod events;
mod forecast;
mod keep;
mod kstatus;
mod loops;
mod metrics;
mod observer;
mod pass;
mod policy;
mod queue;
mod queue_view;
mod reader;
mod rest;
mod revision;
mod revision_health;
#[cfg(test)]
mod testing;
mod trace;
mod trial;
mod wakeup;
mod writer;

pub use cache::{Cache, Reflector, Scope, Store, Usage};
pub use cluster::{Cluster, Egress};
pub use converter::Converter;
pub use events::{EventLog, timestamp};
pub use forecast::{DryRun, DryRuns, Forecast, ForecastError, Premises, Progress, Waiting};
pub use metrics::OwnMetric;
pub use observer::{Follower, Observer, Report};
pub use policy::{Handle, ObjectStatus, Policy, Revisions};
pub use queue_view::{Failing, QueueView};
pub use revision::{NotSynced, Revision, Spec};
pub use revision_health::RevisionHealth;
pub use tenon_model::PAUSED;
pub use tenon_preview::Unchecked;
pub use trace::Trace;
pub use trial::{Difference, Tally, Trial, TrialRecord, TrialRules};
pub use wakeup::Wakeup;

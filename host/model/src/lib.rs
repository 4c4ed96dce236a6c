//! What a pass is, with no I/O: objects, manifests, queries, plans and the rules for writing them.
//!
//! ```text
//! View ──▶ Pass ──Guest──▶ Decision ──execute──▶ Api
//!           ▲                  │
//!           └── ObjectState ◀──┘
//! ```
//!
//! A [`pass::Pass`] answers a [`Guest`]'s calls from a [`pass::View`] and records what it asks for. The
//! [`Decision`] holds the plan, checked against the policy's [`Grant`], and turns each step into a guarded
//! request or into nothing. An [`ObjectState`] carries the result over to the next pass. The live engine, a
//! trial, a diff, a replay and the simulator differ only in the `View` and [`write::Api`] that they supply.

mod backoff;
mod cause;
mod decision;
mod definition;
mod failure;
mod grant;
pub mod http;
pub mod json;
mod limits;
pub mod manifest;
mod marks;
mod object;
pub mod pass;
pub mod plan;
mod projection;
mod query;
mod refusal;
pub mod secrets;
mod selector;
mod source;
mod spans;
mod state;
mod text;
pub mod units;
pub mod webhook;
pub mod write;

pub use cause::root_cause;
pub use decision::{Decision, Guest, GuestCall};
pub use definition::{Definition, Schema};
pub use failure::{FailureCause, PassError, PassResult};
pub use grant::{Grant, GrantError};
pub use limits::{Limits, Overrun};
pub use manifest::Manifest;
pub use marks::{BOOKKEEPING, FIELDS, KEEP, PAUSED};
pub use object::{Key, Object, ObjectError, Type};
pub use projection::Projection;
pub use query::{Facet, Filter, Query};
pub use refusal::Refusal;
pub use selector::{Selector, SelectorError};
pub use source::{ReadError, Source};
pub use state::ObjectState;
pub use tenon_conventions::names::is_dns_label;
pub use text::{glob, is_unprintable, printable};

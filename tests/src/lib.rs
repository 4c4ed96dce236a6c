//! What the end-to-end tests and the demo share: a real control plane, the real `tenon` binary, and ways to
//! wait for and count what happens between them.
//!
//! A test takes a [`Namespace`] of a [`SharedCluster`], starts a [`Host`] confined to it, changes objects, and
//! waits with [`eventually`]. [`Namespace::writes`] is the API server's own account of what the host did.

mod audit;
mod cluster;
mod console;
pub mod files;
mod go_operator;
mod host;
mod http;
mod installation;
mod kind;
mod log;
mod namespace;
pub mod nifi;
mod others;
mod reader;
pub mod registry;
mod terminal;
mod tls;
mod usage;
mod wait;
mod webhook;

pub use audit::Write;
pub use cluster::{Cluster, SharedCluster, block_on};
pub use console::Console;
pub use go_operator::{GoOperator, SITE};
pub use host::{Host, Launch, Refusal};
pub use http::{http_client, http_client_trusting};
pub use installation::Installation;
pub use kind::{
    BITFLOW_SOURCE, BITFLOW_STEP, CLAIM, CONFIG_MAP, DEPLOYMENT, EVENT, JOB, Kind, LEASE, POD, POLICY, ROLE,
    ROLE_BINDING, SECRET, SERVICE, SERVICE_ACCOUNT, STATEFUL_SET, WEB_APP, WIDGET, WORKFLOW, WORKFLOW_NODE,
    condition, name, owners, text, uid,
};
pub use log::Log;
pub use namespace::Namespace;
pub use others::Backup;
pub use reader::{Diff, Reader};
pub use registry::Registry;
pub use terminal::in_terminal;
pub use tls::Tls;
pub use usage::Usage;
pub use wait::eventually;
pub use webhook::MutatingWebhook;

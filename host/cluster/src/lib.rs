//! The Kubernetes API server behind the engine: discovery, watches and writes.
//!
//! Requests are built here and sent through kube's client for its authentication and TLS. Replies stay JSON
//! text, as the cache wants them.

mod cheaper;
mod client;
mod connection;
mod definition;
mod discovery;
mod gate;
mod plugin;
mod proxy;
mod refusal;
mod review;
mod transport;
mod watch;
mod write;

pub use connection::{ConnectError, Connection, Target};
pub use discovery::Served;
pub use review::Right;

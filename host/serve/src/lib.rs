//! Answers HTTP requests with a module's `server` export.
//!
//! Callers are not authenticated, so everything that they can make the host spend is bounded: connections,
//! requests at once, body size and time.

mod listener;
mod request;
mod tls;

pub use listener::{Current, Server};
pub use tls::{Certificate, TlsError};

//! Answers HTTP requests with a module's `server` export.
//!
//! Callers are not authenticated, so everything that they can make the host spend is bounded: connections,
//! requests at once, body size and time.

mod issue;
mod listener;
mod request;
mod tls;

pub use issue::Issued;
pub use listener::{Answerers, Current, Server};
pub use tls::{Certificate, TlsError, authorities};

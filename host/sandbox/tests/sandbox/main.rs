//! The sandbox through its public interface, with guests written in the WebAssembly text format.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

mod cache;
mod calls;
mod guest;
mod host;
mod load;
mod wasi;

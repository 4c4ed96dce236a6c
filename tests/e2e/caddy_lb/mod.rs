//! The `caddy-lb` policy with a real Caddy, and real traffic to servers on the simulated Pods' addresses.

mod backend;
mod caddy;
mod draining;
mod faults;
mod lifecycle;
mod members;
pub(crate) mod scene;
mod streams;
mod tap;
mod webhook;

pub(crate) use caddy::Port;
pub(crate) use scene::Scene;

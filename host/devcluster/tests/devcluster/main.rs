//! The local control plane, tested with the real servers.
#![cfg(test)]

mod api_server;
mod lifetime;
mod nodes;
mod support;
mod workloads;

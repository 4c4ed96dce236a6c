//! The `tenon` binary and real modules against a real API server. Run `cargo xtask test`, which builds both.

mod author;
mod bad_input;
mod bitflow;
mod caddy_lb;
mod diff;
mod egress;
mod explain;
mod finalizers;
mod install;
mod isolation;
mod manage;
mod nifi;
mod observe;
mod operator;
mod outages;
mod registry;
mod rollouts;
mod serving;
mod support;
mod swaps;
mod webapp;
mod widgets;
mod workflow;
mod writes;

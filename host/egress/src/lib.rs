//! Outbound HTTP for policies: the rules that a call must fit, and the credentials that the host attaches.
//!
//! URLs are often built from objects that less trusted people write, so a call is checked three times: its
//! text must be plain, it must fit a [`Rule`], and the address that it resolves to must not be the host's own.

mod address;
mod clients;
mod exchange;
mod gateway;
mod login;
mod offline;
mod resolver;
mod rules;
mod secrets;

pub use gateway::Gateway;
pub use rules::{Grants, Override, Rule, RuleError, Rules};

//! Results as text for people. Whatever a module or an object holds is escaped.

pub(crate) mod advice;
mod cases;
pub(crate) mod diff;
mod history;
mod preview;
mod replay;
pub(crate) mod rollout;
pub(crate) mod status;
mod summary;
mod text;
mod values;

pub(crate) use text::PlanView;

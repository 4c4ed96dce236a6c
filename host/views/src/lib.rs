//! Results in words, for the commands and the console. Whatever a module or an object holds is escaped.

mod cases;
pub mod diff;
pub mod escape;
mod history;
mod preview;
mod replay;
pub mod rollout;
pub mod status;
mod summary;
mod text;
mod values;

pub use history::span;
pub use text::{Line, PlanView, Tone};

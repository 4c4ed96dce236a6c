//! The demo's output.

use std::{fmt::Display, time::Instant};

/// Prints a chapter's lines, each with the time since the chapter began.
pub(crate) struct Narrator(Instant);

impl Narrator {
    pub(crate) fn chapter(title: &str) -> Self {
        println!("\n{title}\n{}", "─".repeat(title.chars().count()));
        Self(Instant::now())
    }

    pub(crate) fn say(&self, line: impl Display) {
        println!("{:5.1}s  {line}", self.0.elapsed().as_secs_f32());
    }
}

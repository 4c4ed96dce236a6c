//! `cargo xtask lint`.

use anyhow::Result;

use crate::cargo;

/// Checks every member. Guests are checked natively: only their export macro is specific to Wasm.
pub(crate) fn run() -> Result<()> {
    cargo::run(&mut cargo::command(&["fmt", "--all", "--check"]))?;
    cargo::run(&mut cargo::command(&["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))
}

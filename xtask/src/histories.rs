//! `cargo xtask histories`.

use anyhow::Result;

use crate::{
    build::{self, Profile},
    cargo, guests, program,
    workspace::Workspace,
};

/// The long run is an ignored end-to-end test, beside the one that plays a few seeds.
const TEST: &str = "histories::hundreds_of_random_histories_end_as_the_model_says";

/// Builds the host and the histories' policy, and plays these seeds, or the test's own choice.
pub(crate) fn run(workspace: &Workspace, seeds: Option<&str>) -> Result<()> {
    program::require_control_plane(&[])?;
    guests::run(workspace, &["player"])?;
    build::host(workspace, Profile::Dev)?;
    let mut command = cargo::command(&["test", "--workspace", "--test", "e2e", "--"]);
    command.args(["--ignored", "--nocapture", "--exact", TEST]);
    cargo::run(command.envs(seeds.map(|seeds| ("TENON_SEEDS", seeds))))
}

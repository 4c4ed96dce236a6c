//! `cargo xtask histories` and `cargo xtask diffs`.

use anyhow::Result;

use crate::{
    build::{self, Profile},
    cargo, guests, program,
    workspace::Workspace,
};

/// Each long run is an ignored end-to-end test, beside one that plays a few seeds.
pub(crate) const HISTORIES: &str = "histories::hundreds_of_random_histories_end_as_the_model_says";
pub(crate) const DIFFS: &str = "diff::accuracy::hundreds_of_random_upgrades_do_what_their_diffs_say";

/// Builds the host and the `player` policy, and has a test play these seeds, or the test's own choice.
pub(crate) fn run(workspace: &Workspace, test: &str, seeds: Option<&str>) -> Result<()> {
    program::require_control_plane(&[])?;
    guests::run(workspace, &["player"])?;
    build::host(workspace, Profile::Dev)?;
    let mut command = cargo::command(&["test", "--workspace", "--test", "e2e", "--"]);
    command.args(["--ignored", "--nocapture", "--exact", test]);
    cargo::run(command.envs(seeds.map(|seeds| ("TENON_SEEDS", seeds))))
}

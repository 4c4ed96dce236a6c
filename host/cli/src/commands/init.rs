//! `tenon init`: a project from a controller that exists.

use std::path::PathBuf;

use anyhow::Result;
use tenon_project::Project;

use crate::output;

pub(crate) const EXAMPLES: &str = "Examples:
  tenon init
  tenon init my-operator --name databases";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The root of a Go module that uses controller-runtime, or a folder with a Metacontroller manifest and its hooks
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The policy's name [default: the directory's, or the controller's]
    #[arg(long)]
    name: Option<String>,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let project = Project::adopt(&args.dir, args.name.as_deref()).await?;
    let (added, first) =
        if project.has_hooks() { ("", "tenon.yaml") } else { (" and tenon/", "tenon/main.go") };
    output::say(format!("added tenon.yaml{added} to {}", project.dir().display()));
    output::hint(format!("look over {first}; `tenon build` then makes dist/{}.wasm", project.name()));
    Ok(())
}

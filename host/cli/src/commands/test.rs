//! `tenon test`: declarative cases, for a module in any language.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tenon_client::module::{self, Source};
use tenon_offline::{Suite, Verdict};
use tenon_project::Project;
use tenon_views::PlanView;

use crate::{
    flags::RegistryFlags,
    input,
    output::{self, Differs},
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon test
  tenon test tests/create.yaml --update
  tenon test widget.wasm tests/

Exit status: 0, 1 for a failed case, 2 for an error.";

#[derive(clap::Args)]
#[command(override_usage = "tenon test [OPTIONS] [MODULE] [CASES]...")]
pub(crate) struct Args {
    /// A .wasm file or an oci:// reference [default: the project's, built afresh], and then files or folders of
    /// cases [default: tests]
    #[arg(value_name = "MODULE, CASES")]
    paths: Vec<PathBuf>,
    /// A YAML or JSON file of settings, for the cases that have none
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Rewrite the plans and settled states that do not hold
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    registries: RegistryFlags,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let here = Path::new(".");
    let settings = args.settings.as_deref().map(input::named_settings).transpose()?;
    let (mut suites, module) = match args.paths.split_first() {
        Some((module, cases)) if is_module(module) => {
            let source: Source = module.to_str().map_or(Ok(Source::File(module.clone())), str::parse)?;
            let suites = read(cases, Project::find(here).ok().as_ref())?;
            (suites, args.registries.load(&source).await?)
        }
        _ => {
            ensure!(!args.paths.iter().any(|path| is_module(path)), "MODULE comes before the cases");
            let project = Project::find(here).context("no MODULE is given")?;
            (read(&args.paths, Some(&project))?, project.build(&input::sandbox()?).await?.module)
        }
    };

    let (mut view, mut verdicts) = (PlanView::default(), Vec::new());
    for suite in &mut suites {
        settings.iter().for_each(|it| suite.default_settings(&it.origin, &it.values));
        for outcome in suite.run(&module, args.update)? {
            view.case(suite.name(), &outcome);
            verdicts.push(outcome.verdict);
        }
        output::print(&view.take_for_stdout())?;
    }
    view.verdicts(&verdicts);
    output::print(&view.take_for_stdout())?;
    ensure!(!verdicts.contains(&Verdict::Failed), Differs);
    Ok(())
}

fn is_module(path: &Path) -> bool {
    path.to_string_lossy().starts_with("oci://")
        || path.extension().is_some_and(|extension| extension == "wasm")
        || (path.is_file() && module::read(path, 4).is_ok_and(|start| start.starts_with(b"\0asm")))
}

fn read(paths: &[PathBuf], project: Option<&Project>) -> Result<Vec<Suite>> {
    let elsewhere =
        project.map(Project::dir).filter(|dir| std::env::current_dir().is_ok_and(|here| here != *dir));
    let default = [elsewhere.unwrap_or(Path::new("")).join("tests")];
    let mut suites = Vec::new();
    for path in if paths.is_empty() { &default } else { paths } {
        let found = Suite::read(path)?;
        ensure!(!found.iter().all(Suite::is_empty), "{} holds no case", path.display());
        suites.extend(found);
    }
    Ok(suites)
}

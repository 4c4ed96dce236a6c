//! Repository tasks, run as `cargo xtask TASK`.

mod bench;
mod build;
mod cargo;
mod check;
mod demo;
mod docs;
mod faults;
mod fuzz;
mod generate;
mod go;
mod guests;
mod histories;
mod kubernetes;
mod lint;
mod nifi;
mod package;
mod peers;
mod program;
mod publish;
mod release_check;
mod scripts;
mod soak;
mod stages;
mod suite;
mod test;
mod workspace;

use std::{env, process::ExitCode};

use anyhow::{Result, anyhow, bail};

use crate::workspace::Workspace;

const USAGE: &str = "\
usage: cargo xtask TASK

  build [--release]  build dist/tenon and dist/policies/*.wasm
  guests [NAME...]   build only policies and test fixtures: all, or the named packages
  check [FILTER...]  check a change quickly: rustfmt, Clippy, unit tests, and a sample of end-to-end tests or the named ones
  test [-- ARGS]     install tools, build, and run every test and the demo, or only `cargo test ARGS`
  release-check      run the slow checks: `cargo install`, the unchanged templates, and the benchmarks' peers
  kubernetes [FILTER...]
                     build, and run the cluster tests, or some, on the oldest and the newest Kubernetes
  demo [--keep]      build, and run the demo on a local control plane; --keep leaves it up, with a console
  bench [--debug] [-- ARGS]
                     build an optimised host and its peers, and measure them; `-- --help` lists the options
  soak [--debug] [-- ARGS]
                     build an optimised host, and check that swaps and churn make nothing grow
  fuzz [TARGET...] [--seconds N]
                     fuzz the parsers with libFuzzer; `-- --help` lists the targets
  faults [CASE...]   build, and run the fault matrix: all of it, or cases such as webapp/kill or '*/stall'
  nifi [CASE...] [--release VERSION]
                     build, install real NiFi, and scale its clusters down; `-- --help` lists the cases
  histories [--seeds A..B]
                     build, and hold random histories of children to a model: seeds 0..300, a range, or one
  diffs [--seeds A..B]
                     build, and compare the diffs of random upgrades with what those then do
  generate           build, and rewrite the generated files under deploy and docs/reference
  docs               check the links of every page, and build the manual into target/docs/book
  package [--debug]  build, and pack the release archive and the image into dist/package
  lint               check formatting, and lint Rust, Python and JavaScript";

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let args = env::args_os()
        .skip(1)
        .map(|arg| arg.into_string().map_err(|arg| anyhow!("the argument {arg:?} is not UTF-8")))
        .collect::<Result<Vec<_>>>()?;
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    match args.as_slice() {
        [] | ["help" | "-h" | "--help"] | [_, "-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        ["build"] => build::run(&Workspace::load()?, build::Profile::Dev),
        ["build", "--release"] => build::run(&Workspace::load()?, build::Profile::Release),
        ["guests", names @ ..] => guests::run(&Workspace::load()?, names),
        ["check", filters @ ..] => check::run(&Workspace::load()?, filters),
        ["release-check"] => release_check::run(&Workspace::load()?),
        ["test", "--", args @ ..] | ["test", args @ ..] => test::run(&Workspace::load()?, args),
        ["kubernetes", filters @ ..] => kubernetes::run(&Workspace::load()?, filters),
        ["demo", "--", args @ ..] | ["demo", args @ ..] => demo::run(&Workspace::load()?, args),
        ["bench", args @ ..] => bench::run(&Workspace::load()?, args),
        ["soak", args @ ..] => soak::run(&Workspace::load()?, args),
        ["fuzz", "--", args @ ..] | ["fuzz", args @ ..] => fuzz::run(&Workspace::load()?, args),
        ["faults", cases @ ..] => faults::run(&Workspace::load()?, cases),
        ["nifi", "--", args @ ..] | ["nifi", args @ ..] => nifi::run(&Workspace::load()?, args),
        ["histories"] => histories::run(&Workspace::load()?, histories::HISTORIES, None),
        ["histories", "--seeds", seeds] => {
            histories::run(&Workspace::load()?, histories::HISTORIES, Some(seeds))
        }
        ["diffs"] => histories::run(&Workspace::load()?, histories::DIFFS, None),
        ["diffs", "--seeds", seeds] => histories::run(&Workspace::load()?, histories::DIFFS, Some(seeds)),
        ["generate"] => generate::run(&Workspace::load()?),
        ["docs"] => docs::run(&Workspace::load()?),
        ["package"] => package::run(&Workspace::load()?, build::Profile::Release),
        ["package", "--debug"] => package::run(&Workspace::load()?, build::Profile::Dev),
        ["lint"] => lint::run(&Workspace::load()?),
        _ => bail!("`{}` is not a task\n\n{USAGE}", args.join(" ")),
    }
}

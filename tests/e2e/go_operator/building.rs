//! What `tenon init` and `tenon build` say of a project in Go. None of these gets as far as a module.

use std::fs;

use anyhow::Result;
use tenon_tests::GoOperator;

use crate::languages::{Project, ended};

/// What a command says as it fails in a project.
fn refusal(project: &Project, args: &[&str]) -> Result<String> {
    ended(GoOperator::get()?.tenon(args)?.current_dir(project.path("")), 2)
}

fn edit(project: &Project, file: &str, old: &str, new: &str) -> Result<()> {
    Ok(fs::write(project.path(file), fs::read_to_string(project.path(file))?.replacen(old, new, 1))?)
}

#[test]
fn the_build_warns_of_files_and_sockets_with_their_places() -> Result<()> {
    let said = &GoOperator::get()?.said;
    let warnings: Vec<_> = said.lines().filter(|line| line.contains("warning: a module has no")).collect();
    assert_eq!(warnings.len(), 2, "{said}");
    assert!(warnings.iter().all(|line| line.starts_with("internal/stunt/stunt.go:")), "{said}");
    Ok(())
}

#[test]
fn state_between_passes_and_a_wrong_marker_stop_the_build_with_their_places() -> Result<()> {
    let (project, file) = (Project::new("go")?, "internal/controller/widget.go");
    edit(&project, file, "\tclient.Client\n", "\tclient.Client\n\tseen int\n")?;
    edit(&project, file, "\tvar widget", "\tr.seen++\n\tvar widget")?;
    edit(&project, "tenon/main.go", "+tenon:version=0.1.0", "+tenon:without=everything")?;
    let said = refusal(&project, &["build"])?;
    let state = format!("{file}:{}:2: Reconcile changes r.seen", project.line_of(file, "r.seen++")?);
    assert!(said.contains(&state) && said.contains("tenon/main.go:3:1: +tenon:without"), "{said}");
    Ok(())
}

#[test]
fn init_refuses_a_project_twice_and_a_directory_without_an_operator() -> Result<()> {
    let project = Project::new("go")?;
    assert!(refusal(&project, &["init"])?.contains("has a tenon.yaml already"));
    fs::remove_file(project.path("tenon.yaml"))?;
    ["tenon", "cmd"].iter().try_for_each(|dir| fs::remove_dir_all(project.path(dir)))?;
    assert!(refusal(&project, &["init", "--name=a"])?.contains("no main package here calls NewManager"));
    assert!(!project.path("tenon.yaml").exists());
    fs::remove_file(project.path("go.mod"))?;
    assert!(refusal(&project, &["init", "--name=a"])?.contains("has no go.mod"));
    Ok(())
}

#[test]
fn a_missing_go_is_named_with_what_to_install() -> Result<()> {
    let project = Project::new("go")?;
    let said = ended(project.tenon(&["build"])?.env("PATH", project.path("")), 2)?;
    assert!(said.contains("go is not on PATH: install Go"), "{said}");
    Ok(())
}

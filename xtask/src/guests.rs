//! `cargo xtask guests`.

use anyhow::{Context, Result};
use tenon_tools::WASM_TARGET;

use crate::{
    cargo::{self, Artifacts},
    publish::publish,
    workspace::{Guest, Workspace},
};

/// Builds the named guests, or all of them if none is named.
pub(crate) fn run(workspace: &Workspace, names: &[&str]) -> Result<()> {
    if names.is_empty() {
        return build(&workspace.guests.iter().collect::<Vec<_>>());
    }
    let named = names.iter().map(|name| {
        workspace.guests.iter().find(|guest| guest.name == *name).with_context(|| {
            let known: Vec<_> = workspace.guests.iter().map(|guest| guest.name.as_str()).collect();
            format!("no guest is called {name}; the guests are: {}", known.join(", "))
        })
    });
    build(&named.collect::<Result<Vec<_>>>()?)
}

/// Compiles guests in one Cargo call, and puts each module where its role says.
pub(crate) fn build(guests: &[&Guest]) -> Result<()> {
    if guests.is_empty() {
        return Ok(());
    }
    let mut command = cargo::command(&["build", "--lib", "--profile", "guest", "--target", WASM_TARGET]);
    command.env("RUSTC", tenon_tools::wasm_rustc()?);
    for guest in guests {
        command.args(["--package", &guest.name]);
    }
    let artifacts = Artifacts::build(&mut command)?;
    for guest in guests {
        let module = artifacts.module(&guest.id).with_context(|| {
            format!("package {} made no module: it needs crate-type = [\"cdylib\"] under [lib]", guest.name)
        })?;
        publish(&module, &guest.destination)?;
    }
    Ok(())
}

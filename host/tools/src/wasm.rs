use std::{
    env, io,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Error, Tool, WASM_TARGET, finder::Finder, progress::say};

const RUSTC: Tool = Tool::new("rustc", &["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"]);

/// A compiler that has [`WASM_TARGET`], to be given to Cargo as `RUSTC`.
///
/// It is the user's own if that has the target or rustup can add it, and otherwise one from conda-forge.
/// Once that one is installed, rustup is not asked again.
pub fn wasm_rustc() -> Result<PathBuf, Error> {
    let own = PathBuf::from(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    choose(&Finder::from_env(), own)
}

pub(crate) fn choose(finder: &Finder, own: PathBuf) -> Result<PathBuf, Error> {
    if has_target(&own) {
        return Ok(own);
    }
    if let Some(installed) = finder.cached(RUSTC) {
        return Ok(installed);
    }
    if let Some(rustup) = finder.on_path("rustup") {
        say(&format!("adding the {WASM_TARGET} target with rustup"));
        let added = Command::new(rustup).args(["target", "add", WASM_TARGET]).stdout(io::stderr()).status();
        if added.is_ok_and(|status| status.success()) && has_target(&own) {
            return Ok(own);
        }
        say("rustup could not add the target, so a toolchain from conda-forge is needed");
    }
    finder.install(RUSTC).map_err(|error| match error {
        Error::NoInstaller(_) => Error::NoWasmTarget,
        other => other,
    })
}

fn has_target(rustc: &Path) -> bool {
    Command::new(rustc)
        .args(["--print", "target-libdir", "--target", WASM_TARGET])
        .output()
        .is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim_end()).is_dir())
}

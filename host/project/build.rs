//! Lists the repository's files that `tenon` carries. `src/embedded.rs` includes the list.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

/// Files and directories, from the root of the repository.
const EMBEDDED: &[&str] = &[
    "Cargo.lock",
    "Cargo.toml",
    "LICENSE",
    "guests/metacontroller/companion",
    "guests/sdk/Cargo.toml",
    "guests/sdk/src",
    "guests/sdk-go",
    "guests/sdk-js",
    "guests/sdk-python",
    "host/conventions/Cargo.toml",
    "host/conventions/src",
    "host/documents/Cargo.toml",
    "host/documents/src",
    "host/model/Cargo.toml",
    "host/model/src",
    "host/sim/Cargo.toml",
    "host/sim/src",
    "templates",
    "wit",
];

/// What tools leave beside the sources.
const LITTER: &[&str] =
    &[".DS_Store", ".mypy_cache", ".ruff_cache", ".venv", "__pycache__", "dist", "node_modules", "target"];

fn main() -> io::Result<()> {
    let mut table = String::from("&[\n");
    for path in EMBEDDED {
        println!("cargo::rerun-if-changed=../../{path}");
        list(path, &mut table)?;
    }
    let out = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?;
    fs::write(PathBuf::from(out).join("embedded.rs"), table + "]\n")
}

fn list(path: &str, table: &mut String) -> io::Result<()> {
    let source = Path::new("../..").join(path);
    if !source.is_dir() {
        let from_crate = format!("/../../{path}");
        *table +=
            &format!("({path:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {from_crate:?}))),\n");
        return Ok(());
    }
    let names = fs::read_dir(source)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| !LITTER.contains(&name.as_str()));
    names.sort();
    names.iter().try_for_each(|name| list(&format!("{path}/{name}"), table))
}

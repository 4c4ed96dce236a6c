//! Making a component of a core module that imports WASI preview 1.

use anyhow::{Context, Result};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

use crate::embedded;

pub(super) const PREVIEW_1: &str = "wasi_snapshot_preview1";

/// The adapter, as a core module.
pub(super) fn module() -> Result<Vec<u8>> {
    Ok(wat::parse_str(include_str!("adapter.wat"))?)
}

pub(super) fn componentize(mut core: Vec<u8>) -> Result<Vec<u8>> {
    let (mut resolve, mut adapter) = (Resolve::new(), module()?);
    let interface =
        embedded::files("wit/policy.wit", "policy.wit").pop().context("the interface is missing")?;
    let policy = resolve.push_str(&interface.path, &String::from_utf8_lossy(&interface.bytes))?;
    let imports = resolve.push_str("adapter.wit", include_str!("adapter.wit"))?;
    for (module, package, world) in
        [(&mut core, policy, "serving-policy"), (&mut adapter, imports, "adapter")]
    {
        let world = resolve.select_world(&[package], Some(world))?;
        embed_component_metadata(module, &resolve, world, StringEncoding::UTF8)?;
    }
    let encoded = ComponentEncoder::default().module(&core)?.adapter(PREVIEW_1, &adapter)?.encode();
    encoded.context("the module is no component: it may import nothing but WASI and Tenon's interfaces")
}

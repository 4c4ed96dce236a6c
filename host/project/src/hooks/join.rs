//! Making one component of a policy and its companion.

use anyhow::{Context, Result};
use wasm_compose::graph::{Component, CompositionGraph, EncodeOptions};
use wasmparser::{Validator, WasmFeatures};
use wit_component::ComponentEncoder;

const INTERFACE: &str = "tenon:policy/companion@0.1.0";

/// The result has the policy's exports, and the other imports of both. `policy` is a core module with embedded WIT.
pub(super) fn join(policy: &[u8], companion: &[u8]) -> Result<Vec<u8>> {
    let policy = ComponentEncoder::default().module(policy)?.encode()?;
    let mut validator = Validator::new_with_features(WasmFeatures::all());
    let policy = Component::from_bytes(&mut validator, "policy", policy)?;
    let companion = Component::from_bytes(&mut validator, "companion", companion)?;
    let (import, _) = policy.import_by_name(INTERFACE).context("the policy takes no companion")?;
    let (export, ..) =
        companion.export_by_name(INTERFACE).context("the hooks were not built as a companion")?;

    let mut graph = CompositionGraph::new();
    let (policy, companion) = (graph.add_component(policy)?, graph.add_component(companion)?);
    let (policy, companion) = (graph.instantiate(policy)?, graph.instantiate(companion)?);
    graph.connect(companion, Some(export), policy, import)?;
    // Loading it validates it.
    graph.encode(EncodeOptions { define_components: true, export: Some(policy), validate: false })
}

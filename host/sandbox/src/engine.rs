//! How Wasmtime is configured.

use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails};

/// The size of the largest module that is loaded.
pub const MAX_MODULE_BYTES: usize = 64 << 20;

/// How many calls run at once, across all modules. Further calls wait their turn.
pub const SLOTS: usize = 128;

/// The most memory that one call can have, in bytes, whatever its limits say.
pub const MAX_MEMORY: usize = 2 << 30;

// What one slot holds. An interpreter linked from shared libraries, as a Python guest is, has dozens of
// core instances and a long function table.
pub(crate) const MEMORIES: u32 = 2;
pub(crate) const TABLES: u32 = 8;
pub(crate) const CORE_INSTANCES: u32 = 256;
pub(crate) const TABLE_ELEMENTS: usize = 100_000;

/// Dirty pages up to this size are reset in place, which is cheaper than faulting them in again.
const KEEP_RESIDENT: usize = 2 << 20;

/// How memories are laid out. Native code is compiled for one layout and runs in no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Each memory has 4 GiB of address space in a pool, so its code needs no bounds checks.
    Pooled,
    /// Each memory is mapped when needed, for a process that is short of address space.
    OnDemand,
}

impl Layout {
    fn config(self) -> Config {
        let mut config = Config::new();
        config.epoch_interruption(true).memory_init_cow(true);
        // A snapshot of a heap has gaps, and without an image each call would copy all of it.
        config.memory_guaranteed_dense_image_size(MAX_MODULE_BYTES as u64);
        config.wasm_backtrace_details(WasmBacktraceDetails::Disable);
        // These tables serve native debuggers, and are a third of a compiled module. Backtraces keep their names.
        config.native_unwind_info(false).generate_address_map(false).debug_symbols(false);
        if self == Self::OnDemand {
            config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(16 << 20);
        }
        config
    }

    /// An engine that only compiles, and so reserves nothing.
    pub(crate) fn compiler(self) -> wasmtime::Result<Engine> {
        Engine::new(&self.config())
    }
}

/// An engine that runs guests, pooled if possible.
pub(crate) fn start() -> wasmtime::Result<(Engine, Layout)> {
    match Engine::new(Layout::Pooled.config().allocation_strategy(pool())) {
        Ok(engine) => Ok((engine, Layout::Pooled)),
        Err(error) => {
            tracing::warn!("cannot reserve the instance pool, so passes will be slower: {error:#}");
            Ok((Engine::new(&Layout::OnDemand.config())?, Layout::OnDemand))
        }
    }
}

/// Every total is a whole number of slots, so a call that holds a slot always finds room.
fn pool() -> PoolingAllocationConfig {
    let slots = SLOTS as u32;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_stacks(slots)
        .total_core_instances(slots * CORE_INSTANCES)
        .max_core_instances_per_component(CORE_INSTANCES)
        .max_core_instance_size(4 << 20)
        .max_component_instance_size(16 << 20)
        .total_memories(slots * MEMORIES)
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .max_memory_size(MAX_MEMORY)
        .total_tables(slots * TABLES)
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .table_elements(TABLE_ELEMENTS)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    // Without the scan every kept byte is cleared after each call, dirty or not.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.linear_memory_keep_resident(KEEP_RESIDENT);
    }
    pool
}

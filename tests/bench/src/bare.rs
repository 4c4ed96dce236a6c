//! Wasmtime alone: a pooled instance of `widget` and one call, with no limits and imports that do nothing.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig, Store,
    component::{
        Component, ComponentExportIndex, ComponentType, InstancePre, Linker, Lower, Resource, ResourceType,
    },
};

#[derive(ComponentType, Lower)]
#[component(record)]
struct Key {
    namespace: Option<String>,
    name: String,
}

struct Step;

pub(crate) struct Bare {
    linked: InstancePre<()>,
    reconcile: ComponentExportIndex,
}

impl Bare {
    /// Compiles a core module, whose every call will be about this object.
    pub(crate) fn new(module: &[u8], object: String) -> Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        pool.table_keep_resident(64 << 10).pagemap_scan(Enabled::Auto);
        if PoolingAllocationConfig::is_pagemap_scan_available() {
            pool.linear_memory_keep_resident(2 << 20);
        }
        let engine = Engine::new(Config::new().allocation_strategy(pool))?;
        let component =
            Component::new(&engine, wit_component::ComponentEncoder::default().module(module)?.encode()?)?;

        let mut linker = Linker::new(&engine);
        let mut context = linker.instance("tenon:policy/context@0.1.0")?;
        context.func_wrap("object", move |_, ()| Ok((Some(object.clone()),)))?;
        let mut plan = linker.instance("tenon:policy/plan@0.1.0")?;
        plan.resource("step", ResourceType::host::<Step>(), |_, _| Ok(()))?;
        plan.func_wrap("apply", |_, _: (String, String)| Ok((Resource::<Step>::new_own(0),)))?;
        plan.func_wrap("set-status", |_, _: (String,)| Ok((Resource::<Step>::new_own(1),)))?;
        plan.func_wrap("[method]step.after", |_, _: (Resource<Step>, Resource<Step>)| Ok(()))?;
        plan.func_wrap("[method]step.error-at", |_, _: (Resource<Step>, String)| Ok(()))?;
        linker.define_unknown_imports_as_traps(&component)?;

        let interface = component.get_export_index(None, "tenon:policy/reconciler@0.1.0");
        let reconcile = component.get_export_index(interface.as_ref(), "reconcile");
        let reconcile = reconcile.ok_or_else(|| anyhow!("the module exports no reconciler"))?;
        Ok(Self { linked: linker.instantiate_pre(&component)?, reconcile })
    }

    /// The mean time of this many calls.
    pub(crate) fn time(&self, calls: usize) -> Result<Duration> {
        let (started, key) = (Instant::now(), Key { namespace: Some("bench".into()), name: "w0".into() });
        for _ in 0..calls {
            let mut store = Store::new(self.linked.engine(), ());
            let instance = self.linked.instantiate(&mut store)?;
            let reconcile =
                instance.get_typed_func::<_, (Result<(), String>,)>(&mut store, self.reconcile)?;
            reconcile
                .call(&mut store, ("widget", &key))?
                .0
                .map_err(|error| anyhow!("widget failed: {error}"))?;
        }
        Ok(started.elapsed().div_f64(calls as f64))
    }
}

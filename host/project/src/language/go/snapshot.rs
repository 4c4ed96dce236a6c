//! Running a Go module's initialisation and main function once, and keeping its memory, so that no pass repeats them.

use std::io::{self, Write};

use anyhow::{Context, Result, anyhow, bail};
use wasm_encoder::{ConstExpr, DataSection, RawSection};
use wasmparser::{Data, DataKind, Operator, Parser, Payload};
use wasmtime::{
    Caller, Config, Engine, Instance, Linker, Module, OptLevel, RegallocAlgorithm, Store, Val, WasmBacktrace,
};
use wasmtime_wizer::{InstanceState, SnapshotVal, ValType, Wizer};

use super::adapter::{self, PREVIEW_1};

/// The clock and the runtime's seed are fixed, so that the same source gives the same module. A pass replaces both.
const NOW: i64 = 1_000_000_000;

const NO_SECRETS: &str = "crypto/rand is used before any reconcile, so what it gives would be part of the module and no \
    secret: draw it in Reconcile, and keep it in a Secret";

#[derive(Default)]
struct State {
    module: Option<Instance>,
    adapter: Option<Instance>,
    random: i64,
    /// Go's runtime asks for random bytes once, as it starts. Every later request is the program's own.
    is_seeded: bool,
}

struct Initialized(Store<State>, Instance);

pub(super) fn take(core: &[u8]) -> Result<Vec<u8>> {
    let (wizer, core) = (Wizer::new(), with_one_data_segment(core)?);
    let (context, instrumented) = wizer.instrument(&core)?;
    let mut initialized = initialize(&instrumented)?;
    Ok(futures::executor::block_on(wizer.snapshot(&context, &mut initialized))?)
}

fn initialize(core: &[u8]) -> Result<Initialized> {
    let mut config = Config::new();
    // The code runs for a moment, so compiling it is nearly all of the time.
    config.cranelift_opt_level(OptLevel::None).cranelift_regalloc_algorithm(RegallocAlgorithm::SinglePass);
    config.native_unwind_info(false).generate_address_map(false);
    let engine = Engine::new(&config)?;
    let (module, mut store) = (Module::new(&engine, core)?, Store::new(&engine, State::default()));
    let mut linker = adapters_imports(&engine)?;
    // The adapter needs the module's memory, so it comes second, and is found when it is called.
    for import in module.imports().filter(|import| import.module() == PREVIEW_1) {
        let (name, of) =
            (import.name().to_owned(), import.ty().func().context("WASI has only functions")?.clone());
        linker.func_new(PREVIEW_1, import.name(), of, move |mut caller, arguments, results| {
            if name == "random_get" && std::mem::replace(&mut caller.data_mut().is_seeded, true) {
                let stack = WasmBacktrace::capture(&caller);
                let callers: Vec<_> = stack.frames().iter().filter_map(|frame| frame.func_name()).collect();
                wasmtime::bail!("{NO_SECRETS}; it was reached through {}", callers.join(" < "));
            }
            let function = caller.data().adapter.and_then(|adapter| adapter.get_func(&mut caller, &name));
            function
                .ok_or_else(|| wasmtime::format_err!("{name} is not available"))?
                .call(caller, arguments, results)
        })?;
    }
    linker.define_unknown_imports_as_traps(&module)?;
    let instance = linker.instantiate(&mut store, &module)?;
    let memory = instance.get_memory(&mut store, "memory").context("the module has no memory")?;
    linker.define(&store, "env", "memory", memory)?;
    let adapter = linker.instantiate(&mut store, &Module::new(&engine, adapter::module()?)?)?;
    *store.data_mut() = State { module: Some(instance), adapter: Some(adapter), ..State::default() };
    for (of, name) in [(adapter, "rewind"), (instance, "_initialize"), (instance, "wizer-initialize")] {
        let called = of.get_typed_func::<(), ()>(&mut store, name)?.call(&mut store, ());
        called.map_err(|error| {
            anyhow!("setting the controllers up failed; its output is above ({})", error.root_cause())
        })?;
    }
    Ok(Initialized(store, instance))
}

fn adapters_imports(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    // Go imports some functions twice.
    linker.allow_shadowing(true);
    linker.func_wrap("tenon:policy/context@0.1.0", "now", || NOW)?;
    linker.func_wrap("wasi:cli/stderr@0.2.0", "get-stderr", || 0)?;
    linker.func_wrap("wasi:random/random@0.2.0", "get-random-u64", |mut caller: Caller<'_, State>| {
        caller.data_mut().random += 1;
        caller.data().random
    })?;
    let write = |mut caller: Caller<'_, State>, _: u32, start: u32, length: u32, _: u32| {
        let memory = caller.data().module.and_then(|module| module.get_memory(&mut caller, "memory"));
        let bytes = memory.and_then(|it| it.data(&caller).get(start as usize..)?.get(..length as usize));
        let _nobody_listens = io::stderr().write_all(bytes.unwrap_or_default());
    };
    linker.func_wrap("wasi:io/streams@0.2.0", "[method]output-stream.blocking-write-and-flush", write)?;
    Ok(linker)
}

impl InstanceState for Initialized {
    async fn global_get(&mut self, name: &str, _: ValType) -> SnapshotVal {
        // Go's globals are its registers, which are all integers.
        match self.1.get_global(&mut self.0, name).map(|global| global.get(&mut self.0)) {
            Some(Val::I64(value)) => SnapshotVal::I64(value),
            value => SnapshotVal::I32(value.and_then(|it| it.i32()).unwrap_or_default()),
        }
    }

    async fn memory_contents(&mut self, name: &str, contents: impl FnOnce(&[u8]) + Send) {
        contents(self.1.get_memory(&mut self.0, name).map_or(&[], |memory| memory.data(&self.0)));
    }
}

/// Go makes as many data segments as a module may have, and Wizer adds its own to them.
fn with_one_data_segment(module: &[u8]) -> Result<Vec<u8>> {
    let mut merged = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::DataSection(segments) => {
                let mut memory = Vec::new();
                for segment in segments {
                    let Data { kind, data, .. } = segment?;
                    let DataKind::Active { offset_expr, .. } = kind else {
                        bail!("a data segment has no place")
                    };
                    let Operator::I32Const { value } = offset_expr.get_operators_reader().read()? else {
                        bail!("a data segment has no fixed place")
                    };
                    let place = usize::try_from(value).map(|start| start..start + data.len())?;
                    memory.resize(memory.len().max(place.end), 0);
                    memory[place].copy_from_slice(data);
                }
                merged.section(DataSection::new().active(0, &ConstExpr::i32_const(0), memory));
            }
            other => {
                if let Some((id, range)) = other.as_section() {
                    merged.section(&RawSection { id, data: &module[range] });
                }
            }
        }
    }
    Ok(merged.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set_up(main: &str) -> Result<()> {
        let text = format!(
            r#"(module (import "{PREVIEW_1}" "random_get" (func $random (param i32 i32) (result i32)))
                (memory (export "memory") 1)
                (func $draw (drop (call $random (i32.const 0) (i32.const 32))))
                (func (export "_initialize") (call $draw))
                (func $main.newKey (export "wizer-initialize") {main}))"#
        );
        initialize(&wat::parse_str(text)?).map(drop)
    }

    #[test]
    fn only_the_runtime_may_draw_random_bytes_during_the_build() {
        set_up("").unwrap();
        let said = set_up("(call $draw)").unwrap_err().to_string();
        assert!(said.contains(NO_SECRETS) && said.contains("draw < main.newKey"), "{said}");
    }
}

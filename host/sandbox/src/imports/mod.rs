//! What a guest can call: the policy interface, forwarded to its pass, and WASI.

mod cache;
mod context;
mod helpers;
mod http;
mod metrics;
mod plan;
mod telemetry;
mod updates;

use tenon_model::{Overrun, pass::Pass};
use wasmtime::{
    Engine, Result,
    component::{HasSelf, Linker, Resource, ResourceTable},
};
use wasmtime_wasi::{WasiCtxView, WasiView};

use crate::{memory::Budget, wasi::Wasi};

pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "everything",
        imports: {
            "tenon:policy/logs.read": async | trappable,
            "tenon:policy/http.[method]request.send": async | trappable,
            default: trappable,
        },
        exports: { default: async },
        with: {
            "tenon:policy/cache.query": tenon_model::pass::QueryDraft,
            "tenon:policy/http.request": tenon_model::http::Request,
        },
    });
}

use bindings::tenon::policy as wit;

/// The host's side of one instance.
pub(crate) struct State {
    pass: Pass,
    pub(crate) memory: Budget,
    /// Queries, requests and WASI's resources. A step, Event or span is only its number in the pass.
    table: ResourceTable,
    /// Built on first use, which for a Rust guest is never.
    wasi: Option<Box<Wasi>>,
}

pub(crate) fn linker(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    bindings::Everything::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    Ok(linker)
}

impl State {
    pub(crate) fn new(pass: Pass) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(pass.limits().handles);
        Self { memory: Budget::new(pass.limits().memory), pass, table, wasi: None }
    }

    /// Gives the pass back, and says whether the last of the guest's output fitted its log.
    pub(crate) fn finish(mut self) -> (Pass, Result<(), Overrun>) {
        let printed = self.drain_output(true);
        (self.pass, printed)
    }

    fn drain_output(&mut self, has_ended: bool) -> Result<(), Overrun> {
        self.wasi.as_ref().map_or(Ok(()), |wasi| wasi.drain(&mut self.pass.telemetry, has_ended))
    }

    /// A query or request that the guest is about to add `bytes` to.
    fn grow<T: 'static>(&mut self, builder: &Resource<T>, bytes: usize) -> Result<&mut T> {
        self.pass.accept(bytes + size_of::<String>())?;
        Ok(self.table.get_mut(builder)?)
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(|| Box::new(Wasi::new(&self.pass)));
        WasiCtxView { ctx: &mut wasi.context, table: &mut self.table }
    }
}

impl wit::types::Host for State {}

/// A module that has a companion does not import this.
impl wit::companion::Host for State {
    fn describe(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    fn post(&mut self, _: String, _: String) -> Result<Option<(u16, String)>> {
        Ok(None)
    }
}

fn handle<T: 'static>(number: usize) -> Result<Resource<T>> {
    Ok(Resource::new_own(number.try_into()?))
}

fn number<T: 'static>(handle: &Resource<T>) -> usize {
    handle.rep() as usize
}

//! Bindings to the host, and the exports that it calls.

pub(crate) use policy::tenon::policy::{
    cache, context, helpers, http, logs, metrics, plan, telemetry, types::Key, updates,
};

use crate::{Policy, http::Incoming};

pub mod policy {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "policy",
        pub_export_macro: true,
        export_macro_name: "export_policy",
        runtime_path: "crate::sys::rt",
    });
}

pub mod server {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package tenon:sdk; world server { export tenon:policy/server@0.1.0; }",
        world: "tenon:sdk/server",
        pub_export_macro: true,
        export_macro_name: "export_module",
        runtime_path: "crate::sys::rt",
        with: { "tenon:policy/http@0.1.0": crate::sys::policy::tenon::policy::http },
    });
}

pub mod configurer {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package tenon:sdk; world configurer { import tenon:policy/companion@0.1.0; export tenon:policy/configurer@0.1.0; }",
        world: "tenon:sdk/configurer",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_module",
        runtime_path: "crate::sys::rt",
    });
}

pub use configurer::tenon::policy::companion;
pub use wit_bindgen::rt;

/// Implemented by `export!`.
pub trait Module {
    const POLICY: fn() -> Policy;
}

/// Without the hook a panic would reach the host as a bare trap.
fn start<M: Module>() -> Policy {
    std::panic::set_hook(Box::new(|panic| {
        crate::telemetry::error(&panic.to_string().replacen(":\n", ": ", 1))
    }));
    M::POLICY()
}

impl<M: Module> policy::exports::tenon::policy::reconciler::Guest for M {
    fn describe() -> String {
        start::<M>().describe()
    }

    fn reconcile(controller: String, Key { namespace, name }: Key) -> Result<(), String> {
        start::<M>().reconcile(&controller, crate::Key { namespace, name })
    }
}

impl<M: Module> configurer::exports::tenon::policy::configurer::Guest for M {
    fn configure(settings: String) -> Result<String, String> {
        start::<M>().configured(|| settings).map(|policy| policy.describe())
    }
}

impl<M: Module> server::exports::tenon::policy::server::Guest for M {
    fn handle(
        method: String,
        path: String,
        headers: http::Headers,
        body: Vec<u8>,
        peer: String,
    ) -> http::Response {
        let response = start::<M>().handle(Incoming::new(method, &path, headers, body, peer));
        http::Response { status: response.status, headers: response.headers, body: response.body }
    }
}

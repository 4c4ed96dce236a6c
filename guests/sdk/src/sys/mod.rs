//! The policy interface: the real one in a module, and a stand-in with the same shape in native tests.

#[cfg(not(target_arch = "wasm32"))]
mod native;
#[cfg(target_arch = "wasm32")]
mod wasm;

#[cfg(not(target_arch = "wasm32"))]
pub use native::*;
#[cfg(target_arch = "wasm32")]
pub use wasm::*;

/// Makes the module out of a function that returns a [`Policy`](crate::Policy).
///
/// Write `export!(policy, server)` if the policy [serves HTTP](crate::Policy::serve) or has [webhooks](crate::Webhook),
/// and add `configurer` if it [depends on its settings](crate::Policy::configure).
#[macro_export]
macro_rules! export {
    ($policy:path $(, $export:ident)*) => {
        const _: fn() -> $crate::Policy = $policy;

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            struct Module;
            impl $crate::sys::Module for Module {
                const POLICY: fn() -> $crate::Policy = $policy;
            }
            $crate::sys::policy::export_policy!(Module with_types_in $crate::sys::policy);
            $($crate::sys::$export::export_module!(Module with_types_in $crate::sys::$export);)*
        };
    };
}

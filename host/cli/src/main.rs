//! The `tenon` command: its arguments and output. The operations are in `tenon-client`, and their wording in `tenon-views`.

mod advice;
mod commands;
mod flags;
mod input;
mod logging;
mod output;
#[cfg(test)]
mod reference;
mod rollout;
mod signals;

/// A pass makes hundreds of small allocations, and they are often freed on another thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Freed blocks of this size go straight back to the system. A module's bytes and the pages of a list are used
/// once, and mimalloc would otherwise keep them until the host is next busy.
const RETURNED_KIB: std::ffi::c_long = 256;

fn main() -> std::process::ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, RETURNED_KIB);
    // The host's crates build their HTTPS clients on the process's provider.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it is what kube's client uses")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    commands::run()
}

//! The `tenon` command: arguments and output only.

mod commands;
mod escape;
mod input;
mod logging;
mod output;
mod plan_view;
#[cfg(test)]
mod reference;
mod signals;

use std::process::ExitCode;

use clap::Parser;

/// A pass makes hundreds of small allocations, and they are often freed on another thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Freed blocks of this size go straight back to the system. A module's bytes and the pages of a list are used
/// once, and mimalloc would otherwise keep them until the host is next busy.
const RETURNED_KIB: std::ffi::c_long = 256;

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, RETURNED_KIB);
    // The host runs this in a child process. It is no command for users, so help and completions leave it out.
    if std::env::args_os().nth(1).is_some_and(|argument| argument == input::COMPILE) {
        return compile();
    }
    // The host's crates build their HTTPS clients on the process's provider.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it is what kube's client uses")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    match commands::Command::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::Differs>() => ExitCode::from(1),
        Err(error) => {
            output::error(&error);
            ExitCode::from(2)
        }
    }
}

fn compile() -> ExitCode {
    let Err(error) = tenon_sandbox::compile_stdio() else { return ExitCode::SUCCESS };
    // The parent shows this as the cause in a message of its own.
    output::say(&error.to_string());
    ExitCode::FAILURE
}

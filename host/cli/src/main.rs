//! The `tenon` command: arguments and output only.

mod commands;
mod input;
mod logging;
mod output;
mod plan_view;
#[cfg(test)]
mod reference;
mod signals;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match commands::Command::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            if let Some(output::Exit(code)) = error.downcast_ref() {
                return ExitCode::from(*code);
            }
            output::error(&error);
            ExitCode::from(2)
        }
    }
}

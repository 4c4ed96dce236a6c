//! Printing data and errors.

use std::{
    fmt,
    io::{ErrorKind, Write},
};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use tenon_views::escape;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Yaml,
    Json,
}

/// As an error, ends a comparison that has printed its answer, with the status 1 and no message.
#[derive(Debug, thiserror::Error)]
#[error("there is a difference")]
pub(crate) struct Differs;

pub(crate) fn value(format: Format, value: &impl Serialize) -> Result<()> {
    print(&match format {
        Format::Yaml => escape::yaml(value)?,
        Format::Json => escape::json(&serde_json::to_string_pretty(value)?) + "\n",
    })
}

/// Kubernetes objects, in a form that `kubectl apply` takes.
pub(crate) fn objects(format: Format, objects: Vec<Value>) -> Result<()> {
    match format {
        Format::Yaml => {
            objects.iter().try_for_each(|object| print("---\n").and_then(|()| value(format, object)))
        }
        Format::Json => value(format, &json!({"apiVersion": "v1", "kind": "List", "items": objects})),
    }
}

/// A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// One line for people, on standard error.
pub(crate) fn say(text: impl fmt::Display) {
    let _nowhere_left_to_complain =
        writeln!(std::io::stderr(), "{}", tenon_model::printable(&text.to_string(), 8192));
}

pub(crate) fn note(text: impl fmt::Display) {
    say(format_args!("note: {text}"));
}

pub(crate) fn hint(text: impl fmt::Display) {
    say(format_args!("hint: {text}"));
}

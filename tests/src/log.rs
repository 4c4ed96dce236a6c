//! A host's JSON log.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::text;

/// What a host has logged so far.
#[derive(Clone, Debug)]
pub struct Log(Vec<Value>);

impl Log {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).context("cannot read the host's log")?;
        Ok(Self(
            bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect(),
        ))
    }

    /// Every line, in order.
    pub fn all(&self) -> &[Value] {
        &self.0
    }

    /// The lines with this message, in order.
    pub fn lines<'a>(&'a self, message: &'a str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |line| line["message"] == message)
    }

    /// The lines with this message about the object of this name.
    pub fn about<'a>(&'a self, message: &'a str, name: &'a str) -> impl Iterator<Item = &'a Value> {
        self.lines(message).filter(move |line| text(&line["object"]).rsplit('/').next() == Some(name))
    }

    /// Whether the policy's queue has drained since its last pass.
    pub fn is_idle(&self, policy: &str) -> bool {
        let messages =
            self.0.iter().filter(|line| line["policy"] == policy).map(|line| text(&line["message"]));
        messages.rev().find(|message| ["pass", "idle"].contains(message)) == Some("idle")
    }
}

//! A sandbox whose compiler is this test binary, and passes to run in it.

use std::{path::Path, sync::Arc};

use futures::future::BoxFuture;
use tenon_model::{
    Grant, Key, Limits, Query, ReadError, Source, http,
    pass::{Answer, Input, Pass, Subject, View},
    plan::Target,
};
use tenon_sandbox::{Config, Error, Fault, Module, Sandbox};

use crate::guest::Guest;

#[test]
#[ignore = "the compiler process of the other tests"]
fn compiler() {
    if std::env::var_os("TENON_TEST_COMPILER").is_some() {
        let result = tenon_sandbox::compile_stdio().inspect_err(|error| eprintln!("error: {error}"));
        std::process::exit(result.is_err().into());
    }
}

/// `tail` drops the two lines that the test harness prints first.
const COMPILE: &str = r#"set -o pipefail; TENON_TEST_COMPILER=1 "$0" -q --exact host::compiler --ignored --nocapture | tail -n +3"#;

/// A sandbox that runs the shell commands `first` each time it compiles.
pub(crate) fn sandbox(cache_dir: &Path, first: &str) -> Result<Sandbox, Error> {
    let script = format!("{first}\n{COMPILE}");
    let this = std::env::current_exe().unwrap();
    let compiler = vec!["bash".into(), "-c".into(), script.into(), this.into()];
    Sandbox::new(Config { cache_dir: cache_dir.into(), compiler })
}

pub(crate) async fn load(bytes: Vec<u8>) -> Result<Module, Error> {
    let directory = tempfile::tempdir().unwrap();
    sandbox(&directory.path().join("cache"), "").unwrap().load(bytes).await
}

pub(crate) fn pass(module: &Module, limits: Limits, input: Input) -> Pass {
    let grant = Grant::new("probe", module.manifest().clone(), &serde_json::json!({})).unwrap();
    Pass::new(Arc::new(grant), limits, input, Arc::new(Empty))
}

pub(crate) async fn reconcile(module: &Module, limits: Limits, input: Input) -> (Pass, Result<(), Fault>) {
    let key = Key::new(Some("default"), "one");
    let subject = Some(Subject { controller: 0, key: key.clone(), object: None });
    module.reconcile(pass(module, limits, Input { subject, ..input }), "main", &key).await
}

pub(crate) async fn run(guest: Guest<'_>, limits: Limits) -> (Pass, Result<(), Fault>) {
    reconcile(&load(guest.build()).await.unwrap(), limits, Input::default()).await
}

pub(crate) async fn fault(guest: Guest<'_>, limits: Limits) -> String {
    run(guest, limits).await.1.unwrap_err().to_string()
}

/// A cluster with nothing in it, and a network that never answers.
struct Empty;

impl View for Empty {
    fn is_namespaced(&self, _: &Source) -> Option<bool> {
        Some(true)
    }

    fn read(&self, _: &Query) -> Answer {
        Ok(Arc::new([]))
    }

    fn pod_log<'a>(&'a self, _: &'a Target, _: &'a str, _: u32) -> BoxFuture<'a, Result<Vec<u8>, ReadError>> {
        Box::pin(std::future::pending())
    }

    fn send(&self, _: http::Request) -> BoxFuture<'_, Result<http::Response, http::SendError>> {
        Box::pin(std::future::pending())
    }
}

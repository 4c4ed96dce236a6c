//! Building a project whenever its sources or settings are saved.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_client::module::read;
use tenon_operator::standalone::FileStamp;
use tenon_project::{Built, Project, Sources};
use tenon_sandbox::{MAX_MODULE_BYTES, Sandbox};
use tracing::{error, info};

use crate::input;

/// Also how long files must be left alone before a build, so that saving several makes one.
const POLL: Duration = Duration::from_millis(150);

/// A module, and settings that it accepts.
pub(super) struct CheckedBuild {
    pub(super) bytes: Vec<u8>,
    pub(super) crds: Vec<Value>,
    pub(super) settings: Value,
}

pub(super) struct Builds<'a> {
    project: &'a Project,
    sandbox: &'a Sandbox,
    settings: Option<&'a Path>,
    must_serve: bool,
    /// The inputs from before the last build, so that a save during it is not missed.
    built_from: (Sources, Option<FileStamp>),
}

impl<'a> Builds<'a> {
    pub(super) fn new(
        project: &'a Project,
        sandbox: &'a Sandbox,
        settings: Option<&'a Path>,
        must_serve: bool,
    ) -> Self {
        Self { project, sandbox, settings, must_serve, built_from: Default::default() }
    }

    fn inputs(&self) -> (Sources, Option<FileStamp>) {
        (self.project.sources(), self.settings.and_then(FileStamp::of))
    }

    /// Waits until the inputs differ from those of the last build, and have stopped changing.
    pub(super) async fn until_saved(&self) {
        let mut last = self.inputs();
        loop {
            tokio::time::sleep(POLL).await;
            let now = self.inputs();
            if now != self.built_from && now == last {
                return;
            }
            last = now;
        }
    }

    /// As [`next`](Self::next), but sources that do not build yield to the module that an earlier build left.
    pub(super) async fn first(&mut self) -> Result<CheckedBuild> {
        let failure = match self.build().await {
            Ok(built) => return self.check(built).await,
            Err(failure) => failure,
        };
        let path = self.project.module_path();
        let Ok(bytes) = read(&path, MAX_MODULE_BYTES) else { return Err(failure) };
        let Ok(module) = self.sandbox.load(bytes.clone()).await else { return Err(failure) };
        error!(error = format!("{failure:#}"), module = %path.display(), "starting with the last good module");
        self.check(Built { bytes, module }).await
    }

    pub(super) async fn next(&mut self) -> Result<CheckedBuild> {
        let built = self.build().await?;
        self.check(built).await
    }

    async fn build(&mut self) -> Result<Built> {
        self.built_from = self.inputs();
        info!(project = self.project.name(), "building");
        let built = self.project.build(self.sandbox).await?;
        info!(digest = built.module.digest(), "built");
        Ok(built)
    }

    async fn check(&self, Built { bytes, module }: Built) -> Result<CheckedBuild> {
        ensure!(module.serves() || !self.must_serve, "--serve: the module has no server export");
        let file = self.settings;
        let settings = file.map_or(Ok(json!({})), input::settings)?;
        let origin = || file.map_or("no --settings".into(), |file| file.display().to_string());
        let manifest = module.configure(&settings).await.with_context(origin)?;
        Ok(CheckedBuild { bytes, crds: manifest.crd_objects()?, settings })
    }
}

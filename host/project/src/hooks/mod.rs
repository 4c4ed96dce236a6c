//! A project whose code is Metacontroller's hooks. They become the companion of the policy that would call them.

mod find;
mod join;

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Language, Project,
    language::{js, python},
    project::{MARKER, documents},
    replace_file,
};

/// Where a release has the policy, from this program's directory.
const POLICY: &str = "policies/metacontroller.wasm";

/// What `tenon.yaml` says under `hooks`. Paths start at the project's root.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hooks {
    /// The file that has the controller, perhaps among other objects.
    pub(crate) manifest: String,
    /// The controller's name.
    pub(crate) controller: String,
    /// One Python script, or a JavaScript file for each path.
    code: Vec<String>,
    /// The policy to join them to, if not the one beside this program.
    policy: Option<PathBuf>,
}

fn is_controller(object: &Value) -> bool {
    object["apiVersion"].as_str().is_some_and(|it| it.starts_with("metacontroller.k8s.io/"))
        && (object["kind"] == "CompositeController" || object["kind"] == "DecoratorController")
}

impl Hooks {
    /// Its part of `tenon.yaml`.
    pub(crate) fn yaml(&self) -> String {
        let (manifest, controller, code) = (json!(self.manifest), json!(self.controller), json!(self.code));
        format!("hooks:\n  manifest: {manifest}\n  controller: {controller}\n  code: {code}\n")
    }

    pub(crate) async fn compile(&self, project: &Project) -> Result<Vec<u8>> {
        let objects =
            documents(&project.dir().join(&self.manifest)).with_context(|| self.manifest.clone())?;
        let controller =
            objects.iter().find(|it| is_controller(it) && it["metadata"]["name"] == *self.controller);
        let controller = controller
            .with_context(|| format!("{} has no controller {:?}", self.manifest, self.controller))?;
        let path = match &self.policy {
            Some(path) => project.dir().join(path),
            None => env::current_exe()?.with_file_name(POLICY),
        };
        let policy = fs::read(&path).with_context(|| {
            format!(
                "cannot read {}, which comes with a release; hooks.policy in {MARKER} can name another place",
                path.display()
            )
        })?;
        let built = json!({"name": project.name(), "controller": controller, "code": self.code, "crds": find::crds(project.dir())?});
        replace_file(&project.sdk_dir().join("built.json"), built.to_string().as_bytes())?;
        let companion = match (project.language(), self.code.len()) {
            (Language::Python, 1) => python::compile_hook(project).await?,
            (Language::JavaScript, 1..) => js::compile_hooks(project).await?,
            _ => bail!("{MARKER}: hooks.code must be one file in python, or one or more in js"),
        };
        join::join(&policy, &companion)
            .with_context(|| format!("cannot join the hooks to {}", path.display()))
    }
}

//! Metacontroller's hooks, compiled into the module that would call them.

use std::fs;

use anyhow::Result;
use serde_json::json;
use tenon_tests::{files, text};

use super::{Project, project::ended};
use crate::{
    metacontroller::{EXAMPLES, HERD, example, until_versions},
    support::CLUSTER,
};

/// It is not strict code, as old hooks are not.
const JS_HOOK: &str = r#"
module.exports = async function (context) {
  const { parent, children } = context.request.body;
  const { metadata, spec } = parent.spec.template;
  const pods = [];
  if (crypto.randomUUID() === crypto.randomUUID()) throw new Error("a secret cannot be drawn in a call");
  for (number = 0; number < parent.spec.replicas; number++) {
    pods.push({ apiVersion: "v1", kind: "Pod", metadata: { ...metadata, name: `${parent.metadata.name}-${number}` }, spec });
  }
  return { status: 200, body: { children: pods, status: { replicas: Object.keys(children["Pod.v1"]).length } } };
};"#;

/// A secret can be drawn in a call.
const DRAWING: &str = "def do_POST(self):\n        assert os.urandom(8) != os.urandom(8)";

#[test]
fn a_python_hook_is_compiled_in_unchanged() -> Result<()> {
    let code = fs::read_to_string(files::repository(EXAMPLES).join("sync.py"))?;
    let code = format!("import os\n{}", code.replace("def do_POST(self) -> None:", DRAWING));
    assert!(code.contains(DRAWING));
    runs("python", ("sync.py", &code), "import secrets; KEY = secrets.token_hex()", "KeyError")
}

#[test]
fn a_javascript_hook_is_compiled_in_unchanged() -> Result<()> {
    runs("js", ("sync.js", JS_HOOK), "const key = crypto.randomUUID();", "TypeError")
}

fn runs(language: &str, (file, code): (&str, &str), secret: &str, exception: &str) -> Result<()> {
    let project = Project::empty()?;
    fs::write(project.path(file), format!("{secret}\n{code}"))?;
    for file in ["controller.yaml", "crds.yaml"] {
        fs::copy(files::repository(EXAMPLES).join(file), project.path(file))?;
    }
    project.run(&["init"])?;
    let refusal = ended(&mut project.tenon(&["build"])?, 2)?;
    assert!(refusal.contains("a secret that the top level draws"), "{refusal}");
    fs::write(project.path(file), code)?;
    project.run(&["build"])?;
    CLUSTER.test(&format!("{language}-hooks"), async |ns| {
        // No rule lets it call out.
        let mut host = ns.host(&[project.path("dist/herd.wasm")])?.start().await?;
        ns.put(HERD, "goats", example("example.yaml")?).await?;
        until_versions(&ns, "111", 3).await?;
        ns.until(HERD, "goats", |herd| herd["status"]["replicas"] == 3).await?;
        ns.put(HERD, "bare", json!({"spec": {"replicas": 1, "selector": {"matchLabels": {"herd": "bare"}}}}))
            .await?;
        let event = ns.until_event("SyncError", "bare").await?;
        assert!(text(&event["message"]).contains(&format!("it answered 500: {exception}")), "{event}");
        host.stop().await
    })
}

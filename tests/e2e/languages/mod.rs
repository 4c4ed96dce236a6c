//! The templates of every language, held to the cases of `widget`, and the rest of each SDK.

mod crds;
mod hooks;
mod project;
mod release_check;

use std::{fs, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{Host, Namespace, WIDGET, files, text};

pub(crate) use self::project::{Project, ended};
use crate::{
    observe::Watched,
    support::{CLUSTER, converge, put_widget},
    webhooks::{POOL_CASES, POOL_CRD},
};

const SURFACE: &str = "tests/e2e/languages/surface";

/// Those of a language's `policy` files, in its template and in [`SURFACE`].
struct Extensions {
    template: &'static str,
    surface: &'static str,
}

const PYTHON: Extensions = Extensions { template: "py", surface: "py" };
const JS: Extensions = Extensions { template: "js", surface: "ts" };

#[test]
fn the_rust_template_conforms() -> Result<()> {
    let project = Project::new("rust")?;
    fs::copy(files::repository(SURFACE).join("sample.rs"), project.path("src/sample.rs"))?;
    let source = fs::read_to_string(project.path("src/lib.rs"))?;
    let source = source.replace(".defines(crd)", ".defines(crd).defines(sample::crd())") + "mod sample;\n";
    fs::write(project.path("src/lib.rs"), source)?;
    crds::check(&project, "rust")?;
    conforms(&project, "rust-template")
}

#[test]
fn the_python_template_conforms_and_the_whole_sdk_works() -> Result<()> {
    let project = Project::new("python")?;
    wrap(&project, PYTHON)?;
    crds::check(&project, "python")?;
    conforms(&project, "python-template")?;
    let frame =
        format!("File \"policy.py\", line {}, in serve", project.line_of("policy.py", "raise ValueError")?);
    surface(&project, "python", &[&frame, "raise ValueError(", "ValueError: the handler broke"])
}

#[test]
fn the_javascript_template_conforms_and_the_whole_sdk_works() -> Result<()> {
    let project = Project::new("js")?;
    wrap(&project, JS)?;
    crds::check(&project, "js")?;
    conforms(&project, "js-template")?;
    let frame = format!("at serve (policy.ts:{})", project.line_of("policy.ts", "the handler broke")?);
    surface(&project, "js", &[&frame, "Error: the handler broke"])
}

#[test]
fn a_missing_or_old_runtime_is_named_with_what_to_install() -> Result<()> {
    let runtimes =
        [("python", "python3", "Python 3.9.2", "Python 3.10"), ("js", "node", "v18.20.0", "Node.js 20.19")];
    for (language, program, old, wanted) in runtimes {
        let project = Project::new(language)?;
        let refusal = || ended(project.tenon(&["build"])?.env("PATH", project.path("")), 2);
        let said = refusal()?;
        assert!(said.contains(&format!("{program} is not on PATH: install {wanted} or later")), "{said}");

        // A shell writes the file: one that this process had open could be busy in another test's fork.
        let mut write = Command::new("sh");
        write.args(["-c", r#"printf %s "$1" > "$0" && chmod +x "$0""#]).arg(project.path(program));
        ended(write.arg(format!("#!/bin/sh\necho '{old}'\n")), 0)?;
        let said = refusal()?;
        assert!(said.contains(&format!("{program} is too old ({old}): install {wanted} or later")), "{said}");
    }
    Ok(())
}

/// Replaces a template's policy with the one in `surface`, which calls it for the Widget `greeting`.
///
/// A module that carries an interpreter is slow to build and compile, so one has to serve for both.
fn wrap(project: &Project, Extensions { template, surface }: Extensions) -> Result<()> {
    fs::rename(project.path(&format!("policy.{template}")), project.path(&format!("template.{template}")))?;
    for file in ["policy", "pools", "sample"].map(|stem| format!("{stem}.{surface}")) {
        fs::copy(files::repository(SURFACE).join(&file), project.path(&file))?;
    }
    fs::copy(files::repository(POOL_CRD), project.path("pools.yaml"))?;
    Ok(())
}

/// Builds a project, and holds it to what `widget` does, offline and on a real API server.
fn conforms(project: &Project, namespace: &str) -> Result<()> {
    project.run(&["build"])?;
    let built = fs::read(project.module())?;
    let said = project.run(&["test"])?;
    assert!(!said.contains("installing"), "{said}");
    ensure!(fs::read(project.module())? == built, "the same sources were built into another module");
    project.passes("guests/examples/widget/tests")?;
    CLUSTER.test(namespace, async |ns| {
        let mut host = ns.host(&[project.module()])?.start().await?;
        converge(&ns, "greeting", "first").await?;
        converge(&ns, "greeting", "second 世界").await?;
        host.stop().await
    })
}

/// Runs the rest of the policy in `surface`, once it has been built.
fn surface(project: &Project, language: &str, traceback: &[&str]) -> Result<()> {
    project.passes(&format!("{SURFACE}/cases.yaml"))?;
    project.passes(POOL_CASES)?;
    project.passes(&format!("{SURFACE}/helpers.yaml"))?;
    let rights =
        project.run(&["rbac", &project.module().to_string_lossy(), "-n=a", "--service-account=a"])?;
    assert!(rights.contains("bind Role/reader, escalate Role/reader"), "{rights}");
    CLUSTER.test(&format!("{language}-surface"), async |ns| {
        let mut watched =
            Watched::spawn(ns.host(&[project.module()])?.args(["--serve", "127.0.0.1:0"])).await?;
        let host = &mut watched.host;

        put_widget(&ns, "mistyped", "").await?;
        until_said(host, &["TypeError: expected a string", "mistyped", "policy."]).await?;
        host.until("the pass fails with the exception as its cause", |log| {
            let is_cause =
                |line: &&Value| line["target"] != "guest" && line.to_string().contains("TypeError: ");
            log.all().iter().find(is_cause).cloned()
        })
        .await?;

        assert_ne!(drawn(&ns, "one").await?, drawn(&ns, "two").await?, "the build's random seed is reused");
        until_said(host, &["printed by one", "logged by two answer=42"]).await?;

        let serving = host.until_logged("serving", 1).await?;
        let url = |path| format!("http://{}{path}", text(&serving["address"]));
        let client = tenon_tests::http_client()?;
        assert_eq!(client.get(url("/broken")).send().await?.status(), 500);
        until_said(host, traceback).await?;
        let reply = client.post(url("/echo?a=b")).header("x-note", "hi").body("héllo").send().await?;
        assert_eq!(reply.status(), 201);
        assert_eq!(reply.headers()["content-type"], "application/json");
        let seen = ["POST", "/echo", "a=b", "hi", "héllo", "127.0.0.1"];
        let body: Value = serde_json::from_slice(&reply.bytes().await?)?;
        assert_eq!(body, json!({"seen": seen, "widgets": "mistyped one two"}));
        watched.until("policy_surface__pods_total", &[("size", "1")], 2.0).await?;
        watched.until("policy_surface__widgets", &[("state", "live")], 3.0).await?;
        watched.host.stop().await
    })
}

/// The random number of a new Widget, which also reads its Pod's log and a kind that is not installed.
async fn drawn(ns: &Namespace, name: &str) -> Result<String> {
    put_widget(ns, name, "").await?;
    let widget = ns.until(WIDGET, name, |widget| widget["status"]["observed"].is_string()).await?;
    let (read, number) = text(&widget["status"]["observed"]).split_once(": ").context("no number")?;
    ensure!(read == "from the unavailable", "it read {read:?}");
    Ok(number.into())
}

/// Waits until the guest has logged each of these texts.
async fn until_said(host: &mut Host, texts: &[&str]) -> Result<()> {
    for wanted in texts {
        let has = |line: &Value| line["target"] == "guest" && text(&line["message"]).contains(wanted);
        host.until(&format!("the guest logs {wanted:?}"), |log| log.all().iter().any(has).then_some(()))
            .await?;
    }
    Ok(())
}

//! Every bundled policy replays to the plan that it recorded. A dry run keeps each object unsettled.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{
    BITFLOW_SOURCE, BITFLOW_STEP, Installation, POD, POLICY, SERVICE, WEB_APP, WORKFLOW, condition,
    eventually, files, name,
    nifi::{self, NIFI_CLUSTER, Rig},
    text,
};

use super::{ends_with, items, record, replay, until_told};
use crate::{
    caddy_lb::Scene,
    support::{CLUSTER, put_example},
};

async fn deploy(tenon: &Installation, module: &str, spec: Value) -> Result<()> {
    tenon.deploy(&format!("ex-{module}"), &files::policy(module)?, spec).await.map(drop)
}

async fn hold(tenon: &Installation, module: &str) -> Result<()> {
    let policy = format!("ex-{module}");
    tenon.work.patch(POLICY, &policy, json!({"spec": {"state": "DryRun"}})).await?;
    tenon.until(&policy, "True/DryRun").await.map(drop)
}

/// Records passes until one has steps and something in the list `also`, and replays that one.
async fn check(
    tenon: &Installation,
    [module, controller]: [&str; 2],
    object: &str,
    also: &str,
) -> Result<()> {
    let file = eventually(&format!("a pass of {module} has steps and {also}"), async || {
        let (file, recording) =
            record(tenon, &format!("ex-{module}"), object, &["--controller", controller]).await?;
        let is_telling =
            !items(&recording["plan"]["steps"]).is_empty() && !items(&recording[also]).is_empty();
        ensure!(is_telling, "it has {} and {}", recording["plan"], recording[also]);
        Ok(file)
    })
    .await?;
    let (code, said) = replay(&file, None, &["-o", "json"]).await?;
    ends_with((code, said.clone()), 0, &[r#""result": "same""#, r#""changes""#]).context(module.to_owned())
}

async fn bitflow(tenon: &Installation) -> Result<()> {
    put_example(&tenon.work, BITFLOW_SOURCE, "bitflow/examples/sources.yaml").await?;
    put_example(&tenon.work, BITFLOW_STEP, "bitflow/examples/pipeline.yaml").await?;
    deploy(tenon, "bitflow", json!({"state": "DryRun"})).await?;
    check(tenon, ["bitflow", "step"], "smooth", "reads").await
}

async fn caddy_lb(tenon: &Installation) -> Result<()> {
    let scene = Scene::new(tenon.work.clone()).await?;
    let url = scene.caddy.url();
    let egress = json!([{"hosts": ["127.0.0.1"], "ports": [url::Url::parse(&url)?.port()]}]);
    deploy(tenon, "caddy-lb", json!({"settings": {"adminUrl": url}, "egress": egress})).await?;
    let _backends = scene.populate().await?;
    hold(tenon, "caddy-lb").await?;
    tenon
        .work
        .patch(SERVICE, "web", json!({"metadata": {"annotations": {"tenon.dev/lb-status": null}}}))
        .await?;
    check(tenon, ["caddy-lb", "caddy-lb"], "web", "calls").await?;

    tenon.work.delete(POD, "web-1").await?;
    let has_called = |pass: &Value| {
        let calls = items(&pass["calls"]);
        calls.iter().any(|call| call["status"] == 200 && text(&call["url"]).starts_with(&url))
            && calls.iter().any(|call| text(&call["error"]).contains("withheld"))
    };
    until_told(tenon, "ex-caddy-lb", "web", |told| items(&told["passes"]).iter().any(has_called)).await?;
    let (file, _) = record(tenon, "ex-caddy-lb", "web", &[]).await?;
    ends_with(replay(&file, None, &[]).await?, 0, &["? withheld", "The plan is the same"])
}

async fn nifi(tenon: &Installation) -> Result<()> {
    let rig = Rig::start(&tenon.work, nifi::example()?).await?;
    let cluster = tenon.work.get(NIFI_CLUSTER, &rig.name).await?;
    let listeners = items(&cluster["spec"]["listenersConfig"]["internalListeners"]);
    let port = &listeners.iter().find(|it| it["type"] == "http").context("no listener")?["containerPort"];
    let egress = json!([{"hosts": ["*.svc.cluster.local"], "ports": [port]}]);
    let settings = json!({"mode": "standalone", "intervals": {"running": 1, "timeout": 1, "notReady": 1}});
    deploy(tenon, "nifi", json!({"settings": settings, "egress": egress})).await?;
    rig.until_running().await?;
    rig.nifi().quirks.offload_rate = Some(0);
    rig.remove(3).await?;
    rig.until("node 3 is offloading", |it| nifi::position(it, 3).ends_with("/OFFLOADING")).await?;
    hold(tenon, "nifi").await?;
    rig.nifi().quirks.offload_rate = None;
    for _ in 0..3 {
        rig.beat().await?;
    }
    check(tenon, ["nifi", "tasks"], &rig.name, "calls").await
}

async fn webapp(tenon: &Installation) -> Result<()> {
    put_example(&tenon.work, WEB_APP, "webapp/example.yaml").await?;
    deploy(tenon, "webapp", json!({})).await?;
    tenon.work.until(WEB_APP, "blog", |app| condition(app, "Ready") == "True/Available").await?;
    hold(tenon, "webapp").await?;
    tenon.work.delete(SERVICE, "blog").await?;
    check(tenon, ["webapp", "webapp"], "blog", "reads").await
}

async fn workflow(tenon: &Installation) -> Result<()> {
    put_example(&tenon.work, WORKFLOW, "workflow/examples/task.yaml").await?;
    deploy(tenon, "workflow", json!({})).await?;
    let pod = eventually("the task has a Pod", async || {
        let is_task = |pod: &Value| pod["metadata"]["ownerReferences"][0]["kind"] == "WorkflowNode";
        tenon.work.list(POD).await?.into_iter().find(is_task).context("it has none")
    })
    .await?;
    hold(tenon, "workflow").await?;
    let annotations = json!({"dev.tenon.dev/exit-code": "0", "dev.tenon.dev/log": "quiet"});
    tenon.work.patch(POD, name(&pod), json!({"metadata": {"annotations": annotations}})).await?;
    check(tenon, ["workflow", "node"], text(&pod["metadata"]["ownerReferences"][0]["name"]), "podLogs").await
}

#[test]
fn a_recorded_pass_of_each_bundled_policy_replays_to_the_same_plan() -> Result<()> {
    CLUSTER.test("ex-bundled", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let _host = tenon.operator()?.args(["--resolve", "*.svc.cluster.local=127.0.0.1"]).spawn()?;
        bitflow(&tenon).await?;
        caddy_lb(&tenon).await?;
        nifi(&tenon).await?;
        webapp(&tenon).await?;
        workflow(&tenon).await
    })
}

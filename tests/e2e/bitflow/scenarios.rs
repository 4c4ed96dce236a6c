use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{
    BITFLOW_SOURCE as SOURCE, BITFLOW_STEP as STEP, CONFIG_MAP, Namespace, POD, files, name, text,
};

use super::{Bitflow, apply};
use crate::support::CLUSTER;

/// The pods of the step `clean` for the sources `s1` to `s3`.
const PODS: [&str; 3] = ["clean-pod-01806293", "clean-pod-b1201f76", "clean-pod-14611089"];

fn pod_spec() -> Value {
    json!({"containers": [{"name": "main", "image": "example.com/step"}]})
}

pub(crate) async fn put_source(ns: &Namespace, name: &str, labels: Value) -> Result<Value> {
    let url = format!("http://192.0.2.1/{name}");
    ns.put(SOURCE, name, json!({"metadata": {"labels": labels}, "spec": {"url": url}})).await
}

pub(crate) async fn put_step(ns: &Namespace, name: &str, key: &str, value: &str) -> Result<Value> {
    let spec = json!({
        "ingest": [{"key": key, "value": value}],
        "outputs": [{"name": "out", "url": "tcp://:9000", "labels": {"stage": name}}],
        "template": {"metadata": {"labels": {"app": name}}, "spec": pod_spec()},
    });
    ns.put(STEP, name, json!({"spec": spec})).await
}

pub(crate) fn output_url(pod: &Value) -> String {
    format!("tcp://{}:9000", text(&pod["status"]["podIP"]))
}

/// Waits for a pod to run with this CPU limit, and for its output to have its address. Returns both.
async fn until_running(ns: &Namespace, name: &str, cpu: &str) -> Result<(Value, Value)> {
    let is_sized = |pod: &Value| pod["spec"]["containers"][0]["resources"]["limits"]["cpu"] == cpu;
    let pod = ns.until(POD, name, |pod| is_sized(pod) && pod["status"]["podIP"].is_string()).await?;
    let url = output_url(&pod);
    Ok((pod, ns.until(SOURCE, &format!("output.{name}.out"), |source| source["spec"]["url"] == *url).await?))
}

#[test]
fn steps_chain_and_pods_learn_their_inputs_over_http() -> Result<()> {
    CLUSTER.test("bitflow-chain", async |ns| {
        let bitflow = Bitflow::start(&ns).await?;
        put_step(&ns, "score", "stage", "clean").await?;
        put_step(&ns, "clean", "x", "y").await?;
        put_source(&ns, "s1", json!({"x": "y"})).await?;
        let (pod, first) = until_running(&ns, PODS[0], "400m").await?;
        let (scorer, second) = until_running(&ns, "score-pod-bcfc0995", "400m").await?;
        assert_eq!([&pod["spec"]["nodeName"], &pod["metadata"]["labels"]["app"]], ["node1", "clean"]);
        assert_eq!(second["metadata"]["labels"]["bitflow-pipeline-depth"], "2");
        assert_eq!(second["metadata"]["annotations"]["bitflow.com/ancestors"], "clean,score");
        let route = "/dataSources/score-pod-bcfc0995";
        bitflow.until(route, 200, json!([first["spec"]["url"]])).await?;
        bitflow.until("/dataSources/nobody", 404, json!([])).await?;
        bitflow.until("/health", 200, json!({})).await?;
        bitflow.until("/matchingSources/clean", 200, json!(["s1"])).await?;
        assert_eq!(bitflow.get("/ip").await?, (200, "127.0.0.1".into()));

        let template = json!({"spec": {"containers": [{"name": "main", "image": "example.com/step:2"}]}});
        ns.patch(STEP, "clean", json!({"spec": {"template": template}})).await?;
        ns.until(POD, PODS[0], |new| new["metadata"]["uid"] != pod["metadata"]["uid"]).await?;
        let (_, moved) = until_running(&ns, PODS[0], "400m").await?;
        assert_eq!(moved["metadata"]["uid"], first["metadata"]["uid"]);
        bitflow.until(route, 200, json!([moved["spec"]["url"]])).await?;
        assert_eq!(ns.get(POD, name(&scorer)).await?["metadata"]["uid"], scorer["metadata"]["uid"]);

        ns.delete(SOURCE, "s1").await?;
        ns.until_count(POD, 0).await?;
        ns.until_count(SOURCE, 0).await?;
        assert_eq!(bitflow.host.log()?.lines("pass failed").next(), None);
        Ok(())
    })
}

#[test]
fn a_resize_survives_a_crash_of_the_host() -> Result<()> {
    CLUSTER.test("bitflow-resize", async |ns| {
        let mut bitflow = Bitflow::start(&ns).await?;
        put_step(&ns, "clean", "x", "y").await?;
        let mut outputs = Vec::new();
        for (source, pod) in ["s1", "s2"].into_iter().zip(PODS) {
            put_source(&ns, source, json!({"x": "y", "nodename": "node2"})).await?;
            outputs.push(until_running(&ns, pod, "400m").await?.1);
            ns.patch(POD, pod, json!({"metadata": {"finalizers": ["example.com/slow"]}})).await?;
        }
        put_source(&ns, "s3", json!({"x": "y", "nodename": "node2"})).await?;
        until_running(&ns, PODS[2], "200m").await?;
        for pod in &PODS[..2] {
            ns.until(POD, pod, |pod| pod["metadata"]["deletionTimestamp"].is_string()).await?;
        }
        bitflow.until("/respawning", 200, json!(PODS[..2])).await?;
        bitflow.host.kill().await?;

        // Scheduled afresh, the pods would now go to node1.
        for (source, pod) in ["s1", "s2"].into_iter().zip(PODS) {
            put_source(&ns, source, json!({"x": "y"})).await?;
            ns.patch(POD, pod, json!({"metadata": {"finalizers": null}})).await?;
            ns.until_gone(POD, pod).await?;
        }
        let bitflow = Bitflow::start(&ns).await?;
        for (before, pod) in outputs.iter().zip(PODS) {
            let (pod, output) = until_running(&ns, pod, "200m").await?;
            assert_eq!(pod["spec"]["nodeName"], "node2");
            assert_eq!(output["metadata"]["uid"], before["metadata"]["uid"]);
        }
        bitflow.until("/respawning", 200, json!([])).await?;
        assert_eq!(
            ns.writes()?.iter().filter(|write| write.verb == "create" && write.resource == "pods").count(),
            5
        );
        Ok(())
    })
}

#[test]
fn orphans_from_downtime_are_deleted() -> Result<()> {
    CLUSTER.test("bitflow-orphans", async |ns| {
        let cases = [
            ("orphan", json!({"controller": "bitflow", "bitflow-step-name": "gone"})),
            ("stray", json!({"controller": "bitflow"})),
            ("theirs", json!({"bitflow-step-name": "gone"})),
        ];
        for (name, labels) in cases {
            ns.put(POD, name, json!({"metadata": {"labels": labels}, "spec": pod_spec()})).await?;
            put_source(&ns, name, labels).await?;
        }
        let mut bitflow = Bitflow::start(&ns).await?;
        bitflow.host.until_settled("bitflow", &["orphan", "stray", "theirs"]).await?;
        for kind in [POD, SOURCE] {
            assert_eq!(name(&ns.until_count(kind, 1).await?[0]), "theirs");
        }
        Ok(())
    })
}

#[test]
fn a_restart_writes_nothing_and_heartbeats_and_unrelated_pods_cause_no_pass() -> Result<()> {
    CLUSTER.test("bitflow-rest", async |ns| {
        ns.put(CONFIG_MAP, "bitflow-config", json!({"data": {"state.validation.heartbeat": "0"}})).await?;
        put_step(&ns, "clean", "x", "y").await?;
        put_source(&ns, "s1", json!({"x": "y"})).await?;
        let mut bitflow = Bitflow::start(&ns).await?;
        let (_, output) = until_running(&ns, PODS[0], "400m").await?;
        bitflow.host.stop().await?;
        let mut host = Bitflow::start(&ns).await?.host;
        host.until_settled("bitflow", &["clean", "s1", PODS[0], name(&output)]).await?;
        let passes = host.log()?.lines("pass").count();

        ns.cluster.heartbeat("node1").await?;
        ns.put(POD, "web", json!({"spec": pod_spec()})).await?;
        ns.until(POD, "web", |pod| pod["status"]["phase"] == "Running").await?;
        ns.delete(POD, "web").await?;
        ns.until_gone(POD, "web").await?;
        // A source that no step matches costs one pass, which shows that the host has caught up.
        put_source(&ns, "marker", json!({"other": "data"})).await?;
        host.until_settled("bitflow", &["marker"]).await?;
        assert_eq!(host.log()?.lines("pass").count(), passes + 1);
        host.assert_no_diff(&ns, "bitflow").await?;
        let written: Vec<_> = ns.writes()?.into_iter().map(|write| write.resource).collect();
        assert_eq!(written, ["pods", "bitflow-sources"]);
        Ok(())
    })
}

#[test]
fn invalid_objects_are_reported_and_hold_up_no_other() -> Result<()> {
    CLUSTER.test("bitflow-invalid", async |ns| {
        ns.put(STEP, "a-invalid", json!({"spec": {"type": "many", "template": {}}})).await?;
        let imageless = json!({"spec": {"containers": [{"name": "main"}]}});
        ns.put(STEP, "b-refused", json!({"spec": {"type": "singleton", "template": imageless}})).await?;
        let broken = json!({"metadata": {"labels": {"x": "y"}}, "spec": {"url": "++fail://"}});
        ns.put(SOURCE, "broken", broken).await?;
        put_step(&ns, "clean", "x", "y").await?;
        put_source(&ns, "s1", json!({"x": "y"})).await?;
        let _bitflow = Bitflow::start(&ns).await?;

        let error = |object: &Value| text(&object["status"]["validationError"]).to_owned();
        ns.until(STEP, "a-invalid", |step| error(step).contains(".spec.type")).await?;
        ns.until(SOURCE, "broken", |source| error(source).contains("URL")).await?;
        let event = ns.until_event("ReconcileFailed", "b-refused").await?;
        assert!(text(&event["message"]).contains("image"), "{event}");
        until_running(&ns, PODS[0], "400m").await?;
        assert_eq!(ns.list(POD).await?.len(), 1);

        ns.patch(SOURCE, "broken", json!({"spec": {"url": "tcp://192.0.2.1:1"}})).await?;
        ns.until(SOURCE, "broken", |source| source["status"]["validationError"] == "").await?;
        ns.until_count(POD, 2).await.map(drop)
    })
}

#[test]
fn the_examples_make_a_pipeline_that_goes_with_its_steps() -> Result<()> {
    CLUSTER.test("bitflow-examples", async |ns| {
        let _bitflow = Bitflow::start(&ns).await?;
        apply(&ns, &files::repository("guests/bitflow/examples")).await?;
        ns.until_count(SOURCE, 6).await?;
        for step in ns.list(STEP).await? {
            ns.delete(STEP, name(&step)).await?;
        }
        ns.until_count(POD, 0).await?;
        ns.until_count(SOURCE, 2).await.map(drop)
    })
}

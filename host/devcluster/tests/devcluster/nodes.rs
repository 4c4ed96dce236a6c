use std::{collections::BTreeSet, net::Ipv4Addr};

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Node};
use kube::{
    Api,
    api::{DeleteParams, ListParams, LogParams, Patch, PatchParams},
};
use serde_json::json;
use tenon_devcluster::nodes::{EXIT_CODE, LOG, READY};

use crate::support::{eventually, in_namespace};

#[test]
fn a_deployment_becomes_available_with_an_address_for_each_pod() {
    in_namespace("deployment", async |ns| {
        let spec = json!({
            "initContainers": [{"name": "init", "image": "example.com/init"}],
            "containers": [{"name": "main", "image": "example.com/app"}],
        });
        ns.apply(json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "web"},
            "spec": {
                "replicas": 6,
                "selector": {"matchLabels": {"app": "web"}},
                "template": {"metadata": {"labels": {"app": "web"}}, "spec": spec},
            },
        }))
        .await;
        let deployments = Api::<Deployment>::namespaced(ns.cluster.client(), ns.name);
        eventually("all replicas are available", async || {
            deployments.get("web").await.unwrap().status?.available_replicas.filter(|count| *count == 6)
        })
        .await;

        let pods = ns.pods().list(&ListParams::default()).await.unwrap();
        let ips = pods.iter().map(|pod| pod.status.clone().unwrap().pod_ip.unwrap().parse().unwrap());
        assert_eq!(ips.filter(Ipv4Addr::is_loopback).collect::<BTreeSet<_>>().len(), 6);

        deployments.delete("web", &DeleteParams::default()).await.unwrap();
        eventually("the Pods are gone", async || {
            ns.pods().list(&ListParams::default()).await.unwrap().items.is_empty().then_some(())
        })
        .await;
    });
}

#[test]
fn a_pod_waits_for_a_node_that_fits() {
    in_namespace("placement", async |ns| {
        let rule = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": ["node2"]});
        let required = json!({"nodeSelectorTerms": [{"matchExpressions": [rule]}]});
        let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}});
        ns.apply_pod("pinned", json!({}), json!({"affinity": affinity})).await;
        assert_eq!(ns.pod_with("pinned", "Ready", "True").await["spec"]["nodeName"], "node2");

        ns.apply_pod("picky", json!({}), json!({"nodeSelector": {"disk": "ssd"}})).await;
        ns.pod_with("picky", "PodScheduled", "False").await;
        ns.cluster.add_node("fast", &[("disk", "ssd")]).await.unwrap();
        assert_eq!(ns.pod_with("picky", "Ready", "True").await["spec"]["nodeName"], "fast");
    });
}

#[test]
fn a_node_made_by_hand_is_left_alone_with_its_pods() {
    in_namespace("manual", async |ns| {
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "manual"}});
        ns.cluster.apply(&node).await.unwrap();
        ns.apply_pod("manual", json!({}), json!({"nodeName": "manual"})).await;
        // Pods are handled in order, so the first has been seen once the second runs.
        ns.apply_pod("simulated", json!({}), json!({})).await;
        ns.pod_with("simulated", "Ready", "True").await;
        assert_eq!(json!(ns.pods().get("manual").await.unwrap())["status"]["phase"], "Pending");
    });
}

#[test]
fn readiness_follows_the_gates_and_the_annotation() {
    in_namespace("readiness", async |ns| {
        let spec = json!({"readinessGates": [{"conditionType": "example.com/routed"}]});
        ns.apply_pod("app", json!({}), spec.clone()).await;
        ns.pod_with("app", "ContainersReady", "True").await;
        let first = ns.pod_with("app", "Ready", "False").await;

        let gate = json!({"status": {"conditions": [{"type": "example.com/routed", "status": "True"}]}});
        ns.pods().patch_status("app", &PatchParams::default(), &Patch::Strategic(gate)).await.unwrap();
        ns.pod_with("app", "Ready", "True").await;

        ns.apply_pod("app", json!({READY: "false"}), spec).await;
        let last = ns.pod_with("app", "Ready", "False").await;
        assert_eq!(last["status"]["containerStatuses"][0]["ready"], false);
        assert_eq!(last["status"]["podIP"], first["status"]["podIP"]);
    });
}

#[test]
fn an_exit_code_ends_a_pod() {
    in_namespace("exit", async |ns| {
        for (text, phase, code) in [("0", "Succeeded", 0), ("3", "Failed", 3), ("soon", "Failed", 1)] {
            let name = format!("exit-{text}");
            ns.apply_pod(&name, json!({}), json!({})).await;
            ns.pod_with(&name, "Ready", "True").await;
            ns.apply_pod(&name, json!({EXIT_CODE: text}), json!({})).await;
            let status = ns.pod_with(&name, "Ready", "False").await["status"].take();
            assert_eq!(status["phase"], phase);
            assert_eq!(status["containerStatuses"][0]["state"]["terminated"]["exitCode"], code);
            assert_eq!(status["reason"] == "InvalidAnnotation", text == "soon");
        }
    });
}

#[test]
fn logs_are_served_through_the_api_server() {
    in_namespace("logs", async |ns| {
        ns.apply_pod("job", json!({LOG: "one\ntwo\n", EXIT_CODE: "0"}), json!({})).await;
        ns.pod_with("job", "Ready", "False").await;
        let cases = [(None, None, "one\ntwo\n"), (Some(5), None, "one\nt"), (Some(2), Some(1), "tw")];
        for (limit_bytes, tail_lines, expected) in cases {
            let params = LogParams { limit_bytes, tail_lines, ..LogParams::default() };
            assert_eq!(ns.pods().logs("job", &params).await.unwrap(), expected);
        }
    });
}

#[test]
fn every_heartbeat_changes_the_node() {
    in_namespace("heartbeat", async |ns| {
        let mut times = BTreeSet::new();
        for _ in 0..3 {
            ns.cluster.heartbeat("node1").await.unwrap();
            let node = json!(Api::<Node>::all(ns.cluster.client()).get("node1").await.unwrap());
            assert_eq!(node["status"]["conditions"][0]["status"], "True");
            times.insert(node["status"]["conditions"][0]["lastHeartbeatTime"].to_string());
        }
        assert_eq!(times.len(), 3);
    });
}

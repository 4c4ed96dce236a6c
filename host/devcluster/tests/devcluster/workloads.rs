use jiff::{SignedDuration, Timestamp};
use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        apps::v1::{DaemonSet, StatefulSet},
        batch::v1::{CronJob, Job},
        core::v1::{Node, PersistentVolume, PersistentVolumeClaim},
    },
};
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, from_value, json};
use tenon_devcluster::nodes::{EXIT_CODE, READY};

use crate::support::{Namespace, eventually, in_namespace};

fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(ns: &Namespace<'_>) -> Api<K> {
    Api::namespaced(ns.cluster.client(), ns.name)
}

/// The object once it has that value at that JSON pointer. An object that is gone is null.
async fn until<K>(api: &Api<K>, name: &str, pointer: &str, value: Value) -> Value
where
    K: Clone + std::fmt::Debug + Serialize + DeserializeOwned,
{
    eventually(&format!("{name} has {value} at {pointer:?}"), async || {
        Some(json!(api.get_opt(name).await.unwrap())).filter(|object| object.pointer(pointer) == Some(&value))
    })
    .await
}

fn workload(kind: &str, name: &str, mut spec: Value) -> Value {
    let pod = json!({"containers": [{"name": "main", "image": "example.com/app"}]});
    spec["selector"] = json!({"matchLabels": {"app": name}});
    spec["template"] = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn job(name: &str, annotations: Value) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "example.com/app"}]});
    let template = json!({"metadata": {"annotations": annotations}, "spec": pod});
    let spec = json!({"backoffLimit": 0, "podReplacementPolicy": "Failed", "template": template});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
}

fn claim(name: &str, class: Option<&str>, size: &str) -> Value {
    let resources = json!({"requests": {"storage": size}});
    let mut spec = json!({"accessModes": ["ReadWriteOnce"], "resources": resources});
    class.into_iter().for_each(|class| spec["storageClassName"] = class.into());
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec})
}

async fn running_pod(ns: &Namespace<'_>, job: &str) -> String {
    let running = ListParams::default().labels(&format!("job-name={job}")).fields("status.phase=Running");
    let first = async || ns.pods().list(&running).await.unwrap().iter().next().map(ResourceExt::name_any);
    eventually(&format!("{job} has a running Pod"), first).await
}

#[test]
fn a_job_succeeds_unless_annotations_make_it_fail_or_hold_it() {
    in_namespace("jobs", async |ns| {
        let jobs = api::<Job>(&ns);
        ns.apply(job("held", json!({READY: "false"}))).await;
        ns.apply(job("fails", json!({EXIT_CODE: "1"}))).await;
        ns.apply(job("plain", json!({}))).await;
        until(&jobs, "plain", "/status/succeeded", json!(1)).await;
        until(&jobs, "fails", "/status/failed", json!(1)).await;

        ns.pods().delete(&running_pod(&ns, "held").await, &DeleteParams::default()).await.unwrap();
        until(&jobs, "held", "/status/failed", json!(1)).await;
    });
}

#[test]
fn a_namespace_holds_its_jobs_until_its_annotation_goes() {
    in_namespace("held-jobs", async |ns| {
        let annotate = async |annotations: Value| {
            let metadata = json!({"name": ns.name, "annotations": annotations});
            ns.cluster
                .apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
                .await
                .unwrap();
        };
        annotate(json!({READY: "false"})).await;
        ns.apply(job("migrate", json!({}))).await;
        running_pod(&ns, "migrate").await;
        ns.apply_pod("other", json!({}), json!({})).await;
        ns.pod_with("other", "Ready", "True").await;

        annotate(json!({})).await;
        until(&api::<Job>(&ns), "migrate", "/status/succeeded", json!(1)).await;
    });
}

#[test]
fn a_cron_job_starts_jobs() {
    in_namespace("cron", async |ns| {
        let spec = json!({"schedule": "* * * * *", "jobTemplate": {"spec": job("", json!({}))["spec"]}});
        ns.apply(
            json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "tick"}, "spec": spec}),
        )
        .await;
        // A run that it has missed starts at once, so the test need not wait for the next minute.
        let missed = json!({"status": {"lastScheduleTime": format!("{:.0}", Timestamp::now() - SignedDuration::from_mins(2))}});
        api::<CronJob>(&ns)
            .patch_status("tick", &PatchParams::default(), &Patch::Merge(missed))
            .await
            .unwrap();
        eventually("a Job has succeeded", async || {
            api::<Job>(&ns)
                .list(&ListParams::default())
                .await
                .unwrap()
                .into_iter()
                .find_map(|job| job.status?.succeeded)
        })
        .await;
    });
}

#[test]
fn a_daemon_set_runs_on_its_nodes_even_if_they_are_cordoned() {
    in_namespace("daemons", async |ns| {
        let cordoned = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "cordoned"}, "spec": {"unschedulable": true}});
        Api::<Node>::all(ns.cluster.client())
            .create(&PostParams::default(), &from_value(cordoned).unwrap())
            .await
            .unwrap();
        ns.cluster.add_node("cordoned", &[("daemons", "yes")]).await.unwrap();
        ns.cluster.add_node("open", &[("daemons", "yes")]).await.unwrap();
        let mut daemons = workload("DaemonSet", "agent", json!({}));
        daemons["spec"]["template"]["spec"]["nodeSelector"] = json!({"daemons": "yes"});
        ns.apply(daemons).await;
        until(&api::<DaemonSet>(&ns), "agent", "/status/numberReady", json!(2)).await;
    });
}

#[test]
fn a_stateful_set_gets_pods_and_bound_claims_which_can_be_deleted_once_unused() {
    in_namespace("stateful", async |ns| {
        let (sets, claims) = (api::<StatefulSet>(&ns), api::<PersistentVolumeClaim>(&ns));
        let templates = [claim("data", None, "1Gi"), claim("logs", Some("of-some-cloud"), "1Gi")];
        let spec = json!({"replicas": 2, "serviceName": "db", "volumeClaimTemplates": templates});
        ns.apply(workload("StatefulSet", "db", spec)).await;
        until(&sets, "db", "/status/readyReplicas", json!(2)).await;
        until(&claims, "logs-db-1", "/status/phase", json!("Bound")).await;
        let bound = until(&claims, "data-db-0", "/status/phase", json!("Bound")).await;

        ns.apply(claim("data-db-0", None, "2Gi")).await;
        until(&claims, "data-db-0", "/status/capacity/storage", json!("2Gi")).await;

        claims.delete("data-db-0", &DeleteParams::default()).await.unwrap();
        sets.delete("db", &DeleteParams::default()).await.unwrap();
        until(&claims, "data-db-0", "", Value::Null).await;
        let volumes = Api::<PersistentVolume>::all(ns.cluster.client());
        until(&volumes, bound["spec"]["volumeName"].as_str().unwrap(), "", Value::Null).await;
    });
}

#[test]
fn a_claim_gets_the_volume_that_was_made_for_its_class_by_hand() {
    in_namespace("by-hand", async |ns| {
        let spec = json!({
            "storageClassName": "manual",
            "capacity": {"storage": "5Gi"},
            "accessModes": ["ReadWriteOnce"],
            "hostPath": {"path": "/data"},
        });
        let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": spec});
        ns.cluster.apply(&volume).await.unwrap();
        until(
            &Api::<PersistentVolume>::all(ns.cluster.client()),
            "disk",
            "/status/phase",
            json!("Available"),
        )
        .await;
        ns.apply(claim("data", Some("manual"), "1Gi")).await;
        until(&api::<PersistentVolumeClaim>(&ns), "data", "/spec/volumeName", json!("disk")).await;
    });
}

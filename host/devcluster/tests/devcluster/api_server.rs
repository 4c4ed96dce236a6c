use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, ServiceAccount};
use kube::{
    Api, Client, Config,
    api::{DeleteParams, ListParams, PostParams, WatchEvent, WatchParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::{Value, json};
use tenon_devcluster::{ControlPlane, Error, Revision};

use crate::support::{Namespace, crd, eventually, in_namespace};

#[test]
fn a_service_account_token_has_only_the_rights_that_rbac_grants() {
    in_namespace("rbac", async |ns| {
        ns.apply(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "app"}})).await;
        let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}});
        let accounts = Api::<ServiceAccount>::namespaced(ns.cluster.client(), ns.name);
        let reply: Value =
            accounts.create_subresource("token", "app", &PostParams::default(), &request).await.unwrap();

        let kubeconfig = Kubeconfig::read_from(ns.cluster.kubeconfig()).unwrap();
        let mut config =
            Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        assert!(config.root_cert.is_some() && !config.accept_invalid_certs);
        config.proxy_url = None;
        config.auth_info.token = Some(reply["status"]["token"].as_str().unwrap().into());
        let maps = Api::<ConfigMap>::namespaced(Client::try_from(config).unwrap(), ns.name);
        let refused = maps.list(&ListParams::default()).await.unwrap_err();
        assert!(matches!(&refused, kube::Error::Api(status) if status.code == 403), "{refused}");

        ns.apply(json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": {"name": "app"},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": "app", "namespace": ns.name}],
        }))
        .await;
        eventually("the account may list", async || maps.list(&ListParams::default()).await.ok()).await;
    });
}

#[test]
fn a_kind_can_be_used_as_soon_as_its_crd_is_applied() {
    in_namespace("late-crd", async |ns| {
        let gizmo =
            json!({"apiVersion": "example.com/v1", "kind": "Gizmo", "metadata": {"name": "g"}, "size": 3});
        let unknown = ns.cluster.apply(&gizmo).await.unwrap_err();
        assert_eq!(unknown.to_string(), "cannot find the kind Gizmo in example.com/v1");
        ns.cluster.apply(&crd("Gizmo")).await.unwrap();
        assert_eq!(ns.apply(gizmo).await["size"], 3);
    });
}

#[test]
fn what_cannot_be_applied_is_refused_with_the_cause() {
    in_namespace("refused", async |ns| {
        let nameless = ns.cluster.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap"})).await;
        assert!(matches!(nameless, Err(Error::Unidentified("metadata.name"))));

        let mut clash = crd("Clash");
        clash["spec"]["names"]["kind"] = json!("Gadget");
        let message = ns.cluster.apply(&clash).await.unwrap_err().to_string();
        assert!(message.contains("clashs.example.com") && message.contains("already in use"), "{message}");
    });
}

#[test]
fn the_children_of_a_deleted_custom_object_are_collected() {
    in_namespace("garbage", async |ns| {
        let gadget = json!({"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": {"name": "g"}});
        let uid = ns.apply(gadget).await["metadata"]["uid"].take();
        let owner = json!({"apiVersion": "example.com/v1", "kind": "Gadget", "name": "g", "uid": uid});
        let metadata = json!({"name": "child", "ownerReferences": [owner]});
        ns.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await;

        let gadgets = kube::core::Request::new("/apis/example.com/v1/namespaces/garbage/gadgets");
        ns.cluster
            .client()
            .request_text(gadgets.delete("g", &DeleteParams::default()).unwrap())
            .await
            .unwrap();
        let maps = Api::<ConfigMap>::namespaced(ns.cluster.client(), ns.name);
        eventually("the child is gone", async || {
            maps.get_opt("child").await.unwrap().is_none().then_some(())
        })
        .await;
    });
}

#[tokio::test]
async fn an_outage_expires_watches_and_keeps_data_and_nodes() {
    let cluster = ControlPlane::builder().nodes(1).controller_manager(false).start().await.unwrap();
    let ns = Namespace::create(&cluster, "outage").await;
    ns.apply_pod("before", json!({}), json!({})).await;
    let before = ns.pod_with("before", "Ready", "True").await;

    cluster.stop_api_server().await;
    assert!(ns.pods().get("before").await.is_err());
    let hidden = cluster.cut_off_clients().await.unwrap();
    ns.apply_pod("during", json!({}), json!({})).await;
    assert!(hidden.apiserver_version().await.is_ok());
    assert!(ns.pods().get("before").await.is_err());
    cluster.start_api_server().await.unwrap();

    let version = before["metadata"]["resourceVersion"].as_str().unwrap();
    let event = ns.pods().watch(&WatchParams::default(), version).await.unwrap().boxed().try_next().await;
    assert!(matches!(&event, Ok(Some(WatchEvent::Error(status))) if status.code == 410), "{event:?}");
    let during = ns.pod_with("during", "Ready", "True").await;
    assert_ne!(during["status"]["podIP"], before["status"]["podIP"]);
    assert_eq!(ns.pod_with("before", "Ready", "True").await, before);

    let dir = cluster.kubeconfig().parent().unwrap().to_owned();
    cluster.shutdown().await;
    assert_eq!(crate::lifetime::processes_using(&dir), Vec::<String>::new());
    assert!(!dir.exists());
}

#[tokio::test]
async fn a_restore_loses_later_writes_and_rewinds_or_bumps_the_version() {
    let cluster = ControlPlane::builder().controller_manager(false).start().await.unwrap();
    let maps = Api::<ConfigMap>::default_namespaced(cluster.client());
    let put = async |value: usize| {
        let data = json!({"value": value.to_string()});
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}, "data": data});
        let stored = cluster.apply(&map).await.unwrap();
        stored["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap()
    };
    put(0).await;
    let (saved, snapshot) = (maps.get("m").await.unwrap(), cluster.snapshot().await.unwrap());
    for revision in [Revision::Bumped, Revision::Rewound] {
        let mut lost = 0;
        for value in 1..50 {
            lost = put(value).await;
        }
        cluster.restore(&snapshot, revision).await.unwrap();
        cluster.start_api_server().await.unwrap();
        assert_eq!(maps.get("m").await.unwrap(), saved);
        assert_eq!(put(50).await > lost, revision == Revision::Bumped);
    }
}

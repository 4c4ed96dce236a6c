use nifi_double::Status::Connected;

use super::*;
use crate::listing::{self, Listed, Member};

fn pass_with(spec: Value) -> (Scene, Report) {
    let mut scene = Scene::beside();
    scene.node(3, "DownscaleRequired", Some(Connected));
    scene.patch(json!({"spec": spec}));
    let report = scene.pass();
    (scene, report)
}

fn listeners(all: &[(&str, i64)]) -> Value {
    let all: Vec<_> = all.iter().map(|(kind, port)| json!({"type": kind, "containerPort": port})).collect();
    json!({"listenersConfig": {"internalListeners": all}})
}

#[test]
fn the_spec_decides_the_host_and_port() {
    let usual = |port| format!("{DOMAIN}:{port}");
    for (spec, expected) in [
        (listeners(&[("http", 1), ("https", 2), ("https", 3)]), usual(2)),
        (listeners(&[("http", 1), ("http", 2), ("s2s", 3)]), usual(2)),
        (listeners(&[("cluster", 1), ("s2s", 2)]), usual(1)),
        (json!({"service": {"serviceTemplate": "x-%s"}}), "x-demo.data.svc.cluster.local:8080".into()),
        (
            json!({"listenersConfig": {"clusterDomain": "a.example", "useExternalDNS": true}}),
            "demo-headless.a.example:8080".into(),
        ),
    ] {
        let url = &pass_with(spec).0.calls()[0].url;
        assert_eq!(*url, format!("http://demo-1-node.{expected}/nifi-api/controller/cluster"));
    }
}

#[test]
fn a_spec_that_gives_no_plain_address_blocks_every_call_and_names_the_field() {
    let domain = |text| json!({"listenersConfig": {"clusterDomain": text}});
    let template = |text| json!({"service": {"serviceTemplate": text}});
    for (spec, field) in [
        (listeners(&[]), "internalListeners is empty"),
        (listeners(&[("http", 70_000)]), "70000 is not a port"),
        (domain("a.example/x?"), "clusterDomain"),
        (domain("x@a.example"), "clusterDomain"),
        (domain("a.example:1#"), "clusterDomain"),
        (template("%s.other.svc/"), "serviceTemplate"),
        (template("plain"), "serviceTemplate"),
        (json!({"clientType": "basic"}), "secretRef.name"),
        (json!({"clientType": "basic", "secretRef": {"name": "a", "namespace": "b"}}), "secretRef.namespace"),
    ] {
        let (scene, report) = pass_with(spec);
        assert!(scene.calls().is_empty() && report.writes.is_empty());
        assert_eq!(warnings(&report), ["ScaleBlocked"]);
        assert!(report.events[0].message.contains(field), "{}", report.events[0].message);
    }
}

#[test]
fn a_dot_in_the_clusters_name_is_named_as_the_cause() {
    let scene = Scene::beside();
    scene.node(3, "DownscaleRequired", Some(Connected));
    let (mut test, status) = (harness_with(crate::policy, &json!({"mode": "beside"})), scene.status());
    test.put_yaml(&include_str!("../../example.yaml").replace("name: demo", "name: demo.eu"));
    test.patch("NifiCluster", "data/demo.eu", json!({"status": status}));
    let report = test.reconcile("tasks", "data/demo.eu");
    assert_eq!(warnings(&report), ["ScaleBlocked"]);
    let message = &report.events[0].message;
    assert!(message.starts_with(r#"metadata.name "demo.eu" has a dot"#), "{message}");
}

#[test]
fn mutual_tls_names_the_controllers_secret() {
    for (mut spec, secret) in [
        (json!({}), "demo-controller"),
        (json!({"nifiControllerTemplate": "op-%s"}), "op-demo"),
        (json!({"nifiControllerTemplate": "op-%s", "controllerUserIdentity": "me"}), "me"),
    ] {
        spec["listenersConfig"] = json!({"sslSecrets": {"tlsSecretName": "other"}});
        let calls = pass_with(spec).0.calls();
        assert_eq!(calls.len(), 2);
        for call in calls {
            assert!(call.url.starts_with("https://"));
            assert_eq!((call.client_certificate.as_deref(), call.auth), (Some(secret), None));
        }
    }
}

#[test]
fn a_login_goes_to_the_node_that_is_called() {
    let (scene, _) = pass_with(json!({"clientType": "basic", "secretRef": {"name": "account"}}));
    let url = format!("https://demo-1-node.{DOMAIN}:8080/nifi-api/access/token");
    let login = Some(http::Auth::FormLogin { secret: "account".into(), url });
    assert_eq!(scene.calls().into_iter().map(|call| call.auth).collect::<Vec<_>>(), [login.clone(), login]);
}

#[test]
fn a_missing_secret_is_a_failed_listing() {
    let mut scene = Scene::beside();
    scene.node(3, "DownscaleRequired", Some(Connected));
    scene.test.on_http(|_| Err(http::SendError::CredentialMissing("no Secret demo-controller".into())));
    let report = scene.pass();
    assert!(report.writes.is_empty() && report.events[0].message.contains("demo-controller"));
    assert_eq!((warnings(&report), scene.requeue(&report)), (vec!["NifiUnreachable"], Some(15)));
}

#[test]
fn of_nodes_at_one_address_the_liveliest_counts_and_then_the_lowest_uuid() {
    let members = [
        ("a", Listed::Offloaded),
        ("d", Listed::Connecting),
        ("b", Listed::Disconnected),
        ("c", Listed::Connecting),
    ];
    let members = members.map(|(uuid, status)| Member { id: 3, uuid: uuid.into(), status });
    assert_eq!(listing::find(&members, 3).unwrap().uuid, "c");
}

use std::sync::Arc;

use tenon_model::is_dns_label;

use super::*;
use crate::rbac::OfflineDiscovery;

fn grant(namespaces: &[&str]) -> Grant {
    let types = [("v1", "Pod"), ("a.test/v1", "Pool"), ("v1", "Node")];
    let kinds =
        types.map(|(api_version, kind)| json!({"alias": kind, "apiVersion": api_version, "kind": kind}));
    let webhooks =
        types.map(|(_, kind)| json!({"name": kind.to_lowercase(), "type": "validating", "kind": kind}));
    let manifest = json!({
        "manifestVersion": 1, "name": "m", "version": "1", "controllers": [], "kinds": kinds, "webhooks": webhooks,
    });
    let manifest = Arc::new(Manifest::parse(&manifest.to_string()).unwrap());
    let namespaces: Vec<_> = namespaces.iter().map(ToString::to_string).collect();
    Grant::new("p", manifest, &json!({})).unwrap().in_namespaces(&namespaces).unwrap()
}

fn registration(cert_manager: bool) -> Registration {
    Registration::new("p", Endpoint::Service { namespace: "host".into(), port: 9443, cert_manager })
}

fn validating(registration: &Registration, grant: &Grant) -> Value {
    let offline = OfflineDiscovery::new(&grant.manifest);
    let [_, validating] = registration.configurations(grant, |kind| offline.served(kind));
    validating
}

#[test]
fn webhooks_are_limited_to_the_policys_namespaces_and_never_hold_up_the_clusters_own_pods() {
    let limits = |namespaces| {
        let configuration = validating(&registration(false), &grant(namespaces));
        let limit = |at: usize| &configuration["webhooks"][at]["namespaceSelector"]["matchExpressions"][0];
        json!([0, 1, 2].map(|at| limit(at)["operator"].as_str().map(|it| json!({it: limit(at)["values"]}))))
    };
    assert_eq!(limits(&[]), json!([{"NotIn": ["kube-node-lease", "kube-system", "host"]}, null, null]));
    assert_eq!(limits(&["b", "a"]), json!([{"In": ["a", "b"]}, {"In": ["a", "b"]}, null]));
    assert_ne!(digest(&grant(&["a"])), digest(&grant(&["a", "b"])));
}

#[test]
fn the_host_gets_rights_only_to_named_objects_and_none_with_cert_manager() {
    let (grant, operator) = (grant(&[]), Operator { account: "tenon", shard: "default" });
    let rules = |cert_manager| -> Vec<Value> {
        let objects = registration(cert_manager).serving(&grant.manifest, operator);
        objects
            .iter()
            .filter_map(|it| it["rules"].as_array())
            .flatten()
            .map(|it| it["resourceNames"].clone())
            .collect()
    };
    assert_eq!(rules(false), [json!(["tenon-p-webhooks"]), json!(["tenon-p-webhooks"])]);
    assert_eq!(rules(true), [] as [Value; 0]);
    let annotations = &validating(&registration(true), &grant)["metadata"]["annotations"];
    assert_eq!(annotations["cert-manager.io/inject-ca-from"], "host/tenon-p-webhooks");
}

#[test]
fn every_policy_has_a_name_of_its_own_that_a_service_can_have() {
    let names = ["a".repeat(63), "a".repeat(62), "a.b".into(), "a-b".into()].map(|policy| name(&policy));
    assert!(names.iter().all(|name| is_dns_label(name)), "{names:?}");
    assert_eq!(std::collections::BTreeSet::from(names).len(), 4);
}

//! Decorators, which add to objects that have a controller of their own.

use super::*;

fn decorated() -> Harness {
    let rule = json!({"apiVersion": "v1", "resource": "services", "annotationSelector": {"matchExpressions": [{"key": "watch", "operator": "Exists"}]}});
    let attachments =
        json!([{"apiVersion": "v1", "resource": "configmaps", "updateStrategy": {"method": "InPlace"}}]);
    let controller = json!({
        "apiVersion": "metacontroller.k8s.io/v1alpha1", "kind": "DecoratorController", "metadata": {"name": "watcher"},
        "spec": {"resources": [rule], "attachments": attachments, "hooks": hooks(&["sync", "finalize"], "v1")},
    });
    let (mut test, _) = start(&controller, |name, request| {
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": request["object"]["metadata"]["annotations"]["watch"]}});
        match name {
            "sync" => json!({"attachments": [map], "labels": {"watched": "yes", "old": null}}),
            _ => {
                json!({"finalized": request["attachments"]["ConfigMap.v1"] == json!({}), "labels": {"watched": null}})
            }
        }
    });
    test.put_yaml("{apiVersion: v1, kind: Service, metadata: {name: web, labels: {old: a, own: b}}, status: {loadBalancer: {}}}");
    let uid = service(&test)["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "v1", "kind": "Service", "name": "web", "uid": uid, "controller": true});
    test.put(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "theirs", "ownerReferences": [owner]}}));
    test.settle();
    test
}

fn service(test: &Harness) -> Value {
    test.get("Service", "default/web").unwrap()
}

fn watch(test: &mut Harness, name: Value) -> Vec<Value> {
    test.patch("Service", "default/web", json!({"metadata": {"annotations": {"watch": name}}}));
    test.settle();
    test.list("ConfigMap").iter().map(|map| map["metadata"]["name"].clone()).collect()
}

#[test]
fn an_object_is_decorated_while_it_is_selected_and_cleaned_up_after() {
    let mut test = decorated();
    assert!(test.writes().is_empty());
    assert_eq!(watch(&mut test, json!("probe")), ["probe", "theirs"]);
    let decorated = service(&test);
    assert_eq!(
        (&decorated["metadata"]["labels"], &decorated["status"]),
        (&json!({"own": "b", "watched": "yes"}), &json!({"loadBalancer": {}}))
    );
    assert_eq!(decorated["metadata"]["finalizers"], json!(["metacontroller.io/decoratorcontroller-watcher"]));
    assert_eq!(watch(&mut test, Value::Null), ["theirs"]);
    let metadata = service(&test)["metadata"].take();
    assert_eq!((&metadata["labels"], &metadata["finalizers"]), (&json!({"own": "b"}), &Value::Null));
}

#[test]
fn a_child_of_the_objects_own_controller_is_not_written_even_if_the_hook_names_it() {
    let mut test = decorated();
    watch(&mut test, json!("theirs"));
    assert!(test.writes().iter().all(|write| write.kind == "Service"));
    assert!(!test.events("NotOurs").is_empty());
}

use super::*;
use crate::names::clean;

#[test]
fn a_step_without_sources_writes_nothing() {
    let mut test = Test::new();
    test.clean(json!({}));
    test.settle();
    assert_eq!(test.written(), [""; 0]);
}

#[test]
fn a_source_gets_one_labelled_pinned_and_sized_pod() {
    let mut test = Test::running(0);
    test.sources([1]);
    test.settle();
    let pod = test.object("Pod", PODS[0]);
    let labels = json!({
        "controller": "bitflow",
        "bitflow-step-name": "clean",
        "bitflow-step-type": "one-to-one",
        "bitflow-source-name": "s1",
    });
    assert_eq!(pod["metadata"]["labels"], labels);
    assert_eq!(pod["metadata"]["ownerReferences"][0]["uid"], test.uid(STEP, "clean"));
    let url = "dynamic://bitflow-controller:8888/dataSources/clean-pod-01806293";
    assert_eq!(test.variable(PODS[0], "BITFLOW_SOURCE").unwrap(), url);
    assert_eq!(test.node_of(PODS[0]), "node1");
    let resources =
        json!({"limits": {"cpu": "100m", "memory": "214748365"}, "requests": {"cpu": "0", "memory": "0"}});
    assert_eq!(test.container(PODS[0])["resources"], resources);
    test.restart();
    test.settle();
    assert_eq!(test.written(), ["create Pod default/clean-pod-01806293"]);
}

#[test]
fn placeholders_are_replaced_once_and_only_in_containers() {
    let mut test = Test::new();
    test.config(json!({"extra.env": "DB=my, DB = pg, TAG={BITFLOW_STEP_NAME},, =x, FLAG"}));
    test.source("s1", json!({"x": "y", "a": "b"}));
    let container = json!({
        "name": "main",
        "image": "{DB}",
        "command": ["{{DB}}{OWN}{"],
        "args": ["{BITFLOW_SINGLE_SOURCE_URL}", "{DB}/{NOPE}", "{TAG}"],
        "env": [{"name": "DB", "valueFrom": {"fieldRef": {}}}, {"name": "OWN", "value": "{DB}"}],
    });
    let spec = json!({"containers": [container], "initContainers": [container], "newField": 1});
    test.clean(json!({"template": {"metadata": {"labels": {"app": "a", "controller": "b"}}, "spec": spec}}));
    test.settle();

    let (pod, built) = (test.object("Pod", PODS[0]), test.container(PODS[0]));
    assert_eq!(built["args"], json!(["http://192.0.2.1/s1", "pg/{NOPE}", "{BITFLOW_STEP_NAME}"]));
    assert_eq!((&built["command"][0], &built["image"]), (&json!("{pg}{OWN}{"), &json!("{DB}")));
    let env = built["env"].as_array().unwrap();
    assert_eq!(env[..2], [json!({"name": "DB", "value": "pg"}), json!({"name": "OWN", "value": "pg"})]);
    assert!(env[2..].is_sorted_by_key(|entry| text(&entry["name"])));
    assert_eq!(env.len(), 10);
    for (name, value) in [("TAG", "clean"), ("FLAG", ""), ("BITFLOW_SINGLE_SOURCE_LABELS", "a=b, x=y")] {
        assert_eq!(test.variable(PODS[0], name).unwrap(), value);
    }
    assert_eq!((&pod["spec"]["initContainers"][0], &pod["spec"]["newField"]), (&container, &json!(1)));
    let labels = &pod["metadata"]["labels"];
    assert_eq!([&labels["app"], &labels["controller"]], ["a", "bitflow"]);
}

#[test]
fn settings_choose_the_id_labels_the_api_and_the_config_map() {
    let settings =
        json!({"idLabels": {"by": "us"}, "apiHost": "fd00::1", "apiPort": 80, "configMap": "other"});
    let mut test = Test::with_settings(settings);
    test.config(json!({"resource.limit": "1"}));
    test.put_pod("stray", json!({"by": "us"}), json!({}));
    test.put_pod("theirs", json!({"controller": "bitflow"}), json!({}));
    test.sources([1]);
    test.clean(json!({}));
    test.settle();
    assert_eq!(test.names("Pod"), [PODS[0], "theirs"]);
    assert_eq!(test.object("Pod", PODS[0])["metadata"]["labels"]["by"], "us");
    assert!(test.variable(PODS[0], "BITFLOW_SOURCE").unwrap().starts_with("dynamic://[fd00::1]:80/"));
    assert_eq!(test.container(PODS[0])["resources"]["limits"]["cpu"], "100m");
}

#[test]
fn a_pod_is_not_rebuilt_for_its_source_the_configuration_or_its_failure() {
    let mut test = Test::running(1);
    test.config(json!({"extra.env": "A=b", "schedulers": "random"}));
    test.edit(SOURCE, "s1", json!({"spec": {"url": "tcp://192.0.2.2:1"}}));
    test.edit("Pod", PODS[0], json!({"status": {"phase": "Failed"}}));
    assert_eq!(test.written(), [""; 0]);
}

#[test]
fn editing_a_step_changes_only_what_it_must() {
    let mut test = Test::running(1);
    test.edit(STEP, "clean", json!({"spec": {"outputs": []}}));
    assert_eq!(test.written(), [format!("delete BitflowSource default/{OUTPUT}")]);
    test.edit(STEP, "clean", json!({"spec": {"type": "all-to-one"}}));
    assert_eq!(test.names("Pod"), ["clean-pod"]);

    test.node("node0", "2", "4Gi");
    let template = json!({"spec": {"containers": [{"name": "main", "image": "b"}]}});
    test.edit(STEP, "clean", json!({"spec": {"template": template}}));
    assert_eq!(test.container("clean-pod")["image"], "b");
    assert_eq!(test.node_of("clean-pod"), "node1");
}

#[test]
fn a_pod_with_altered_labels_is_replaced() {
    let mut test = Test::new();
    test.step("gen", json!({"type": "singleton"}));
    test.step("other", json!({"type": "singleton"}));
    test.settle();
    for (label, value) in [("name", "gone"), ("name", "other"), ("type", "one-to-one")] {
        let before = test.uid("Pod", "gen-pod");
        test.edit(
            "Pod",
            "gen-pod",
            json!({"metadata": {"labels": {format!("bitflow-step-{label}"): value}}}),
        );
        assert_ne!(test.uid("Pod", "gen-pod"), before);
    }
}

#[test]
fn a_foreign_pod_keeps_its_name_until_it_goes() {
    let mut test = Test::new();
    test.put_pod("gen-pod", json!({}), json!({}));
    test.step("gen", json!({"type": "singleton"}));
    test.settle();
    assert_eq!(test.written(), [""; 0]);
    let event = &test.events("NameTaken")[0];
    assert!(event.warning && event.object == "default/gen" && event.message.contains("gen-pod"));
    test.remove("Pod", "gen-pod");
    assert_eq!(test.cpus(), ["100m"]);
}

#[test]
fn names_too_long_for_a_label_are_reported_and_skipped() {
    let mut test = Test::running(1);
    test.source(&"s".repeat(64), json!({"x": "y"}));
    test.step(&"a".repeat(64), json!({"type": "singleton"}));
    let (step, outputs) = ("b".repeat(60), output("out", "tcp://:1", json!({"k": "v"})));
    test.step(&step, json!({"type": "singleton", "outputs": outputs}));
    test.start(&format!("{step}-pod"), "10.0.0.7");
    assert_eq!(test.written(), [format!("create Pod default/{step}-pod")]);
    let warned = |reason: &str, step: &str| test.events(reason).iter().any(|event| event.object == key(step));
    assert!(warned("PodSkipped", "clean") && warned("PodSkipped", &"a".repeat(64)));
    assert!(warned("OutputSkipped", &step));
    assert!(test.passes().iter().all(|pass| pass.error.is_none()));
}

#[test]
fn a_failed_create_is_retried_and_holds_up_no_other() {
    let mut test = Test::running(0);
    test.fail(Fault::on("create", "Pod").times(8));
    test.sources(1..=3);
    test.advance(Duration::from_secs(5));
    assert_eq!(test.cpus(), ["50m"; 3]);
    assert!(test.writes().iter().all(|write| write.verb == "create" || write.verb == "status"));
    assert_eq!(test.error(STEP, "clean"), "");
}

#[test]
fn cleaning_replaces_what_a_name_cannot_hold() {
    for (text, name) in [("Raw_Data", "raw-data"), ("_a.b-", "aa.ba"), ("é", "a"), ("aéb", "a-b"), ("", "")]
    {
        assert_eq!(clean(text), name);
    }
}

use super::*;

const SCORE: &str = "score-pod-bcfc0995";

fn score(test: &Test) {
    let outputs = output("out", "tcp://:9000", json!({"stage": "score"}));
    test.step("score", json!({"ingest": ingest("stage", "clean"), "outputs": outputs}));
}

fn chained() -> Test {
    let mut test = Test::running(1);
    score(&test);
    test.start(SCORE, "10.0.0.6");
    test
}

#[test]
fn a_pod_with_an_address_has_an_output_that_its_own_step_ignores() {
    let test = Test::running(1);
    let source = test.object(SOURCE, OUTPUT);
    assert_eq!(source["spec"]["url"], "tcp://10.0.0.5:9000");
    let labels = json!({
        "x": "y",
        "stage": "clean",
        "controller": "bitflow",
        "bitflow-pipeline-depth": "1",
        "bitflow-pipeline-1": "clean",
        "bitflow-step-name": "clean",
        "bitflow-step-type": "one-to-one",
        "bitflow-pod": PODS[0],
        "bitflow-pod-output": "out",
    });
    assert_eq!(source["metadata"]["labels"], labels);
    let owner = &source["metadata"]["ownerReferences"][0];
    assert_eq!(owner["uid"], test.uid(STEP, "clean"));
    assert_eq!([&owner["controller"], &owner["blockOwnerDeletion"]], [true, true]);
    assert_eq!(test.names("Pod"), [PODS[0]]);
}

#[test]
fn steps_chain_in_either_order_of_creation() {
    let mut reversed = Test::new();
    score(&reversed);
    reversed.settle();
    reversed.sources([1]);
    reversed.clean(json!({}));
    reversed.start(PODS[0], "10.0.0.5");
    reversed.start(SCORE, "10.0.0.6");
    for test in [chained(), reversed] {
        let labels = &test.object(SOURCE, "output.score-pod-bcfc0995.out")["metadata"]["labels"];
        let path = ["depth", "1", "2"].map(|key| text(&labels[format!("bitflow-pipeline-{key}")]));
        assert_eq!(path, ["2", "clean", "score"]);
        assert_eq!(test.names("Pod"), [PODS[0], SCORE]);
    }
}

#[test]
fn deleting_a_source_takes_down_the_pipeline() {
    let mut test = chained();
    test.remove(SOURCE, "s1");
    assert_eq!((test.list("Pod"), test.list(SOURCE)), (vec![], vec![]));
}

#[test]
fn a_new_address_changes_the_output_in_place() {
    let mut test = chained();
    test.clear_history();
    test.edit("Pod", PODS[0], json!({"status": {"podIP": null}}));
    assert_eq!(test.written(), [""; 0]);
    test.start(PODS[0], "10.0.0.9");
    assert_eq!(test.written(), [format!("patch BitflowSource default/{OUTPUT}")]);
    assert_eq!(test.fetch("/dataSources/score-pod-bcfc0995"), (200, json!(["tcp://10.0.0.9:9000"])));
}

#[test]
fn an_edited_or_deleted_output_is_put_right() {
    let mut test = Test::running(1);
    let before = test.object(SOURCE, OUTPUT);
    test.edit(SOURCE, OUTPUT, json!({"metadata": {"labels": {"extra": "1", "stage": "other"}}}));
    let after = test.object(SOURCE, OUTPUT);
    assert_eq!(
        ["labels", "uid"].map(|it| &after["metadata"][it]),
        ["labels", "uid"].map(|it| &before["metadata"][it])
    );
    test.remove(SOURCE, OUTPUT);
    assert_eq!(test.object(SOURCE, OUTPUT)["spec"], before["spec"]);
}

#[test]
fn a_foreign_source_with_an_outputs_name_is_left_alone() {
    let mut test = Test::running(0);
    test.source(OUTPUT, json!({"mine": "yes"}));
    test.sources([1]);
    test.start(PODS[0], "10.0.0.5");
    assert_eq!(test.object(SOURCE, OUTPUT)["metadata"]["labels"], json!({"mine": "yes"}));
    assert!(test.events("NameTaken")[0].message.contains(OUTPUT));
}

#[test]
fn a_singleton_inherits_nothing() {
    let mut test = Test::running(1);
    let outputs = output("Raw_Data", "http://old:7000/d?q=1", json!({"k": "v"}));
    test.step("gen", json!({"type": "singleton", "outputs": outputs}));
    test.start("gen-pod", "fd00::5");
    assert_eq!(test.variable("gen-pod", "BITFLOW_SOURCE"), None);
    let source = test.object(SOURCE, "output.gen-pod.raw-data");
    assert_eq!(source["spec"]["url"], "http://[fd00::5]:7000/d?q=1");
    let labels = ["bitflow-pipeline-depth", "bitflow-pod-output", "x"]
        .map(|key| text(&source["metadata"]["labels"][key]));
    assert_eq!(labels, ["1", "Raw_Data", ""]);
    assert_eq!(test.fetch("/dataSources/gen-pod"), (404, json!([])));
}

#[test]
fn a_merge_keeps_shared_labels_and_every_ancestor() {
    let mut test = Test::new();
    let path = json!({"x": "y", "o": "old", "d": "a", "only": "1", "bitflow-pipeline-depth": "1", "bitflow-pipeline-1": "p"});
    test.source("a", path);
    test.source("b", json!({"x": "y", "o": "old", "d": "b"}));
    let outputs = output("out", "tcp://:9000", json!({"o": "new"}));
    test.step("agg", json!({"type": "all-to-one", "ingest": ingest("x", "y"), "outputs": outputs}));
    test.start("agg-pod", "10.0.0.5");
    let metadata = &test.object(SOURCE, "output.agg-pod.out")["metadata"];
    let keys = ["x", "o", "bitflow-pipeline-depth", "bitflow-pipeline-2", "d", "only", "bitflow-pipeline-1"];
    assert_eq!(keys.map(|key| text(&metadata["labels"][key])), ["y", "new", "2", "agg", "", "", ""]);
    assert_eq!(metadata["annotations"]["bitflow.com/ancestors"], "agg,p");
}

#[test]
fn two_merging_steps_do_not_feed_each_other_for_ever() {
    let mut test = Test::new();
    test.sources([1]);
    for step in ["a", "b"] {
        let outputs = output("out", "tcp://:9000", json!({"from": step}));
        test.step(step, json!({"type": "all-to-one", "ingest": ingest("x", "y"), "outputs": outputs}));
    }
    test.settle();
    test.patch("Pod", "default/a-pod", json!({"status": {"podIP": "10.0.0.5"}}));
    test.edit("Pod", "b-pod", json!({"status": {"podIP": "10.0.0.6"}}));
    let expected = json!({"a": ["s1"], "b": ["output.a-pod.out", "s1"]});
    assert_eq!(test.fetch("/matchingSources"), (200, expected));
}

#[test]
fn the_examples_make_a_pipeline() {
    let mut test = Test::new();
    test.put_yaml(include_str!("../../examples/sources.yaml"));
    test.put_yaml(include_str!("../../examples/pipeline.yaml"));
    for _ in 0..3 {
        test.settle();
        for (index, pod) in test.names("Pod").iter().enumerate() {
            test.start(pod, &format!("10.0.0.{index}"));
        }
    }
    assert_eq!((test.list("Pod").len(), test.list(SOURCE).len()), (4, 6));
    assert_eq!(
        test.fetch("/dataSources/report-pod"),
        (200, json!(["tcp://10.0.0.2:9000", "tcp://10.0.0.3:9000"]))
    );
}

#[test]
fn outputs_that_cannot_be_sources_are_reported_and_skipped() {
    let mut test = Test::running(1);
    let entry = |name, value| json!({"name": name, "url": "tcp://:1", "labels": {"k": value}});
    let outputs = [entry("out", "v"), entry("OUT", "v"), entry("a b", "v"), entry("other", "a b")];
    test.edit(STEP, "clean", json!({"spec": {"outputs": outputs}}));
    assert_eq!(test.names(SOURCE), [OUTPUT, "s1"]);
    let message = &test.events("OutputSkipped")[0].message;
    assert!(["[1].name", "[2].name", "[3].labels"].iter().all(|part| message.contains(part)), "{message}");
}

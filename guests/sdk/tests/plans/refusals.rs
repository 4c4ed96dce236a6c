//! Plans that overstep the manifest.

use super::*;

fn child(pass: &Pass, kind: Kind, metadata: Value) -> Result<()> {
    pass.apply(kind, &json!({"metadata": metadata})).map(drop)
}

fn patch(pass: &Pass, patch: Value) -> Result<()> {
    pass.get(MAP, "a")?;
    pass.patch(MAP, "a", &patch).map(drop)
}

const REFUSED: &[(&str, Body)] = &[
    ("declares no kind \"Node\"", |pass| child(pass, Kind::new("v1", "Node"), json!({"name": "a"}))),
    ("does not give Secret the verb apply", |pass| child(pass, SECRET, json!({"name": "a"}))),
    ("does not give App the verb patch", |pass| pass.patch(APP, "app", &json!({})).map(drop)),
    ("does not give Pod the verb delete", |pass| planned(pass.delete(POD, "a"))),
    ("does not give ConfigMap the verb evict", |pass| planned(pass.evict(MAP, "a"))),
    ("App's subresource scale", |pass| planned(pass.patch(APP, "app", &json!({}))?.subresource("scale"))),
    ("may hold only status", |pass| {
        planned(pass.patch(APP, "app", &json!({"spec": {}}))?.subresource("status"))
    }),
    ("declares no finalizer \"a.io/b\"", |pass| planned(pass.add_finalizer(APP, "app", "a.io/b"))),
    ("declares no finalizer \"a.io/b\"", |pass| planned(pass.remove_finalizer(APP, "app", "a.io/b"))),
    ("declares no finalizer \"a.io/b\"", |pass| {
        child(pass, MAP, json!({"name": "a", "finalizers": ["a.io/b"]}))
    }),
    ("did not read the object", |pass| pass.patch(MAP, "a", &json!({})).map(drop)),
    ("did not read the object", |pass| planned(pass.delete(MAP, "a"))),
    ("cannot cross namespaces", |pass| child(pass, MAP, json!({"name": "a", "namespace": "other"}))),
    ("lacks the labels of its kind's selector", |pass| child(pass, SERVICE, json!({"name": "a"}))),
    ("is not a valid name", |pass| child(pass, MAP, json!({"name": "a/b"}))),
    ("malformed annotations", |pass| child(pass, MAP, json!({"name": "a", "annotations": 1}))),
    ("malformed ownerReferences", |pass| child(pass, MAP, json!({"name": "a", "ownerReferences": "x"}))),
    ("finalizers change only by their own steps", |pass| {
        patch(pass, json!({"metadata": {"finalizers": null}}))
    }),
    ("metadata.resourceVersion is not", |pass| patch(pass, json!({"metadata": {"resourceVersion": null}}))),
    ("metadata is not an object", |pass| patch(pass, json!({"metadata": []}))),
    ("not a JSON object", |pass| patch(pass, json!([]))),
    ("not a JSON object", |pass| pass.set_status(&"ready").map(drop)),
    ("does not apply to this step", |pass| planned(pass.create(MAP, &named("a"))?.adopt())),
    ("no member cluster", |pass| planned(pass.apply(MAP, &named("a"))?.cluster("east"))),
    ("the reason must be one word", |pass| planned(pass.emit("two words", ""))),
];

thread_local! {
    static CASE: Cell<usize> = const { Cell::new(0) };
}

#[test]
fn one_bad_step_refuses_the_whole_plan_and_says_why() {
    for (index, (cause, _)) in REFUSED.iter().enumerate() {
        CASE.set(index);
        let report = once(&mut start(|pass| {
            pass.apply(MAP, &named("fine"))?;
            pass.emit("Fine", "");
            REFUSED[CASE.get()].1(pass)
        }));
        let error = report.error.unwrap_or_default();
        assert!(
            error.starts_with("plan refused") && error.contains(cause),
            "wanted {cause:?}, got {error:?}"
        );
        assert!(report.writes.is_empty() && report.events.is_empty(), "{cause}");
    }
}

#[test]
fn an_http_handler_learns_nothing_about_secrets() {
    let status = |body| {
        let request = tenon_sdk::testing::http::Incoming {
            method: "GET".into(),
            path: "/".into(),
            headers: Vec::new(),
            body: Vec::new(),
            peer: String::new(),
        };
        start(body).request(request).status
    };
    fn probe(pass: &Pass, kind: Kind) -> Result<()> {
        pass.is_applied(kind, &json!({"metadata": {"name": "a", "namespace": "default"}})).map(drop)
    }
    assert_eq!(status(|pass| probe(pass, MAP)), 200);
    assert_eq!(status(|pass| probe(pass, SECRET)), 500);
    assert_eq!(status(|pass| Ok(pass.query(SECRET).all_namespaces().list().map(drop)?)), 500);
}

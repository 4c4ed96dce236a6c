//! The kinds that histories are about, and the fields that they change.

use std::sync::LazyLock;

use serde_json::{Value, json};
use tenon_tests::{CLAIM, CONFIG_MAP, DEPLOYMENT, JOB, Kind, SECRET, SERVICE};

use crate::player::GIZMO;

pub(crate) struct Shape {
    pub(crate) kind: Kind,
    pub(crate) slots: Vec<Slot>,
}

/// A field that is set as a whole. Any choice of values for a shape's slots makes a valid object.
pub(crate) struct Slot {
    pub(crate) path: String,
    /// None of them contains another.
    pub(crate) values: Vec<Value>,
    /// What it holds when nobody sets it. Null is nothing.
    pub(crate) default: Value,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Field,
    /// A key of a map of strings.
    Key,
    /// A field that the API server leaves out when it is empty.
    Omitted,
    /// A field that the policy never sets.
    Theirs,
}

fn slot(role: Role, path: &str, values: Value) -> Slot {
    let values = values.as_array().cloned().unwrap_or_default();
    Slot { path: path.into(), values, default: Value::Null, role }
}

fn field(path: &str, values: Value) -> Slot {
    slot(Role::Field, path, values)
}

fn defaulted(path: &str, values: Value, default: Value) -> Slot {
    Slot { default, ..field(path, values) }
}

fn keys(map: &str, names: &[&str]) -> Vec<Slot> {
    // They are Base64 too.
    names.iter().map(|name| slot(Role::Key, &format!("{map}/{name}"), json!(["b25l", "dHdv", ""]))).collect()
}

fn atomic_maps() -> Value {
    json!([{"disk": "ssd"}, {"disk": "hdd", "zone": "a"}, {"zone": "b"}])
}

fn deployment() -> Vec<Slot> {
    let pod = |path: &str| format!("spec/template/spec/{path}");
    let app = |path: &str| pod(&format!("containers/name=app/{path}"));
    let rolling = |surge: Value| json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge}});
    let variables =
        json!([{"value": "a"}, {"value": "b"}, {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]);
    vec![
        defaulted("spec/strategy", json!([{"type": "Recreate"}, rolling(json!(2))]), rolling(json!("25%"))),
        field("spec/minReadySeconds", json!([5, 10])),
        Slot { default: json!(1), ..slot(Role::Theirs, "spec/replicas", json!([0, 3, 7])) },
        slot(Role::Theirs, "spec/template/metadata/annotations/restartedAt", json!(["noon", "night"])),
        slot(
            Role::Theirs,
            &pod("containers/name=sidecar"),
            json!([{"image": "proxy:1"}, {"image": "proxy:2"}]),
        ),
        field(&pod("nodeSelector"), atomic_maps()),
        field(&pod("volumes/name=data"), json!([{"emptyDir": {}}, {"configMap": {"name": "data"}}])),
        slot(Role::Omitted, &app("args"), json!([["-v"], ["-q", "-x"], []])),
        field(
            &app("ports/name=http"),
            json!([{"containerPort": 80}, {"containerPort": 81}, {"containerPort": 82}]),
        ),
        field(&app("ports/name=admin"), json!([{"containerPort": 9000}, {"containerPort": 9001}])),
        field(&app("env/name=A"), variables.clone()),
        field(&app("env/name=B"), variables),
        field(&app("readinessProbe"), json!([{"httpGet": {"port": 80}}, {"tcpSocket": {"port": 80}}])),
        field(&app("resources/limits/memory"), json!(["64Mi", "1Gi"])),
    ]
}

fn service() -> Vec<Slot> {
    let ports =
        |port: u16| json!([{"port": port, "targetPort": 8080}, {"port": port + 1, "targetPort": "http"}]);
    vec![
        field("spec/ports/name=web", ports(80)),
        field("spec/ports/name=admin", ports(9000)),
        field("spec/selector", atomic_maps()),
        defaulted("spec/type", json!(["NodePort", "ClusterIP"]), json!("ClusterIP")),
        defaulted("spec/sessionAffinity", json!(["ClientIP", "None"]), json!("None")),
    ]
}

fn job() -> Vec<Slot> {
    vec![
        defaulted("spec/parallelism", json!([0, 2]), json!(1)),
        defaulted("spec/suspend", json!([true, false]), json!(false)),
        field("spec/activeDeadlineSeconds", json!([600, 900])),
    ]
}

fn gizmo() -> Vec<Slot> {
    let weights = json!([{"weight": 0}, {"weight": 2}]);
    let mut slots = vec![
        defaulted("spec/size", json!([0, 1, 5]), json!(1)),
        field("spec/note", json!(["", "a note"])),
        field("spec/tags", json!([[], ["a"], ["b", "a"]])),
        field("spec/selector", atomic_maps()),
        field("spec/free/switch", json!([{}])),
        field("spec/parts/name=a", weights.clone()),
        field("spec/parts/name=b", weights),
        field("spec/routes/host=a", json!([{"target": "x"}, {"target": ""}])),
        field("spec/routes/host=b", json!([{"port": 81, "target": "x"}, {"port": 81, "target": "y"}])),
    ];
    slots.extend(keys("spec/settings", &["a", "b"]));
    slots
}

/// Those with the most ways to go wrong are here twice.
pub(crate) static SHAPES: LazyLock<Vec<Shape>> = LazyLock::new(|| {
    let shapes = [
        (CONFIG_MAP, keys("data", &["a", "b.c", "d"])),
        (SECRET, keys("data", &["user", "token", "password"])),
        (CLAIM, Vec::new()),
        (JOB, job()),
        (SERVICE, service()),
        (DEPLOYMENT, deployment()),
        (DEPLOYMENT, deployment()),
        (GIZMO, gizmo()),
        (GIZMO, gizmo()),
    ];
    let complete = |(kind, mut slots): (Kind, Vec<Slot>)| {
        slots.extend(keys("metadata/labels", &["tier"]));
        slots.push(field("metadata/annotations/note", json!(["", "a note"])));
        Shape { kind, slots }
    };
    shapes.into_iter().map(complete).collect()
});

use tenon_sdk::{
    consist::{Adapter, Done, Item, Scope},
    k8s::api::core::v1::{ConfigMap, Service},
};

use crate::{adapter::*, *};

#[test]
fn batches_are_sorted_never_empty_and_in_order() {
    let mut test = settled(&["a", "b", "c"]);
    ["e", "d"].iter().for_each(|name| test.put(pod(name)));
    test.patch(
        "Pod",
        "default/b",
        json!({"status": {"podIPs": [{"ip": "10.0.0.1"}, {"ip": "x:y"}, {"ip": "fd00::1"}]}}),
    );
    edit(&test, "Pod", "a", json!({"labels": null}));
    test.settle();
    assert_eq!(calls(), ["create_employees d,e", "update_employees b", "delete_employees a"]);
    assert_eq!(current(1)[0].status, "(Some(10.0.0.1), Some(fd00::1))");
}

#[test]
fn a_failed_item_holds_back_no_other_and_is_retried() {
    for interval in [None, Some(7 * SECOND)] {
        let mut test = start(&["a", "b", "c"]);
        backend(|backend| (backend.refused, backend.retry_interval) = (vec!["b", "pool"], interval));
        test.reconcile("probe", "default/web");
        let pass = test.reconcile("probe", "default/web");
        assert_eq!(held(&test), ["a", "c"]);
        assert_eq!(backend(|backend| backend.recorded.take()).unwrap().created.failed[0].id, "b");
        assert_eq!((pass.error.is_some(), pass.events.len()), (interval.is_none(), 0));
        assert_eq!(pass.wake_at, Some(test.now() + interval.unwrap_or(60 * SECOND)));
        backend(|backend| backend.refused.clear());
        test.advance(7 * SECOND);
        assert_eq!(held(&test), ["a", "b", "c"]);
    }
}

#[test]
fn each_error_has_its_own_warning_and_is_recorded() {
    for (method, reason) in [
        ("expected_employer", "GetExpectedEmployerFailed"),
        ("current_employer", "GetCurrentEmployerFailed"),
        ("create_employer", "SyncEmployerFailed"),
        ("expected_employees", "GetExpectedEmployeesFailed"),
        ("current_employees", "GetCurrentEmployeesFailed"),
        ("employee_equal", "SyncEmployeesFailed"),
        ("record_statuses", "RecordStatusesFailed"),
    ] {
        let mut test = settled(&["a"]);
        backend(|backend| (backend.broken, backend.sides[0]) = (vec![method], Default::default()));
        let (pass, message) = (test.reconcile("probe", "default/web"), format!("{method} is broken"));
        let events: Vec<_> = pass.events.iter().map(|it| (&*it.reason, &it.message, it.warning)).collect();
        assert_eq!(events, [(reason, &message, true)]);
        assert_eq!(
            [pass.error, backend(|backend| backend.error.take())],
            [Some(message.clone()), Some(message)]
        );
        assert_eq!(held(&test), ["a"]);
    }
}

#[test]
fn failing_to_record_an_error_is_a_second_warning() {
    let mut test = settled(&[]);
    backend(|backend| backend.broken = vec!["current_employer", "record_error"]);
    let reasons: Vec<_> =
        test.reconcile("probe", "default/web").events.into_iter().map(|it| it.reason).collect();
    assert_eq!(reasons, ["GetCurrentEmployerFailed", "RecordErrorConditionsFailed"]);
}

#[test]
fn an_error_keeps_the_writes_earned_before_it() {
    let mut test = settled(&["old"]);
    backend(|backend| backend.broken = vec!["delete_employees"]);
    edit(&test, "Pod", "old", json!({"labels": null}));
    test.put(pod("new"));
    assert!(test.reconcile("probe", "default/web").error.is_some());
    assert_eq!(held(&test), ["new", "old"]);
}

#[test]
fn an_empty_or_repeated_id_is_an_error() {
    for (id, message) in [("", "an item has an empty id"), ("a", "two items have the id \"a\"")] {
        let mut test = settled(&["a"]);
        backend(|backend| backend.extra = vec![Item::new(id, String::new())]);
        assert_eq!(test.reconcile("probe", "default/web").error.unwrap(), message);
    }
}

#[test]
fn drift_in_the_backend_is_undone_within_a_minute() {
    let mut test = settled(&["a"]);
    backend(|backend| backend.sides[1].clear());
    test.advance(60 * SECOND);
    assert_eq!(calls(), ["create_employees a"]);
}

/// Implements only what it must, and so only observes.
struct Observer;

impl Adapter for Observer {
    type Employer = Value;
    type EmployerStatus = ();
    type EmployeeStatus = String;

    const NAME: &str = "observer";
    const EMPLOYER: Kind = Probe::EMPLOYER;

    fn new(_: &Scope<Self>) -> Result<Self> {
        Ok(Self)
    }

    fn expected_employer(&mut self, _: &Scope<Self>) -> Result<Vec<Item<()>>> {
        Ok(Vec::new())
    }

    fn current_employer(&mut self, _: &Scope<Self>) -> Result<Vec<Item<()>>> {
        Ok(Vec::new())
    }

    fn expected_employees(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<String>>> {
        Ok(scope.pods()?.iter().map(|pod| Item::new(&pod.name, String::new())).collect())
    }

    fn current_employees(&mut self, _: &Scope<Self>) -> Result<Vec<Item<String>>> {
        Ok(current(1))
    }
}

#[test]
fn an_observer_follows_what_another_controller_does_to_the_backend() {
    let mut test = harness(|| Policy::new("observer", "1.0.0").consist::<Observer>(Options::default()));
    test.put(employer("web"));
    test.put(pod("a"));
    test.advance(SECOND);
    assert!(held(&test).is_empty());
    backend(|backend| backend.sides[1].insert("a".into(), String::new()));
    test.advance(60 * SECOND);
    test.delete("Pool", "default/web");
    test.advance(SECOND);
    assert_eq!((held(&test), records(&test)), (vec!["a".into()], [Value::Null, Value::Null]));
    backend(|backend| backend.sides[1].clear());
    test.advance(60 * SECOND);
    assert!(held(&test).is_empty() && test.list("Pool").is_empty());
}

#[test]
fn without_the_lifecycle_pods_are_never_written() {
    let mut test =
        harness(|| Policy::new("probe", "1.0.0").consist::<Probe>(Options::default().without_lifecycle()));
    test.put(employer("web"));
    test.put(pod("a"));
    test.settle();
    assert_eq!(calls(), ["create_employer pool", "create_employees a"]);
    assert!(test.writes().iter().all(|write| write.kind == "Pool"));
}

const CONFIG_MAP: Kind<ConfigMap> = Kind::builtin();

/// Has an item for each key of each selected ConfigMap.
struct Entries;

impl Adapter for Entries {
    type Employer = Service;
    type EmployerStatus = ();
    type EmployeeStatus = String;

    const NAME: &str = "entries";
    const EMPLOYER: Kind<Service> = Kind::builtin();

    fn new(_: &Scope<Self>) -> Result<Self> {
        Ok(Self)
    }

    fn expected_employer(&mut self, _: &Scope<Self>) -> Result<Vec<Item<()>>> {
        Ok(Vec::new())
    }

    fn current_employer(&mut self, _: &Scope<Self>) -> Result<Vec<Item<()>>> {
        Ok(Vec::new())
    }

    fn expected_employees(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<String>>> {
        let items = scope.select(CONFIG_MAP, &["/data"])?.into_iter().flat_map(|(name, map)| {
            map.data.into_iter().flatten().map(move |(key, value)| Item::new(key, value).named(&name))
        });
        Ok(items.collect())
    }

    fn current_employees(&mut self, _: &Scope<Self>) -> Result<Vec<Item<String>>> {
        Ok(current(1))
    }

    fn create_employees(&mut self, _: &Scope<Self>, batch: &[Item<String>]) -> Result<Done> {
        change(1, "create", batch)
    }

    fn delete_employees(&mut self, _: &Scope<Self>, batch: &[Item<String>]) -> Result<Done> {
        change(1, "delete", batch)
    }
}

#[test]
fn config_maps_can_be_employees_and_are_never_written() {
    let mut test = harness(|| {
        Policy::new("entries", "1.0.0").consist::<Entries>(Options::default().employees(CONFIG_MAP))
    });
    let mut service = employer("web");
    (service["apiVersion"], service["kind"]) = ("v1".into(), "Service".into());
    test.put(service);
    test.put_yaml(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: m, labels: {app: web}}, data: {a: one, b: two}}",
    );
    test.settle();
    assert_eq!(current(1), [Item::new("a", "one".into()), Item::new("b", "two".into())]);
    test.delete("ConfigMap", "default/m");
    test.settle();
    assert_eq!(calls(), ["create a,b", "delete a,b"]);
    assert!(test.writes().iter().all(|write| write.kind == "Service"));
}

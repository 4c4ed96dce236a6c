use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use tenon_sdk::{
    Error, Step,
    consist::{Adapter, Done, Item, Outcome, Scope},
    prelude::*,
};

#[derive(Default)]
pub(crate) struct Backend {
    /// Statuses by ID, for the employer and for the employees.
    pub(crate) sides: [BTreeMap<String, String>; 2],
    /// Every batch, as `method id,id`.
    pub(crate) calls: Vec<String>,
    /// The IDs that fail.
    pub(crate) refused: Vec<&'static str>,
    /// The methods that return an error.
    pub(crate) broken: Vec<&'static str>,
    /// Expected besides the selected Pods.
    pub(crate) extra: Vec<Item<String>>,
    pub(crate) retry_interval: Option<Duration>,
    pub(crate) recorded: Option<Outcome<String>>,
    pub(crate) error: Option<String>,
}

pub(crate) fn backend<T>(access: impl FnOnce(&mut Backend) -> T) -> T {
    thread_local!(static BACKEND: RefCell<Backend> = RefCell::default());
    BACKEND.with_borrow_mut(access)
}

fn enter(method: &str) -> Result<()> {
    ensure!(!backend(|backend| backend.broken.contains(&method)), "{method} is broken");
    Ok(())
}

pub(crate) fn current(side: usize) -> Vec<Item<String>> {
    backend(|backend| backend.sides[side].iter().map(|(id, status)| Item::new(id, status.clone())).collect())
}

pub(crate) fn change(side: usize, method: &str, batch: &[Item<String>]) -> Result<Done> {
    enter(method)?;
    backend(|backend| {
        backend
            .calls
            .push(format!("{method} {}", batch.iter().map(|it| &*it.id).collect::<Vec<_>>().join(",")));
        let done: Vec<_> = batch.iter().filter(|item| !backend.refused.contains(&&*item.id)).collect();
        for item in &done {
            backend.sides[side].remove(&item.id);
            if !method.starts_with("delete") {
                backend.sides[side].insert(item.id.clone(), item.status.clone());
            }
        }
        Ok(done.into_iter().collect())
    })
}

/// Expects every selected Pod, ready or not, with its address as the status.
pub(crate) struct Probe;

impl Adapter for Probe {
    type Employer = Value;
    type EmployerStatus = String;
    type EmployeeStatus = String;

    const NAME: &str = "probe";
    const EMPLOYER: Kind = Kind::new("example.com/v1", "Pool");

    fn new(_: &Scope<Self>) -> Result<Self> {
        Ok(Self)
    }

    fn claims(pool: &Value) -> bool {
        pool["spec"]["class"].is_null()
    }

    fn expected_employer(&mut self, _: &Scope<Self>) -> Result<Vec<Item<String>>> {
        enter("expected_employer").map(|()| vec![Item::new("pool", String::new())])
    }

    fn current_employer(&mut self, _: &Scope<Self>) -> Result<Vec<Item<String>>> {
        enter("current_employer").map(|()| current(0))
    }

    fn create_employer(&mut self, _: &Scope<Self>, batch: &[Item<String>]) -> Result<Done> {
        change(0, "create_employer", batch)
    }

    fn delete_employer(&mut self, _: &Scope<Self>, batch: &[Item<String>]) -> Result<Done> {
        change(0, "delete_employer", batch)
    }

    fn expected_employees(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<String>>> {
        enter("expected_employees")?;
        let pods =
            scope.pods()?.iter().rev().map(|pod| Item::new(&pod.name, format!("{:?}", (pod.ip, pod.ipv6))));
        Ok(pods.chain(backend(|backend| backend.extra.clone())).collect())
    }

    fn current_employees(&mut self, _: &Scope<Self>) -> Result<Vec<Item<String>>> {
        enter("current_employees").map(|()| current(1))
    }

    fn employee_equal(&self, expected: &String, current: &String) -> Result<bool> {
        enter("employee_equal").map(|()| expected == current)
    }

    fn create_employees(&mut self, _: &Scope<Self>, batch: &[Item<String>]) -> Result<Done> {
        change(1, "create_employees", batch)
    }

    fn update_employees(&mut self, _: &Scope<Self>, batch: &[Item<String>]) -> Result<Done> {
        change(1, "update_employees", batch)
    }

    fn delete_employees(&mut self, _: &Scope<Self>, batch: &[Item<String>]) -> Result<Done> {
        change(1, "delete_employees", batch)
    }

    fn record_statuses(
        &mut self,
        _: &Scope<Self>,
        _: &Outcome<String>,
        employees: &Outcome<String>,
    ) -> Result<Option<Step>> {
        enter("record_statuses")?;
        backend(|backend| backend.recorded = Some(employees.clone()));
        Ok(None)
    }

    fn record_error(&mut self, _: &Scope<Self>, error: &Error) -> Result<Option<Step>> {
        enter("record_error")?;
        backend(|backend| backend.error = Some(error.to_string()));
        Ok(None)
    }

    fn retry_interval(&self) -> Option<Duration> {
        backend(|backend| backend.retry_interval)
    }
}

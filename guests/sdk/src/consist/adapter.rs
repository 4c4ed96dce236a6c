//! What a backend implements.

use std::time::Duration;

use anyhow::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Outcome, Scope, names, webhook};
use crate::{Kind, Pass, Step};

/// One thing in the backend, such as a listener or an upstream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item<Status> {
    /// What pairs an expected item with a current one. Not empty, and unique in its list.
    pub id: String,
    /// The employee that it stands for. Several items may share one. Ignored on the employer's side.
    pub name: Option<String>,
    /// The adapter's own data.
    pub status: Status,
}

impl<Status> Item<Status> {
    /// An item whose ID is also its employee's name.
    pub fn new(id: impl Into<String>, status: Status) -> Self {
        let id = id.into();
        Self { name: Some(id.clone()), id, status }
    }

    /// Makes it stand for this employee.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Makes it stand for no employee, as a stray entry in the backend does.
    #[must_use]
    pub fn unnamed(self) -> Self {
        Self { name: None, ..self }
    }
}

/// The items of a batch that succeeded. Collect it from them. The rest failed, or are not finished yet.
#[derive(Clone, Debug, Default)]
pub struct Done(pub(super) std::collections::BTreeSet<String>);

impl Done {
    /// None of the batch.
    pub fn none() -> Self {
        Self::default()
    }

    /// The whole batch.
    pub fn all<Status>(batch: &[Item<Status>]) -> Self {
        batch.iter().collect()
    }
}

impl<'a, Status> FromIterator<&'a Item<Status>> for Done {
    fn from_iter<I: IntoIterator<Item = &'a Item<Status>>>(items: I) -> Self {
        Self(items.into_iter().map(|item| item.id.clone()).collect())
    }
}

/// A backend. One value lives for one pass.
///
/// # Changes
///
/// The six methods that create, update and delete get a batch that is sorted by ID and never empty. They run
/// before the plan is written, so they must be safe to repeat. By default they do nothing and fail every item,
/// which suits an adapter that only waits for another controller to make the backend agree.
///
/// # Errors
///
/// An error from any method ends the pass with a Warning and a retry. Writes that the pass has earned so far
/// are still made.
#[expect(unused_variables, reason = "the defaults name their arguments for the documentation")]
pub trait Adapter: Sized + 'static {
    /// The employer, with as many of its fields as the adapter needs.
    type Employer: DeserializeOwned;
    /// The status of the employer's items.
    type EmployerStatus: PartialEq;
    /// The status of the employees' items.
    type EmployeeStatus: PartialEq;

    /// Names the controller, the source of its Events, and the webhook's path.
    const NAME: &'static str;
    /// The employer's kind, which is namespaced.
    const EMPLOYER: Kind<Self::Employer>;
    /// The labels by which an employer opts in.
    const SELECTOR: &'static str = names::OPTED_IN;
    /// The adapter's annotations on the employer, which are removed when it is no longer claimed.
    const ANNOTATIONS: &'static [&'static str] = &[];

    /// Starts a pass.
    fn new(scope: &Scope<Self>) -> Result<Self>;

    /// Whether an employer that has opted in is this adapter's. One that stops being so is cleaned up.
    fn claims(employer: &Self::Employer) -> bool {
        true
    }

    /// The employees that the employer selects, ready or not. By default, those matching its `spec.selector`.
    fn selected(&mut self, scope: &Scope<Self>) -> Result<Vec<String>> {
        Ok(scope.pods()?.iter().map(|pod| pod.name.clone()).collect())
    }

    /// For the [`webhook()`]: the employers that will select a new Pod. By default, the claimed ones whose
    /// `spec.selector` matches it.
    fn employers_for(pass: &Pass, namespace: &str, pod: &Value) -> Result<Vec<String>> {
        webhook::selecting::<Self>(pass, namespace, pod)
    }

    /// What the backend should have for the employer. Not called during cleanup.
    fn expected_employer(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<Self::EmployerStatus>>>;

    /// What the backend has for the employer.
    fn current_employer(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<Self::EmployerStatus>>>;

    /// Whether an employer's item needs no update.
    fn employer_equal(
        &self,
        expected: &Self::EmployerStatus,
        current: &Self::EmployerStatus,
    ) -> Result<bool> {
        Ok(expected == current)
    }

    /// Adds these expected items.
    fn create_employer(&mut self, scope: &Scope<Self>, batch: &[Item<Self::EmployerStatus>]) -> Result<Done> {
        Ok(Done::none())
    }

    /// Makes the backend match these expected items.
    fn update_employer(&mut self, scope: &Scope<Self>, batch: &[Item<Self::EmployerStatus>]) -> Result<Done> {
        Ok(Done::none())
    }

    /// Removes these current items.
    fn delete_employer(&mut self, scope: &Scope<Self>, batch: &[Item<Self::EmployerStatus>]) -> Result<Done> {
        Ok(Done::none())
    }

    /// What the backend should have for the employees. Not called during cleanup.
    fn expected_employees(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<Self::EmployeeStatus>>>;

    /// What the backend has for the employees. A Pod that is in neither list loses its finalizer.
    fn current_employees(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<Self::EmployeeStatus>>>;

    /// Whether an employee's item needs no update.
    fn employee_equal(
        &self,
        expected: &Self::EmployeeStatus,
        current: &Self::EmployeeStatus,
    ) -> Result<bool> {
        Ok(expected == current)
    }

    /// Adds these expected items.
    fn create_employees(
        &mut self,
        scope: &Scope<Self>,
        batch: &[Item<Self::EmployeeStatus>],
    ) -> Result<Done> {
        Ok(Done::none())
    }

    /// Makes the backend match these expected items.
    fn update_employees(
        &mut self,
        scope: &Scope<Self>,
        batch: &[Item<Self::EmployeeStatus>],
    ) -> Result<Done> {
        Ok(Done::none())
    }

    /// Removes these current items. A Pod keeps its finalizer until its item is done.
    fn delete_employees(
        &mut self,
        scope: &Scope<Self>,
        batch: &[Item<Self::EmployeeStatus>],
    ) -> Result<Done> {
        Ok(Done::none())
    }

    /// Reports a pass that had no error, though items may have failed, and clears what [`Self::record_error`]
    /// wrote. Not called once cleanup is complete. If the step that it returns fails, there is a Warning.
    fn record_statuses(
        &mut self,
        scope: &Scope<Self>,
        employer: &Outcome<Self::EmployerStatus>,
        employees: &Outcome<Self::EmployeeStatus>,
    ) -> Result<Option<Step>> {
        Ok(None)
    }

    /// Reports the error that ended a pass.
    fn record_error(&mut self, scope: &Scope<Self>, error: &Error) -> Result<Option<Step>> {
        Ok(None)
    }

    /// How soon to try failed items again. Without it they fail the pass, and the host backs off.
    fn retry_interval(&self) -> Option<Duration> {
        None
    }

    /// The longest time between passes, so that changes made in the backend are undone. A minute by default.
    fn resync_interval(&self) -> Option<Duration> {
        Some(Duration::from_secs(60))
    }
}

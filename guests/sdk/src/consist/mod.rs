//! Keep a system outside the cluster in step with an object and the objects that it selects.
//!
//! The reconciled object is the *employer*, and those that it selects are its *employees*: a Service and its
//! Pods, usually. An [`Adapter`] says which [`Item`]s each side should have in the backend and which it has,
//! and makes the changes. The driver compares them, and holds the employer and its Pods with finalizers for as
//! long as the backend uses them. The names on objects are those of KusionStack's resourceconsist.
//!
//! Add an adapter with [`Policy::consist`], and its admission hook with `.serve(consist::webhook::<A>)`.

mod adapter;
mod driver;
mod error;
mod expectations;
mod handshake;
mod names;
mod pod;
mod scope;
mod sync;
mod webhook;

pub use adapter::{Adapter, Done, Item};
pub use names::lifecycle_finalizer;
pub use pod::Pod;
pub use scope::Scope;
pub use sync::{Batch, Outcome};
pub use webhook::webhook;

use crate::{Can, Controller, Kind, Pass, Policy};

/// How the driver treats an adapter's employees. By default they are Pods in the policy's own cluster.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Options {
    employees: Kind,
    further_fields: Option<&'static [&'static str]>,
    in_members: bool,
    lifecycle: bool,
    record_expected: bool,
    record_lifecycle: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            employees: pod::POD,
            further_fields: None,
            in_members: false,
            lifecycle: true,
            record_expected: false,
            record_lifecycle: false,
        }
    }
}

impl Options {
    /// Employees are of this kind. Only Pods are ever written to.
    pub fn employees<T>(self, kind: Kind<T>) -> Self {
        Self { employees: kind.cast(), ..self }
    }

    /// Caches only the fields of employees that the driver reads, and these.
    pub fn fields(self, further: &'static [&'static str]) -> Self {
        Self { further_fields: Some(further), ..self }
    }

    /// If the policy has member clusters, employees are there, and are named `<name>#<cluster>`.
    pub fn in_members(self) -> Self {
        Self { in_members: true, ..self }
    }

    /// Gives Pods no key and no finalizer.
    pub fn without_lifecycle(self) -> Self {
        Self { lifecycle: false, ..self }
    }

    /// Lists the Pods that have the employer's key in an annotation on the employer.
    pub fn record_expected(self) -> Self {
        Self { record_expected: true, ..self }
    }

    /// Lists the Pods that have the employer's finalizer in an annotation on the employer.
    pub fn record_lifecycle(self) -> Self {
        Self { record_lifecycle: true, ..self }
    }

    fn follows_lifecycle(&self) -> bool {
        self.lifecycle && (self.employees.api_version(), self.employees.name()) == ("v1", "Pod")
    }
}

impl Policy {
    /// Adds a controller that drives this adapter, with the rights that the driver needs on both kinds.
    pub fn consist<A: Adapter>(mut self, options: Options) -> Self {
        self.served_webhooks.push(webhook::declaration::<A>());
        let mut employees = options.employees.can([Can::Read]);
        if options.follows_lifecycle() {
            employees =
                options.employees.can([Can::Read, Can::Patch]).finalizer(names::ANY_LIFECYCLE_FINALIZER);
        }
        if let Some(further) = options.further_fields {
            employees = employees.fields(pod::FIELDS).fields(scope::MARK_FIELDS).fields(further);
        }
        if options.in_members {
            employees = employees.in_members();
        }
        let reconcile = move |pass: &Pass, employer| driver::reconcile::<A>(pass, employer, options);
        let controller = Controller::new(A::NAME, A::EMPLOYER, reconcile);
        self.controller(controller.selector(A::SELECTOR).finalizer(names::CLEAN_FINALIZER))
            .uses(A::EMPLOYER.can([Can::Patch]).finalizer(names::ANY_CLEAN_FINALIZER))
            .uses(employees)
    }
}

//! A ready-made controller for a parent object and the children that it is made of.
//!
//! Each pass of a [`Composite`] fills in defaults, validates, writes a first status, looks after the finalizer,
//! ensures its [`Operand`]s in dependency order (or deletes them in reverse), and derives the status.
//!
//! ```
//! use tenon_sdk::{composite::{Composite, Operand}, prelude::*};
//!
//! const SITE: Kind<Object<Value>> = Kind::new("example.com/v1", "Site");
//! const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
//!
//! fn pages(site: &Object<Value>) -> Value {
//!     json!({"metadata": {"name": site.metadata.name}, "data": site.spec["pages"]})
//! }
//!
//! fn policy() -> Policy {
//!     let site = Composite::new("site", SITE).operand(Operand::child("pages", CONFIG_MAP, pages));
//!     Policy::new("site", "1.0.0").composite(site)
//! }
//!
//! let mut test = tenon_sdk::testing::harness(policy);
//! test.put_yaml("{apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {pages: {home: hi}}}");
//! test.settle();
//! assert_eq!(test.get("ConfigMap", "default/a").unwrap()["data"]["home"], "hi");
//! ```

mod levels;
mod lifecycle;
mod operand;
mod refusal;
mod walk;
mod work;

use std::time::Duration;

use anyhow::Result;
pub use operand::Operand;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub use work::Work;

use crate::{
    Can, Controller, Kind, Object, Pass, Policy,
    conditions::{Condition, State},
};

/// How children are removed when their parent is deleted. It can be a field of the policy's settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cleanup {
    /// The garbage collector removes them, in any order.
    #[default]
    OwnerReference,
    /// A finalizer holds the parent until its operands have gone, dependents first.
    Finalizer,
}

/// Where a pass left the parent. The first that fits applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// No operand ran.
    Suspended,
    /// The parent is being deleted.
    Deleting,
    /// An operand's hook returned an error.
    Failed,
    /// An operand is changing, or is not ready.
    Progressing,
    /// Every operand is current and ready.
    Ready,
}

type Initialize<P, Status> = fn(&P, Condition) -> Result<Status>;
type UpdateStatus<P, Status> = fn(&Pass, &P, Phase, &mut Status) -> Result<()>;

/// The lifecycle of one kind of parent, for [`Policy::composite`].
///
/// `Spec` and `Status` should read whatever the CRD admits, leaving judgement to [`Self::validate`]: no hook
/// can run, cleanup included, on a parent that does not fit them.
#[must_use]
pub struct Composite<Spec, Status> {
    name: &'static str,
    kind: Kind<Object<Spec, Status>>,
    defaults: fn(&mut Object<Spec, Status>),
    validate: fn(&Object<Spec, Status>) -> Result<()>,
    initial_condition: Option<State<'static>>,
    initialize: Option<Initialize<Object<Spec, Status>, Status>>,
    finalizer: Option<&'static str>,
    cleanup: Option<fn(&Pass) -> Result<Cleanup>>,
    operands: walk::Operands<Object<Spec, Status>>,
    status: Option<UpdateStatus<Object<Spec, Status>, Status>>,
    error_at: Option<&'static str>,
}

impl<Spec, Status> Composite<Spec, Status> {
    /// A controller of this name for parents of this kind, with no operands yet.
    pub fn new(name: &'static str, kind: Kind<Object<Spec, Status>>) -> Self {
        let initial = State::new("Progressing", true, "Initializing", "Component initializing");
        Self {
            name,
            kind,
            defaults: |_| {},
            validate: |_| Ok(()),
            initial_condition: Some(initial),
            initialize: None,
            finalizer: None,
            cleanup: None,
            operands: walk::Operands::new(),
            status: None,
            error_at: None,
        }
    }

    /// Fills in the spec for every later hook. The stored object never changes.
    pub fn defaults(self, defaults: fn(&mut Object<Spec, Status>)) -> Self {
        Self { defaults, ..self }
    }

    /// An error ends the pass with a `ValidationFailed` Warning. A parent that is being deleted is not checked.
    pub fn validate(self, validate: fn(&Object<Spec, Status>) -> Result<()>) -> Self {
        Self { validate, ..self }
    }

    /// What a parent with no conditions gets first, in place of `Progressing=True` with reason `Initializing`.
    /// `None` skips initialisation, for a kind whose status is someone else's.
    pub fn initial_condition(self, initial_condition: Option<State<'static>>) -> Self {
        Self { initial_condition, ..self }
    }

    /// Builds the first status from the initial condition, where it should hold more than that.
    pub fn initialize(self, initialize: fn(&Object<Spec, Status>, Condition) -> Result<Status>) -> Self {
        Self { initialize: Some(initialize), ..self }
    }

    /// Cleans up by [`Cleanup::Finalizer`], with this `domain/name`.
    pub fn finalizer(self, name: &'static str) -> Self {
        Self { finalizer: Some(name), ..self }
    }

    /// Chooses the strategy on each pass, from the settings, say. Needs [`Self::finalizer`], which is taken
    /// off every parent while the choice is [`Cleanup::OwnerReference`].
    pub fn cleanup(self, choose: fn(&Pass) -> Result<Cleanup>) -> Self {
        Self { cleanup: Some(choose), ..self }
    }

    /// While this holds, no operand is ensured or deleted. The status is still updated.
    pub fn suspend_when(mut self, test: fn(&Object<Spec, Status>) -> bool) -> Self {
        self.operands.is_suspended = test;
        self
    }

    /// Adds an operand. The order of these calls does not matter.
    pub fn operand(mut self, operand: Operand<Object<Spec, Status>>) -> Self {
        self.operands.all.push(operand);
        self
    }

    /// Stops at the first operand that fails or is not ready, where otherwise its whole level would run.
    pub fn serial(mut self) -> Self {
        self.operands.serial = true;
        self
    }

    /// How soon to look again at an operand that is not ready or not gone, unless something that the pass read
    /// changes first. The default is 5 s.
    pub fn retry_interval(mut self, interval: Duration) -> Self {
        self.operands.retry_interval = interval;
        self
    }

    /// Edits the status after the operands have run, even if they failed. It is written only if it differs,
    /// and not at all after an error here.
    ///
    /// While a write is refused, its conditions `Ready` and `Progressing` are `False` whatever this says, with
    /// the reason `WriteFailed` and the cause as their message.
    pub fn status(self, update: fn(&Pass, &Object<Spec, Status>, Phase, &mut Status) -> Result<()>) -> Self {
        Self { status: Some(update), ..self }
    }

    /// Also puts the cause of a refused write at this JSON pointer in the status, such as `/error`, and removes
    /// it afterwards. Needs [`Self::status`].
    pub fn error_at(self, pointer: &'static str) -> Self {
        Self { error_at: Some(pointer), ..self }
    }
}

impl Policy {
    /// Adds a composite's controller, with the rights to its status, its finalizer and each
    /// [`Operand::child`]. The module is refused at load if the operands cannot be put in order.
    pub fn composite<Spec, Status>(mut self, composite: Composite<Spec, Status>) -> Self
    where
        Spec: DeserializeOwned + 'static,
        Status: Clone + Default + Serialize + DeserializeOwned + 'static,
    {
        let Composite { name, kind, finalizer, .. } = composite;
        if composite.cleanup.is_some() && finalizer.is_none() {
            return self.refuse(format!("composite {name}: a choice of cleanup needs a finalizer"));
        }
        if composite.error_at.is_some() && composite.status.is_none() {
            return self.refuse(format!("composite {name}: error_at needs a status hook"));
        }
        let levels = match levels::sort(&composite.operands.all) {
            Ok(levels) => levels,
            Err(error) => return self.refuse(format!("composite {name}: {error}")),
        };
        if composite.initial_condition.is_some() || composite.status.is_some() {
            self = self.uses(kind.can([Can::Status]));
        }
        let children = composite.operands.all.iter().filter_map(|operand| operand.access.clone());
        let policy = children.fold(self, Self::uses);
        let reconcile = move |pass: &Pass, head| composite.reconcile(pass, &levels, &head);
        let controller = Controller::new(name, kind.cast::<lifecycle::Head>(), reconcile);
        policy.controller(finalizer.into_iter().fold(controller, Controller::finalizer))
    }
}

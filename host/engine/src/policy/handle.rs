//! Asking a running policy about one object.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use tenon_model::Key;

use super::{Policy, Shared};
use crate::{Revision, Wakeup, queue::Job};

/// Reaches a policy for as long as that exists, without keeping it alive. The default reaches none.
#[derive(Clone, Default)]
pub struct Handle(Weak<Shared>);

/// How a controller regards a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectStatus {
    /// The object gets passes: the next this soon, or on a change. Zero means queued or running.
    Reconciled(Option<Duration>),
    /// It has the annotation [`PAUSED`](crate::PAUSED).
    Paused,
    /// It does not match the controller's selector.
    Unselected,
    /// The policy sees no such object.
    Absent,
    /// The policy does not work in its namespace.
    Elsewhere,
    /// The key has a namespace and the kind has none, or the other way round.
    Misnamed,
}

impl Policy {
    /// A way to ask about single objects, which stays valid across swaps.
    pub fn handle(&self) -> Handle {
        Handle(Arc::downgrade(&self.shared))
    }
}

impl Handle {
    /// The active revision, and how each of its controllers, in order, regards `key`.
    pub fn statuses(&self, key: &Key) -> Option<(Arc<Revision>, Vec<ObjectStatus>)> {
        let shared = self.0.upgrade()?;
        let revision = shared.current().active.clone();
        let manifest = &revision.spec.grant.manifest;
        let statuses = manifest.controllers.iter().enumerate().map(|(index, controller)| {
            let source = manifest.primary_source(index);
            if revision.is_namespaced(&source) == Some(key.namespace.is_none()) {
                return ObjectStatus::Misnamed;
            }
            match revision.peek(&source, key) {
                None if revision.stores(&source, key.namespace.as_ref()).next().is_none() => {
                    ObjectStatus::Elsewhere
                }
                None => ObjectStatus::Absent,
                Some(object) if !controller.claims(&object) => ObjectStatus::Unselected,
                Some(object) if object.is_paused() => ObjectStatus::Paused,
                Some(_) => ObjectStatus::Reconciled(shared.queue.due(&job(&controller.name, key))),
            }
        });
        let statuses = statuses.collect();
        Some((revision, statuses))
    }

    pub(crate) fn revision(&self) -> Option<Arc<Revision>> {
        Some(self.0.upgrade()?.current().active.clone())
    }

    /// Whether the policy exists, and has all the watches that its passes wait for.
    pub(crate) fn is_synced(&self) -> bool {
        self.0.upgrade().is_some_and(|shared| shared.current().acting().all(|revision| revision.is_synced()))
    }

    /// Queues a pass.
    pub fn wake(&self, controller: &str, key: &Key) {
        if let Some(shared) = self.0.upgrade() {
            shared.queue.push(&job(controller, key), Wakeup::Asked);
        }
    }
}

fn job(controller: &str, key: &Key) -> Job {
    Job { controller: controller.into(), key: key.clone() }
}

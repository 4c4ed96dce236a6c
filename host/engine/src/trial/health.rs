//! Waiting for the children that a canary has changed to be healthy again.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tenon_model::{Object, plan::Target};
use tokio::time::Instant;

use super::effects::Place;
use crate::{Revision, kstatus};

#[derive(Default)]
pub(super) struct Health {
    /// The children that were healthy before the candidate changed them, and are not now.
    awaited: BTreeMap<Place, Awaited>,
    /// The ids of the children that are unhealthy through no change of the candidate's.
    pub(super) excused: BTreeSet<String>,
}

struct Awaited {
    /// In the candidate's terms.
    target: Target,
    progress: Option<i64>,
    progressed_at: Instant,
}

fn is_current(place: &Place, object: Option<&Object>) -> bool {
    object.is_some_and(|object| kstatus::is_current(&place.of(), &object.value()))
}

impl Health {
    /// Takes note of a child before and after a write of the candidate's, real or predicted.
    pub(super) fn excuse_if_unhealthy(&mut self, place: &Place, [before, after]: [Option<&Object>; 2]) {
        if is_current(place, before) {
            self.excused.remove(&place.id());
        } else if after.is_some() && !is_current(place, after) && !self.awaited.contains_key(place) {
            self.excused.insert(place.id());
        }
    }

    /// Takes note of a child that is as the candidate wants it, and not as the active revision does. The change
    /// may have been made under another leader, so a child that is not excused is taken to have been healthy.
    pub(super) fn await_if_unhealthy(&mut self, place: &Place, target: &Target, child: &Object) {
        if !is_current(place, Some(child)) && !self.excused.contains(&place.id()) {
            let awaited = Awaited { target: target.clone(), progress: None, progressed_at: Instant::now() };
            self.awaited.entry(place.clone()).or_insert(awaited);
        }
    }

    /// Looks at each awaited child. Returns one that has made no progress within `deadline`.
    pub(super) fn check(&mut self, candidate: &Revision, deadline: Duration) -> Option<&Place> {
        self.awaited.retain(|place, awaited| {
            let Target { source, key } = &awaited.target;
            // While its watch is down, nothing is known of it.
            if candidate.stores(source, key.namespace.as_ref()).any(|store| store.obstacle().is_some()) {
                awaited.progressed_at = Instant::now();
                return true;
            }
            let Some(child) = candidate.peek(source, key).map(|child| child.value()) else { return false };
            let progress = kstatus::progress(&child);
            if progress > awaited.progress {
                (awaited.progress, awaited.progressed_at) = (progress, Instant::now());
            }
            !kstatus::is_current(&place.of(), &child)
        });
        self.awaited.iter().find(|(_, it)| it.progressed_at.elapsed() >= deadline).map(|(place, _)| place)
    }

    pub(super) fn awaited(&self) -> impl ExactSizeIterator<Item = &Place> {
        self.awaited.keys()
    }
}

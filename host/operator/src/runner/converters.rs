//! The modules that answer one policy's conversions on this replica.
//!
//! A watch of a converted kind cannot sync until conversions are answered, and a revision cannot become active until
//! its watches have. So a module converts as soon as it is compiled. If the spec's module knows a version that the
//! active one does not, the leader names it in `status.converter`, and every replica loads it for that alone.

use tenon_api::{self as api, Status};
use tenon_engine::Converter;

use crate::load::{LoadContext, Loader};

#[derive(Default)]
pub(super) struct Converters {
    /// That of the active revision. It outlasts an unloading, since other clients depend on it too.
    pub(super) active: Option<Converter>,
    /// That of `status.converter`.
    next: Option<Converter>,
    loader: Loader,
}

impl Converters {
    /// Follows status. `restoring` is the loader of the active revision.
    pub(super) fn poll(&mut self, context: &LoadContext, status: &Status, restoring: &Loader) {
        let restored = restoring.compiled().map(|(converter, _)| converter);
        // After a promotion, the next one is needed until it has been compiled again as the active one.
        let is_active_known = restoring.is_idle() || restored.is_some();
        self.active = restored.or(self.active.take());
        self.loader.compile_only(context, status.converter.as_ref());
        let kept = self.next.take().filter(|_| status.converter.is_some() || !is_active_known);
        self.next = self.loader.compiled().map(|(converter, _)| converter).or(kept);
    }

    /// In the order in which they are asked.
    pub(super) fn all(&self) -> Vec<Converter> {
        self.active.iter().chain(&self.next).cloned().collect()
    }

    /// What `status.converter` is to be, given the spec's module if that has been compiled.
    pub(super) fn to_record(
        &self,
        status: &Status,
        spec: Option<(Converter, api::Revision)>,
    ) -> Option<api::Revision> {
        let is_serving = status.active.as_ref().is_some_and(|active| active.definition.serve.is_some());
        let record = match spec {
            Some((converter, record)) => {
                let is_needed = converter.adds_to(self.active.as_ref().filter(|_| is_serving));
                Some(record).filter(|record| is_needed && record.definition.serve.is_some())
            }
            None => status.converter.clone(),
        };
        record.filter(|record| Some(record) != status.active.as_ref())
    }
}

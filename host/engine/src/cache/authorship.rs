//! Which versions of objects came from this host's own writes.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use tenon_model::Object;

const PLACES: usize = 4096;

/// Remembers each object's last write, until another object's takes its place in a table of fixed size.
pub(crate) struct Authorship(Box<[AtomicU64]>);

impl Default for Authorship {
    fn default() -> Self {
        Self((0..PLACES).map(|_| AtomicU64::new(0)).collect())
    }
}

impl Authorship {
    pub(crate) fn note(&self, object: &Object) {
        self.place(object).store(object.version(), Relaxed);
    }

    pub(crate) fn is_ours(&self, object: &Object) -> bool {
        self.place(object).load(Relaxed) == object.version()
    }

    fn place(&self, object: &Object) -> &AtomicU64 {
        let mut hasher = DefaultHasher::new();
        object.uid().hash(&mut hasher);
        &self.0[hasher.finish() as usize % PLACES]
    }
}

//! Watching one policy's passes: each goes into the journal, and is saved whole only if someone is waiting.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::Instant,
};

use parking_lot::Mutex;
use tenon_engine::{Handle, Observer, Report};
use tenon_model::{Grant, Key};
use tenon_preview::recording::{Recording, RecordingError};
use tokio::sync::oneshot;

use crate::{Pass, journal::Journal, summary};
use tenon_api::revision_name;

/// A host's recorders, by their policies' UIDs. A policy that has no object goes by its name.
pub struct PassRecorders {
    /// `None` if it is turned off.
    journal: Option<Arc<Mutex<Journal>>>,
    all: Mutex<HashMap<Arc<str>, Weak<PassRecorder>>>,
}

/// Observes one policy's passes.
pub struct PassRecorder {
    uid: Arc<str>,
    journal: Option<Arc<Mutex<Journal>>>,
    engine: Mutex<Handle>,
    /// The names of the revisions in use, since working one out means hashing its settings.
    revisions: Mutex<Vec<(String, String, Arc<str>)>>,
    /// The kind of each controller that has made a pass, for when there is no engine to ask.
    controllers: Mutex<BTreeMap<String, String>>,
    requests: Mutex<Vec<RecordingRequest>>,
}

/// A request to record the first pass that starts after it.
struct RecordingRequest {
    controller: Option<String>,
    key: Key,
    since: Instant,
    deliver: oneshot::Sender<Result<Recording, RecordingError>>,
}

impl PassRecorders {
    /// `budget` is the memory for all policies' passes, in bytes. With 0, none are kept.
    pub fn new(budget: usize) -> Self {
        Self { journal: (budget > 0).then(|| Arc::new(Journal::new(budget).into())), all: Mutex::default() }
    }

    /// The recorder of the policy with this UID. Its passes are forgotten when the last reference is dropped.
    pub fn of(&self, uid: &str) -> Arc<PassRecorder> {
        self.find(uid).unwrap_or_else(|| {
            let (uid, journal) = (Arc::<str>::from(uid), self.journal.clone());
            let (engine, revisions, controllers, requests) = Default::default();
            let recorder = Arc::new(PassRecorder {
                uid: uid.clone(),
                journal,
                engine,
                revisions,
                controllers,
                requests,
            });
            let mut all = self.all.lock();
            all.retain(|_, recorder| recorder.strong_count() > 0);
            all.insert(uid, Arc::downgrade(&recorder));
            recorder
        })
    }

    pub(crate) fn find(&self, uid: &str) -> Option<Arc<PassRecorder>> {
        self.all.lock().get(uid)?.upgrade()
    }
}

impl PassRecorder {
    /// Names the engine that now makes the policy's passes.
    pub fn attach(&self, engine: Handle) {
        *self.engine.lock() = engine;
    }

    pub(crate) fn engine(&self) -> Handle {
        self.engine.lock().clone()
    }

    pub(crate) fn controllers(&self) -> BTreeMap<String, String> {
        self.controllers.lock().clone()
    }

    fn note_controller(&self, Report { grant, controller, .. }: &Report<'_>) {
        let (manifest, mut known) = (&grant.manifest, self.controllers.lock());
        if !known.contains_key(*controller)
            && let Some(index) = manifest.controllers.iter().position(|it| it.name == *controller)
        {
            known.insert((*controller).into(), grant.kind(&manifest.primary_source(index)).kind.clone());
        }
    }

    pub(crate) fn keeps_a_journal(&self) -> bool {
        self.journal.is_some()
    }

    /// Oldest first.
    pub(crate) fn passes(&self, controller: &str, key: &Key) -> Vec<Pass> {
        let Some(journal) = &self.journal else { return Vec::new() };
        let texts: Vec<_> =
            journal.lock().entries(&self.uid, controller, key).iter().map(|it| it.json.clone()).collect();
        texts.iter().flat_map(|json| serde_json::from_slice(json)).collect()
    }

    /// Has the object's next pass saved. Dropping the receiver takes that back.
    pub(crate) fn record_next(
        &self,
        controller: Option<String>,
        key: Key,
    ) -> oneshot::Receiver<Result<Recording, RecordingError>> {
        let ((deliver, delivery), mut requests) = (oneshot::channel(), self.requests.lock());
        requests.retain(|request| !request.deliver.is_closed());
        requests.push(RecordingRequest { controller, key, since: Instant::now(), deliver });
        delivery
    }

    fn revision(&self, digest: &str, grant: &Grant) -> Arc<str> {
        let mut known = self.revisions.lock();
        if let Some((.., name)) = known.iter().find(|it| it.0 == digest && it.1 == grant.settings) {
            return name.clone();
        }
        let name: Arc<str> =
            revision_name(digest, &serde_json::from_str(&grant.settings).unwrap_or_default()).into();
        // An active revision and a candidate take turns.
        known.truncate(1);
        known.insert(0, (digest.into(), grant.settings.clone(), name.clone()));
        name
    }
}

impl Observer for PassRecorder {
    fn passed(&self, report: &Report<'_>) {
        if let Some(journal) = &self.journal {
            self.note_controller(report);
            let entry = summary::of(report, |digest, grant| self.revision(digest, grant));
            journal.lock().add(&self.uid, report.controller, report.key, entry);
        }
        // Without one, the pass was abandoned and another follows.
        let Some(decision) = report.decision else { return };
        let is_due = |request: &mut RecordingRequest| {
            request.key == *report.key
                && request.since <= report.started
                && request.controller.as_ref().is_none_or(|name| name == report.controller)
        };
        let due: Vec<_> = self.requests.lock().extract_if(.., is_due).collect();
        for request in due.into_iter().filter(|request| !request.deliver.is_closed()) {
            let _no_longer_wanted = request.deliver.send(Recording::capture(report.digest, decision));
        }
    }
}

impl Drop for PassRecorder {
    fn drop(&mut self) {
        self.journal.iter().for_each(|journal| journal.lock().forget(&self.uid));
    }
}

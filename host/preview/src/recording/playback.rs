//! A recording as the [`View`] of a new pass. It sends nothing, and notes whatever it cannot answer.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::future::{BoxFuture, ready};

use super::{
    Comparison, Likeness, Recording, StoredPlan,
    compare::{call_differences, differences},
    parts::Log,
    reads::{Asked, Read},
};
use crate::Reference;
use serde_json::Value;
use tenon_model::{
    Decision, Definition, FailureCause, Grant, GrantError, Key, Manifest, Object, Query, ReadError, Source,
    Type,
    http::{Replies, Request, Response, SendError, changing_calls},
    manifest::Resources,
    pass::{Answer, Input, Pass, Subject, View},
    plan::Target,
    secrets::Secrets,
};

const UNANSWERED: &str = "the recording has no answer to this";

/// Why a module cannot make the recorded pass.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    /// It does not take the recorded settings, or lacks the controller.
    #[error(transparent)]
    Grant(#[from] GrantError),
    /// The controller is for other objects.
    #[error("its controller {0} does not reconcile {1}")]
    Kind(String, Type),
}

/// One replay of a recording by one module.
pub struct Playback {
    recording: Arc<Recording>,
    grant: Arc<Grant>,
    controller: usize,
    is_original: bool,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    replies: Replies,
    /// The positions of the recorded logs that have been asked for again.
    logs: BTreeSet<usize>,
    unanswered: BTreeSet<String>,
    /// Calls whose replies are unknown.
    unsent: Vec<Request>,
}

impl Playback {
    /// Prepares a replay by the module with this manifest and digest.
    pub fn new(recording: Arc<Recording>, manifest: Arc<Manifest>, digest: &str) -> Result<Arc<Self>, Unfit> {
        let settings = recording.settings();
        Self::with_settings(recording, manifest, digest, &settings)
    }

    /// The same with any settings. Other settings make another revision of even the recorded module.
    pub fn with_settings(
        recording: Arc<Recording>,
        manifest: Arc<Manifest>,
        digest: &str,
        settings: &Value,
    ) -> Result<Arc<Self>, Unfit> {
        let are_recorded = *settings == recording.settings();
        let is_original = digest == recording.module.digest && are_recorded;
        let mut grant =
            Grant::new(&recording.policy, manifest, settings)?.in_namespaces(&recording.namespaces)?;
        grant.clusters = recording.clusters.clone();
        if are_recorded {
            grant.settings = recording.settings.get().into();
        }
        if is_original {
            // Which controllers run decides which finalizers a plan may touch.
            grant = grant.with_controllers(&recording.controllers)?;
        }
        let (name, controllers) = (&recording.controller, &grant.manifest.controllers);
        let controller = controllers.iter().position(|known| known.name == *name).ok_or_else(|| {
            let known: Vec<_> = controllers.iter().map(|known| known.name.as_str()).collect();
            GrantError::Controller { name: name.clone(), known: known.join(", ") }
        })?;
        if grant.kind(&grant.manifest.primary_source(controller)).of() != recording.primary {
            return Err(Unfit::Kind(name.clone(), recording.primary.clone()));
        }
        let replies = recording.calls.iter().map(Into::into).collect();
        let (grant, progress) = (grant.into(), Mutex::new(Progress { replies, ..Progress::default() }));
        Ok(Arc::new(Self { recording, grant, controller, is_original, progress }))
    }

    /// A pass with the recorded input. `None` if this module's selectors would give the object none.
    pub fn pass(self: &Arc<Self>) -> Option<Pass> {
        let (recording, manifest) = (&self.recording, &self.grant.manifest);
        let is_claimed = |object: &Arc<Object>| {
            self.grant.kind(&manifest.primary_source(self.controller)).selector.matches(object)
                && manifest.controllers[self.controller].claims(object)
        };
        let subject = Subject {
            controller: self.controller,
            key: recording.key.clone(),
            object: self.primary().cloned(),
        };
        let input = Input {
            subject: Some(subject),
            now: recording.input.now.0,
            seed: recording.input.seed.0,
            last_failures: recording.input.last_failures.clone(),
            spared: recording.input.spared.clone(),
            previous: (recording.input.previous.as_ref()).map(|it| it.previous(&recording.objects)),
        };
        self.primary()
            .is_none_or(is_claimed)
            .then(|| Pass::new(self.grant.clone(), (&recording.limits).into(), input, self.clone()))
    }

    /// Compares what the pass decided with the recording. `None` stands for a module that makes no pass.
    pub fn compare(&self, decision: Option<&Decision>) -> Comparison {
        let no_pass = Err(FailureCause::Host.with("this module's selectors give the object no pass"));
        let replayed = StoredPlan::of(&self.grant, decision.map_or(&no_pass, |decision| &decision.plan));
        let (recording, progress) = (&self.recording, self.progress());
        let is_secret = |object: &&Object| {
            serde_json::from_str::<Type>(object.text()).is_ok_and(|of| of.is_core("Secret"))
        };
        let steps = recording.plan.steps.iter().chain(&replayed.steps);
        let secrets = Secrets::among(
            recording.objects.iter().map(|stored| &*stored.0).filter(is_secret).collect(),
            steps.filter(|step| step.object.of.is_core("Secret")).map(|step| &step.body).collect(),
        );
        let describe = |request: &Request| {
            let call = crate::Call::of(request, None, &secrets);
            format!("call {} {}", call.method, call.url)
        };
        let [recorded, replayed] = [&recording.plan, &replayed].map(|plan| plan.clone().redacted(&secrets));
        let mut differences = differences(&recorded, &replayed, &secrets);
        let recorded: Vec<_> = recording.calls.iter().map(Into::into).collect();
        let [recorded, replayed] =
            changing_calls([&recorded, decision.map_or(&[], |decision| decision.pass.calls())]);
        differences.extend(call_differences(recorded, replayed, describe));
        let reads = progress.unanswered.iter().map(|what| secrets.name(what));
        let unanswered: Vec<_> = reads.chain(progress.unsent.iter().map(describe)).collect();
        let result = match (unanswered.is_empty(), differences.is_empty()) {
            (false, _) => Likeness::Inconclusive,
            (true, false) => Likeness::Different,
            (true, true) => Likeness::Same,
        };
        Comparison { result, differences, unanswered }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn gap(&self, what: &str) -> ReadError {
        self.progress().unanswered.insert(what.into());
        ReadError::Unavailable(UNANSWERED.into())
    }

    fn primary(&self) -> Option<&Arc<Object>> {
        self.recording.input.object.map(|position| &self.recording.objects[position].0)
    }

    fn objects<'a>(&'a self, read: &'a Read) -> impl Iterator<Item = &'a Arc<Object>> {
        read.objects.iter().map(|position| &self.recording.objects[*position].0)
    }

    /// An object that the recorded pass came across, by whatever query.
    fn sighting(&self, asked: &Asked, key: &Key) -> Option<&Arc<Object>> {
        let is_primary = asked.cluster.is_none() && asked.of == self.recording.primary;
        let reads = self.recording.reads.iter();
        let alike = reads.filter(|read| (&read.query.of, &read.query.cluster) == (&asked.of, &asked.cluster));
        let seen = alike.flat_map(|read| self.objects(read));
        self.primary().filter(|_| is_primary).into_iter().chain(seen).find(|object| object.key() == key)
    }
}

impl View for Playback {
    fn is_namespaced(&self, source: &Source) -> Option<bool> {
        let of = self.grant.kind(source).of();
        let known = self.recording.kinds.iter().find(|kind| kind.of == of);
        known.ok_or_else(|| self.gap(&format!("whether {of} is installed"))).ok()?.namespaced
    }

    fn definition(&self, source: &Source) -> Option<Arc<Definition>> {
        let of = self.grant.kind(source).of();
        self.recording.kinds.iter().find(|kind| kind.of == of)?.definition.clone()
    }

    fn read(&self, query: &Query) -> Answer {
        let (asked, reads, filter) = (Asked::of(&self.grant, query), &self.recording.reads, &query.filter);
        let matches = |object: &&Arc<Object>| filter.matches(object) && asked.labels.matches(object);
        // Two reads of one pass may have seen different versions, so the very same query comes first.
        let same = reads.iter().find(|read| read.query == asked);
        let wider = || reads.iter().find(|read| read.error.is_none() && read.query.covers(&asked));
        if let Some(read) = same.or_else(wider) {
            return match &read.error {
                Some(error) => Err(error.into()),
                None => Ok(self.objects(read).filter(matches).cloned().collect()),
            };
        }
        let key = filter.name.clone().map(|name| Key { namespace: filter.namespace.clone(), name });
        match key.and_then(|key| self.sighting(&asked, &key)) {
            Some(object) => Ok(Some(object).into_iter().filter(matches).cloned().collect()),
            None => Err(self.gap(&query.summary(&self.grant))),
        }
    }

    fn pod_log<'a>(
        &'a self,
        pod: &'a Target,
        container: &'a str,
        limit: u32,
    ) -> BoxFuture<'a, Result<Vec<u8>, ReadError>> {
        let place = Reference::to(&self.grant, pod);
        let is_whole = |log: &Log| log.error.is_none() && log.bytes.0.len() < log.limit as usize;
        let fits = |log: &Log| {
            log.pod == place && log.container == container && (log.limit >= limit || is_whole(log))
        };
        let mut fitting = self.recording.pod_logs.iter().enumerate().filter(|(_, log)| fits(log));
        let next = fitting.clone().find(|(index, _)| !self.progress().logs.contains(index));
        Box::pin(ready(match next.or_else(|| fitting.next_back()) {
            None => Err(self.gap(&format!("the log of {place}, container {container}"))),
            Some((index, Log { bytes, error, .. })) => {
                self.progress().logs.insert(index);
                let start = || bytes.0.iter().take(limit as usize).copied().collect();
                error.as_ref().map_or_else(|| Ok(start()), |error| Err(error.into()))
            }
        }))
    }

    fn is_read_only(&self, request: &Request) -> bool {
        self.recording.calls.iter().any(|call| call.request.shows_read_only(request))
    }

    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, SendError>> {
        let mut progress = self.progress();
        let reply = progress.replies.take(&request);
        // After a call that a dry run withheld, the same module is cut short just as it was. Of another,
        // nobody knows what it would have done next.
        if reply.as_ref().is_none_or(|reply| *reply == Err(SendError::Withheld) && !self.is_original) {
            progress.unsent.push(request);
        }
        Box::pin(ready(reply.unwrap_or(Err(SendError::Withheld))))
    }
}

impl Recording {
    /// The settings that the pass had.
    pub fn settings(&self) -> Value {
        serde_json::from_str(self.settings.get()).unwrap_or_default()
    }
}

impl Resources for Recording {
    fn kind_of<'a>(
        &'a self,
        api_version: &'a str,
        plural: &'a str,
    ) -> BoxFuture<'a, Result<Option<String>, String>> {
        let mut kinds = self.kinds.iter().filter(|it| it.of.api_version == api_version);
        let found = kinds.find(|it| it.plural.as_deref() == Some(plural));
        Box::pin(std::future::ready(Ok(found.map(|it| it.of.kind.clone()))))
    }
}

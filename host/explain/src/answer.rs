//! Working out the answer to one request.

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use tenon_api::{ConditionType, ExplanationSpec, ModuleSource, Revision, Status, shard_of};
use tenon_cluster::Connection;
use tenon_engine::{ObjectStatus, PAUSED, Reflector};
use tenon_model::{Key, Object, manifest};
use tenon_preview::recording::{MAX_BYTES, Recording, RecordingError};

use crate::{Controller, Envelope, PassHistory, PassRecorder, PassRecorders, State, error::AnswerError};

/// What a shard's leader answers requests from.
pub struct Context {
    /// As the host's own user.
    pub connection: Connection,
    /// The host's namespace, where requests are made.
    pub namespace: String,
    /// Only requests with this shard's label are answered.
    pub shard: String,
    /// Every `ReconcilePolicy`.
    pub policies: Arc<Reflector>,
    /// Their passes.
    pub recorders: Arc<PassRecorders>,
    /// Their modules, which go with recordings.
    pub modules: Arc<dyn ModuleStore>,
}

/// Where a host keeps the modules that its policies run.
pub trait ModuleStore: Send + Sync {
    /// The module with this digest, if the policy of this name has it.
    fn get<'a>(&'a self, policy: &'a str, digest: &'a str) -> BoxFuture<'a, Option<Vec<u8>>>;
}

/// The object that a request is about, under a policy of this shard.
pub(crate) struct Subject<'a> {
    context: &'a Context,
    spec: &'a ExplanationSpec,
    key: Key,
    policy: Arc<Object>,
    recorder: Arc<PassRecorder>,
}

impl<'a> Subject<'a> {
    pub(crate) fn find(context: &'a Context, spec: &'a ExplanationSpec) -> Result<Self, AnswerError> {
        let name = &spec.policy;
        let policy =
            context.policies.get(&Key::new(None, name)).ok_or_else(|| AnswerError::NoPolicy(name.clone()))?;
        let shard = shard_of(&policy);
        if shard != context.shard {
            return Err(AnswerError::OtherShard { policy: name.clone(), shard: shard.into() });
        }
        let recorder =
            context.recorders.find(&policy).ok_or_else(|| AnswerError::NotStarted(name.clone()))?;
        Ok(Self { context, spec, key: spec.key.as_str().into(), policy, recorder })
    }

    fn status(&self) -> Status {
        self.policy.field("/status").unwrap_or_default()
    }

    pub(crate) fn history(&self) -> Result<PassHistory, AnswerError> {
        let mut controllers = match self.recorder.engine().statuses(&self.key) {
            Some((revision, statuses)) => {
                let manifest = &revision.spec().grant.manifest;
                let each = manifest.controllers.iter().zip(statuses).enumerate();
                let each = each.map(|(index, (controller, standing))| {
                    self.controller(
                        controller,
                        &manifest.kinds[manifest.primary_source(index).kind],
                        standing,
                    )
                });
                each.collect()
            }
            None => self.stopped()?,
        };
        if let Some(wanted) = &self.spec.controller {
            let known: Vec<_> = controllers.iter().map(|it| it.name.clone()).collect();
            controllers.retain(|it| it.name == *wanted);
            if controllers.is_empty() {
                return Err(AnswerError::NoController { wanted: wanted.clone(), known });
            }
        }
        Ok(PassHistory {
            policy: self.spec.policy.clone(),
            key: self.key.clone(),
            at: Timestamp::now(),
            controllers,
        })
    }

    fn controller(
        &self,
        controller: &manifest::Controller,
        kind: &manifest::Kind,
        standing: ObjectStatus,
    ) -> Controller {
        let (passes, of) = (self.recorder.passes(&controller.name, &self.key), &kind.kind);
        let mut next = None;
        let (state, message) = match standing {
            ObjectStatus::Reconciled(due) => {
                next = due;
                match due.is_some_and(|due| due.is_zero()) {
                    _ if !self.recorder.keeps_a_journal() => (
                        State::Forgotten,
                        "forgotten: this host has --explain-memory 0, and keeps no passes".into(),
                    ),
                    false if passes.is_empty() => (
                        State::Forgotten,
                        "forgotten: its passes made room for newer ones; --record causes another".into(),
                    ),
                    _ => (State::Reconciled, "reconciled".into()),
                }
            }
            ObjectStatus::Paused => {
                (State::Paused, format!("paused: it gets no pass while it has the annotation {PAUSED}=true"))
            }
            ObjectStatus::Unselected => {
                (State::Unselected, format!("not selected: it lacks {}", controller.selection().join(" or ")))
            }
            ObjectStatus::Absent if kind.selector.is_empty() => {
                (State::Unknown, format!("unknown: there is no such {of}"))
            }
            ObjectStatus::Absent => {
                (State::Unknown, format!("unknown: there is no such {of} with the labels {}", kind.selector))
            }
            ObjectStatus::Elsewhere => {
                (State::Unknown, "unknown: the policy does not work in that namespace".into())
            }
            ObjectStatus::Misnamed if self.key.namespace.is_some() => {
                (State::Unknown, format!("unknown: a {of} has no namespace, so its key is NAME"))
            }
            ObjectStatus::Misnamed => {
                (State::Unknown, format!("unknown: the key of a {of} is NAMESPACE/NAME"))
            }
        };
        let next_in_seconds = next.map(|wait| wait.as_secs_f64());
        Controller {
            name: controller.name.clone(),
            kind: of.clone(),
            state,
            message,
            next_in_seconds,
            passes,
        }
    }

    /// What is remembered from before the policy stopped.
    fn stopped(&self) -> Result<Vec<Controller>, AnswerError> {
        let why = self
            .status()
            .condition(ConditionType::Ready)
            .map(|ready| format!(": {}", ready.message))
            .unwrap_or_default();
        let message = format!("the policy {} is making no passes{why}", self.spec.policy);
        let known = self.recorder.controllers().into_iter().map(|(name, kind)| Controller {
            passes: self.recorder.passes(&name, &self.key),
            name,
            kind,
            state: State::Stopped,
            message: message.clone(),
            next_in_seconds: None,
        });
        Some(known.collect::<Vec<_>>()).filter(|known| !known.is_empty()).ok_or(AnswerError::Stopped(message))
    }

    /// Causes a pass, unless it is to `wait` for one, and returns that pass's recording when it comes.
    pub(crate) fn record(
        &self,
        wait: bool,
    ) -> Result<impl Future<Output = Result<Recording, AnswerError>> + use<>, AnswerError> {
        let (controllers, mut chosen) = (self.history()?.controllers, self.spec.controller.clone());
        if !wait {
            let gets_passes = |it: &&Controller| matches!(it.state, State::Reconciled | State::Forgotten);
            let able: Vec<_> = controllers.iter().filter(gets_passes).map(|it| it.name.clone()).collect();
            chosen = match &able[..] {
                [only] => Some(only.clone()),
                [] => {
                    let reasons: Vec<_> =
                        controllers.iter().map(|it| format!("{}: {}", it.name, it.message)).collect();
                    return Err(AnswerError::NotReconciled { key: self.key.clone(), reasons });
                }
                _ => return Err(AnswerError::SeveralControllers(able)),
            };
        }
        let delivery = self.recorder.record_next(chosen.clone(), self.key.clone());
        if let Some(controller) = chosen.filter(|_| !wait) {
            self.recorder.engine().wake(&controller, &self.key);
        }
        Ok(async { Ok(delivery.await.map_err(|_| AnswerError::PolicyGone)??) })
    }

    /// Adds what only the operator knows: where the module came from, and its bytes.
    pub(crate) async fn complete(&self, mut recording: Recording) -> (Recording, Vec<u8>) {
        let (status, module) = (self.status(), &mut recording.module);
        module.source = status.revisions().find(|it| it.digest == module.digest).and_then(source);
        let bytes = self.context.modules.get(&self.spec.policy, &module.digest).await;
        (recording, bytes.unwrap_or_default())
    }
}

fn source(revision: &Revision) -> Option<String> {
    let ModuleSource { oci, config_map, file } = &revision.definition.module;
    let oci = oci.as_ref().map(|it| format!("oci://{}", it.reference.trim_start_matches("oci://")));
    oci.or(config_map.as_ref().map(|it| format!("the key {} of the ConfigMap {}", it.key, it.name)))
        .or(file.as_ref().map(|it| format!("the host's file {}", it.path)))
}

/// Slow enough to need a thread of its own.
pub(crate) fn pack(
    history: &PassHistory,
    saved: Option<(Recording, Vec<u8>, String)>,
) -> Result<String, AnswerError> {
    let mut envelope = Envelope { history: serde_json::to_vec(history)?, ..Envelope::default() };
    let Some((recording, module, public_key)) = saved else {
        return Ok(envelope.pack(None)?);
    };
    envelope.recording = serde_json::to_vec(&recording)?;
    if envelope.recording.len() > MAX_BYTES {
        return Err(RecordingError::TooLarge.into());
    }
    envelope.module = module;
    Ok(envelope.pack(Some(&public_key))?)
}

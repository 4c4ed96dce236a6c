//! Working out the answer to one request.

use std::sync::Arc;

use jiff::Timestamp;
use tenon_api::ExplanationSpec;
use tenon_engine::{ObjectStatus, PAUSED};
use tenon_model::{Key, manifest};
use tenon_preview::recording::Recording;

use crate::{Controller, PassHistory, PassRecorder, State, error::AnswerError};

/// The object that a request is about, under a policy of this host.
pub(crate) struct Subject<'a> {
    spec: &'a ExplanationSpec,
    key: Key,
    recorder: Arc<PassRecorder>,
    /// What to say if the policy turns out not to run.
    why_stopped: Option<String>,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(
        spec: &'a ExplanationSpec,
        recorder: Arc<PassRecorder>,
        why_stopped: Option<String>,
    ) -> Self {
        Self { spec, key: spec.key.as_str().into(), recorder, why_stopped }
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
        let why = self.why_stopped.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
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
}

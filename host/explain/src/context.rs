//! What only the operator knows of a request's policy.

use std::sync::Arc;

use futures::future::BoxFuture;
use tenon_api::{ConditionType, ExplanationSpec, ModuleSource, Revision, Status, shard_of};
use tenon_cluster::Connection;
use tenon_engine::Reflector;
use tenon_model::Key;
use tenon_preview::recording::{MAX_BYTES, Recording, RecordingError};

use crate::{Envelope, PassHistory, PassRecorders, answer::Subject, error::AnswerError};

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

impl Context {
    /// What a request is about, and its policy's status.
    pub(crate) fn find<'a>(&self, spec: &'a ExplanationSpec) -> Result<(Subject<'a>, Status), AnswerError> {
        let name = &spec.policy;
        let policy =
            self.policies.get(&Key::new(None, name)).ok_or_else(|| AnswerError::NoPolicy(name.clone()))?;
        let shard = shard_of(&policy);
        if shard != self.shard {
            return Err(AnswerError::OtherShard { policy: name.clone(), shard: shard.into() });
        }
        let recorder =
            self.recorders.find(policy.uid()).ok_or_else(|| AnswerError::NotStarted(name.clone()))?;
        let status: Status = policy.field("/status").unwrap_or_default();
        let why_stopped = status.condition(ConditionType::Ready).map(|ready| ready.message.clone());
        Ok((Subject::new(spec, recorder, why_stopped), status))
    }

    /// Says where a recording's module came from, and adds its bytes.
    pub(crate) async fn complete(&self, status: &Status, mut recording: Recording) -> (Recording, Vec<u8>) {
        let module = &mut recording.module;
        module.source = status.revisions().find(|it| it.digest == module.digest).and_then(source);
        let bytes = self.modules.get(&recording.policy, &module.digest).await;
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

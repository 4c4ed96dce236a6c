//! Asking a shard's leader for an object's last passes, or for a recording of one.
//!
//! The request is an object in the host's namespace. The leader answers in its status, and the client deletes it.
//! A `tenon run` or `tenon dev` on this machine is asked directly.

use std::time::Duration;

use serde_json::json;
use tenon_api::{
    DEFAULT_SHARD, ExplanationSpec, RecordingSpec, RequestStatus, SHARD_LABEL, policy_type, request_type,
};
use tenon_explain::{Envelope, EnvelopeError, OneTimeKey, PassHistory, local};
use tenon_model::{
    Key, Type,
    write::{self, Guard, Reason},
};
use tenon_preview::recording::{Recording, RecordingError};
use tokio::time::{Instant, sleep, timeout};

use crate::{client::Client, error, lease::ShardLease};

/// How long a leader gets to respond. This outlasts a failover.
const LEADER_TIMEOUT: Duration = Duration::from_secs(30);
const NEXT_PASS_TIMEOUT: Duration = Duration::from_secs(600);
const DELETE_TIMEOUT: Duration = Duration::from_secs(5);
/// The host deletes a request this long after the client should have.
const TTL_MARGIN: Duration = Duration::from_secs(30);

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    /// The host refused, with this message.
    #[error("{0}")]
    Refused(String),
    #[error("the {kind} was deleted before its answer was read")]
    RequestDeleted { kind: String },
    #[error("{object} had no pass within {after:?}")]
    NoPass { object: String, after: Duration },
    #[error(
        "no leader of the shard {shard} answered in the namespace {} within {after:?}: {}",
        lease.key.namespace.as_deref().unwrap_or_default(),
        silence(lease, kind)
    )]
    NoAnswer { shard: String, kind: String, lease: Box<ShardLease>, after: Duration },
    #[error("the processes {} all run that policy for that object", Vec::from_iter(.0.iter().map(u32::to_string)).join(", "))]
    SeveralProcesses(Vec<u32>),
    #[error(
        "the process {0} is no `tenon run` or `tenon dev` of yours with that policy, cluster and namespace"
    )]
    NoProcess(u32),
    #[error("the process {pid} did not answer within {after:?}")]
    Silent { pid: u32, after: Duration },
    #[error(transparent)]
    Local(#[from] local::Error),
    #[error("interrupted")]
    Cancelled,
    #[error(transparent)]
    Envelope(#[from] EnvelopeError),
    #[error("cannot read the host's answer; it may be of another release: {0}")]
    Malformed(serde_json::Error),
    #[error("the host's answer holds no recording")]
    NoRecording,
    #[error(transparent)]
    Recording(#[from] RecordingError),
    #[error(transparent)]
    Client(#[from] error::Error),
}

fn silence(lease: &ShardLease, kind: &str) -> String {
    if lease.is_live() {
        format!("one is live, so it may lack the rights to watch and answer {kind}s")
    } else if lease.is_down() || lease.is_missing() {
        lease.to_string()
    } else {
        format!("check -n and --shard, and that the host may watch and answer {kind}s")
    }
}

/// Which pass to record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// One that the host makes at once.
    Now,
    /// The next that happens anyway.
    Next,
}

/// What to ask about.
#[derive(Clone, Debug)]
pub struct Request {
    /// The policy's name.
    pub policy: String,
    /// The object, as `NAMESPACE/NAME`, or `NAME` if it is cluster-scoped.
    pub object: String,
    /// One of the policy's controllers. The default is all.
    pub controller: Option<String>,
    /// The default is a process on this machine that runs the policy. Without one it is the policy's shard, or
    /// the default shard if the user may not get the policy.
    pub shard: Option<String>,
    /// Which of several such processes to ask.
    pub pid: Option<u32>,
    /// Whether to record a pass too.
    pub record: Option<Record>,
    /// The default is 30 seconds, or 10 minutes for [`Record::Next`].
    pub timeout: Option<Duration>,
}

/// The host's answer.
pub struct Answer {
    /// The object's state and last passes.
    pub history: PassHistory,
    /// The recorded pass. It holds any Secrets that the pass read.
    pub recording: Option<Recording>,
    /// Whether the recording includes the module, which may be too large for that.
    pub has_module: bool,
    /// The process that answered, if it is one on this machine.
    pub pid: Option<u32>,
}

impl Request {
    /// Asks, and waits for the answer until `cancel` completes. Calls `accepted` once if the leader has taken
    /// the request and waits for a pass.
    pub async fn send(
        &self,
        client: &Client,
        accepted: impl FnOnce(),
        cancel: impl Future<Output = ()>,
    ) -> Result<Answer, Error> {
        if let Some(process) = self.process(client).await? {
            return tokio::select! {
                answer = self.ask(process, accepted) => answer,
                () = cancel => Err(Error::Cancelled),
            };
        }
        let one_time = self.record.map(|_| OneTimeKey::generate());
        let (of, shard) = (request_type(one_time.is_some()), self.shard(client).await?);
        let key = self.create(client, &of, self.creation(&of, &shard, one_time.as_ref())).await?;
        let answer = tokio::select! {
            answer = self.poll(client, &of, &key, shard, accepted) => answer,
            () = cancel => Err(Error::Cancelled),
        };
        let _the_host_deletes_leftovers =
            timeout(DELETE_TIMEOUT, client.delete(&of, &key, Guard::default())).await;

        let envelope = Envelope::open(&answer?, one_time)?;
        let history = serde_json::from_slice(&envelope.history).map_err(Error::Malformed)?;
        let mut recording = match self.record {
            Some(_) if envelope.recording.is_empty() => return Err(Error::NoRecording),
            Some(_) => Some(Recording::parse(&envelope.recording)?),
            None => None,
        };
        let has_module = !envelope.module.is_empty();
        if let Some(recording) = recording.as_mut().filter(|_| has_module) {
            recording.embed(envelope.module);
        }
        Ok(Answer { history, recording, has_module, pid: None })
    }

    /// Whether the user has the rights to ask this.
    pub async fn is_allowed(&self, client: &Client) -> Result<bool, Error> {
        if self.process(client).await?.is_some() {
            return Ok(true);
        }
        let (one_time, key) =
            (self.record.map(|_| OneTimeKey::generate()), Key::new(Some(&client.namespace), ""));
        let (of, shard) = (request_type(one_time.is_some()), self.shard(client).await?);
        Ok(client.may_write(&of, &key, self.creation(&of, &shard, one_time.as_ref())).await?)
    }

    async fn process(&self, client: &Client) -> Result<Option<local::Process>, Error> {
        if self.shard.is_some() {
            return Ok(None);
        }
        let key = self.object.as_str().into();
        let mut found = local::Process::find(client.connection.server(), &self.policy, &key).await;
        found.retain(|process| self.pid.is_none_or(|pid| pid == process.pid));
        match (&found[..], self.pid) {
            ([], Some(pid)) => Err(Error::NoProcess(pid)),
            ([] | [_], _) => Ok(found.pop()),
            _ => Err(Error::SeveralProcesses(found.iter().map(|process| process.pid).collect())),
        }
    }

    async fn ask(&self, process: local::Process, accepted: impl FnOnce()) -> Result<Answer, Error> {
        let (pid, after, mut accepted) = (process.pid, self.limit(), Some(accepted));
        let wait = self.record.map(|record| record == Record::Next);
        let asking =
            process.ask(self.question(), wait, || accepted.take().into_iter().for_each(|call| call()));
        let answer = timeout(after, asking).await;
        let (history, recording) = answer.map_err(|_| match accepted {
            Some(_) => Error::Silent { pid, after },
            None => Error::NoPass { object: self.object.clone(), after },
        })??;
        let has_module = recording.as_ref().is_some_and(|recording| recording.wasm().is_some());
        Ok(Answer { history, recording, has_module, pid: Some(pid) })
    }

    fn question(&self) -> ExplanationSpec {
        let Self { policy, object: key, controller, .. } = self.clone();
        let ttl_seconds = self.limit().saturating_add(TTL_MARGIN).as_secs().try_into().unwrap_or(u32::MAX);
        ExplanationSpec { policy, key, controller, ttl_seconds }
    }

    fn limit(&self) -> Duration {
        self.timeout.unwrap_or(if self.record == Some(Record::Next) {
            NEXT_PASS_TIMEOUT
        } else {
            LEADER_TIMEOUT
        })
    }

    /// Policies are cluster-scoped, and a Role in the host's namespace must be enough to ask.
    async fn shard(&self, client: &Client) -> Result<String, error::Error> {
        if let Some(shard) = &self.shard {
            return Ok(shard.clone());
        }
        match client.object(&policy_type(), &Key::new(None, &self.policy)).await {
            Ok(Some(policy)) => Ok(tenon_api::shard_of(&policy).into()),
            Ok(None) => Err(error::Error::NotFound(self.policy.clone())),
            Err(error) if error.is_forbidden() => Ok(DEFAULT_SHARD.into()),
            Err(error) => Err(error),
        }
    }

    fn creation(&self, of: &Type, shard: &str, one_time: Option<&OneTimeKey>) -> write::Request {
        let (question, wait) = (self.question(), self.record == Some(Record::Next));
        let spec = match one_time {
            Some(key) => json!(RecordingSpec { question, public_key: key.public(), wait }),
            None => json!(question),
        };
        let metadata = json!({"generateName": format!("{}-", self.policy), "labels": {SHARD_LABEL: shard}});
        write::Request::Create(
            json!({"apiVersion": of.api_version, "kind": of.kind, "metadata": metadata, "spec": spec}),
        )
    }

    async fn create(&self, client: &Client, of: &Type, creation: write::Request) -> Result<Key, Error> {
        let (namespace, kind) = (&client.namespace, of.kind.clone());
        match client.write(of, &Key::new(Some(namespace), ""), creation).await {
            Ok(object) => Ok(object.ok_or(Error::RequestDeleted { kind })?.key().clone()),
            Err(error) if error.reason == Reason::NotInstalled => Err(error::Error::CrdMissing(kind).into()),
            Err(error) => {
                Err(error::Error::api(format!("ask the host in the namespace {namespace}"))(error).into())
            }
        }
    }

    async fn poll(
        &self,
        client: &Client,
        of: &Type,
        key: &Key,
        shard: String,
        accepted: impl FnOnce(),
    ) -> Result<String, Error> {
        let (start, mut pause, mut accepted) = (Instant::now(), Duration::from_millis(10), Some(accepted));
        loop {
            sleep(pause).await;
            pause = (pause * 3 / 2).min(Duration::from_millis(500));
            let status: RequestStatus = match client.object(of, key).await {
                Ok(Some(object)) => object.field("/status").unwrap_or_default(),
                Ok(None) => return Err(Error::RequestDeleted { kind: of.kind.clone() }),
                Err(error) if error.is_transient() && start.elapsed() < self.limit() => continue,
                Err(error) => return Err(error.into()),
            };
            let is_accepted = match status {
                RequestStatus { error: Some(error), .. } => return Err(Error::Refused(error)),
                RequestStatus { answer: Some(answer), .. } => return Ok(answer),
                RequestStatus { waiting, .. } => waiting == Some(true),
            };
            if let Some(accepted) = accepted.take_if(|_| is_accepted) {
                accepted();
            }
            if accepted.is_none() && start.elapsed() >= self.limit() {
                return Err(Error::NoPass { object: self.object.clone(), after: self.limit() });
            }
            let after = self.limit().min(LEADER_TIMEOUT);
            if accepted.is_some() && start.elapsed() >= after {
                let lease = client.lease(&shard).await.into();
                return Err(Error::NoAnswer { shard, kind: of.kind.clone(), lease, after });
            }
        }
    }
}

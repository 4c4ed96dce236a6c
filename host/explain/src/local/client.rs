//! The asker's end of the socket.

use std::{io, path::PathBuf, time::Duration};

use futures::future::join_all;
use tenon_api::ExplanationSpec;
use tenon_model::Key;
use tenon_preview::recording::{Recording, RecordingError};
use tokio::{net::UnixStream, time::timeout};

use super::{Greeting, Peer, Question, Reply, prefix, sockets};
use crate::PassHistory;

/// Only a host that has been suspended takes this long.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a host on this machine gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It refused, with this message.
    #[error("{0}")]
    Refused(String),
    /// The conversation broke off.
    #[error("the host has stopped, or is of another release: {0}")]
    Broken(#[from] io::Error),
    /// Its recording cannot be opened.
    #[error(transparent)]
    Recording(#[from] RecordingError),
}

/// A host of this user's that waits for a question.
pub struct Process {
    /// Its process ID.
    pub pid: u32,
    peer: Peer,
}

impl Process {
    /// Those that run `policy` against the API server at this URL, and work in the namespace of `key`.
    pub async fn find(server: &str, policy: &str, key: &Key) -> Vec<Self> {
        let greet = async |path: PathBuf| {
            let mut peer = Peer::new(UnixStream::connect(path).await.ok()?).ok()?;
            let Greeting { pid, namespaces } = timeout(GREETING_TIMEOUT, peer.receive()).await.ok()?.ok()?;
            let is_concerned = key.namespace.as_deref().is_none_or(|at| namespaces.iter().any(|it| it == at));
            (namespaces.is_empty() || is_concerned).then_some(Self { pid, peer })
        };
        let greeted = join_all(sockets(&prefix(server, policy)).into_iter().map(greet)).await;
        let mut found: Vec<_> = greeted.into_iter().flatten().collect();
        found.sort_by_key(|process| process.pid);
        found
    }

    /// With `wait`, a pass is recorded too: the next one if that is true, and otherwise one made at once.
    /// `accepted` is called when the host starts to wait for that pass.
    pub async fn ask(
        mut self,
        spec: ExplanationSpec,
        wait: Option<bool>,
        mut accepted: impl FnMut(),
    ) -> Result<(PassHistory, Option<Recording>), Error> {
        self.peer.send(&Question { spec, wait }).await?;
        loop {
            match self.peer.receive().await? {
                Reply::Waiting => accepted(),
                Reply::Refused(why) => return Err(Error::Refused(why)),
                Reply::History(history) if wait.is_none() => return Ok((history, None)),
                Reply::History(history) => {
                    return Ok((history, Some(Recording::parse(&self.peer.line().await?)?)));
                }
            }
        }
    }
}

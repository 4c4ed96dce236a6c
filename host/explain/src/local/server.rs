//! The host's end of the socket.

use std::{fs, io, path::Path, sync::Arc, time::Duration};

use tempfile::NamedTempFile;
use tenon_preview::recording::MAX_BYTES;
use tokio::{
    net::{UnixListener, UnixStream},
    task::JoinSet,
};
use tracing::info;

use super::{Greeting, PREFIX, Peer, Question, Reply, SUFFIX, prefix, sockets};
use crate::{ModuleStore, PassRecorder, answer::Subject, error::AnswerError};

/// A younger socket may be about to listen.
const STALE_AFTER: Duration = Duration::from_secs(60);
/// Accepting fails when descriptors run out, which trying again at once would not cure.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// One policy's socket, which is removed when this is dropped.
pub struct Listener(NamedTempFile<UnixListener>);

impl Listener {
    /// `server` is the URL of the API server. This also removes the sockets that killed hosts have left.
    pub async fn bind(server: &str, policy: &str) -> io::Result<Self> {
        for path in sockets(PREFIX).into_iter().filter(|path| is_old(path)) {
            if UnixStream::connect(&path).await.is_err_and(|it| it.kind() == io::ErrorKind::ConnectionRefused)
            {
                let _it_may_be_another_users = fs::remove_file(path);
            }
        }
        let prefix = prefix(server, policy);
        tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(SUFFIX)
            .make(|path| UnixListener::bind(path))
            .map(Self)
    }

    /// Answers until it is dropped. The policy works in `namespaces`, or in all if there are none.
    pub async fn serve(
        self,
        namespaces: &[String],
        recorder: Arc<PassRecorder>,
        modules: Arc<dyn ModuleStore>,
    ) {
        let mut conversations = JoinSet::new();
        loop {
            let Ok((stream, _)) = self.0.as_file().accept().await else {
                tokio::time::sleep(ACCEPT_RETRY).await;
                continue;
            };
            while conversations.try_join_next().is_some() {}
            let greeting = Greeting { pid: std::process::id(), namespaces: namespaces.into() };
            // A broken connection is for the asker to report.
            conversations.spawn(converse(stream, greeting, recorder.clone(), modules.clone()));
        }
    }
}

fn is_old(path: &Path) -> bool {
    let age = fs::symlink_metadata(path).and_then(|file| file.modified()).map(|at| at.elapsed());
    age.is_ok_and(|age| age.is_ok_and(|age| age > STALE_AFTER))
}

async fn converse(
    stream: UnixStream,
    greeting: Greeting,
    recorder: Arc<PassRecorder>,
    modules: Arc<dyn ModuleStore>,
) -> io::Result<()> {
    let mut peer = Peer::new(stream)?;
    peer.send(&greeting).await?;
    let refusal = |error: AnswerError| Reply::Refused(error.to_string());
    let Ok(Question { spec, wait }) = peer.receive().await else {
        return peer.send(&refusal(AnswerError::Unreadable)).await;
    };
    let subject = Subject::new(&spec, recorder, Some("its log says what it waits for".into()));
    let recording = match wait.map(|wait| subject.record(wait)).transpose() {
        Ok(None) => Ok(None),
        Ok(Some(recording)) => {
            peer.send(&Reply::Waiting).await?;
            tokio::select! {
                recording = recording => recording.map(Some),
                _hung_up = peer.line() => return Ok(()),
            }
        }
        Err(error) => Err(error),
    };
    let (recording, history) = match recording.and_then(|recording| Ok((recording, subject.history()?))) {
        Ok(answer) => answer,
        Err(error) => return peer.send(&refusal(error)).await,
    };
    peer.send(&Reply::History(history)).await?;
    let Some(mut recording) = recording else { return Ok(()) };
    info!(policy = spec.policy, object = %recording.key, "recorded a pass");
    // In base64, and beside the pass, a larger one might make a recording that cannot be opened.
    let module = modules.get(&spec.policy, &recording.module.digest).await;
    module.into_iter().filter(|bytes| bytes.len() <= MAX_BYTES / 2).for_each(|bytes| recording.embed(bytes));
    peer.send(&recording).await
}

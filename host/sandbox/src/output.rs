//! Standard output and standard error, turned into log lines.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use parking_lot::Mutex;
use tenon_model::{
    Overrun,
    pass::{Level, Log, Telemetry},
};
use tokio::io::AsyncWrite;
use wasmtime_wasi::{
    async_trait,
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamError, StreamResult},
};

const STDOUT: &str = "stdout";
const STDERR: &str = "stderr";
/// What a guest is told that it may write at once.
const WRITE_BYTES: usize = 64 << 10;
/// Enough for an interpreter's error, which its runtime follows with a few lines of its own.
const TAIL_LINES: usize = 6;

/// One of the two streams. WASI's handles cannot reach the pass, so bytes wait here to be drained.
#[derive(Clone)]
pub(crate) struct Stream {
    name: &'static str,
    limit: usize,
    waiting: Arc<Mutex<Vec<u8>>>,
}

impl Stream {
    /// Standard output and standard error.
    pub(crate) fn pair(limit: usize) -> [Self; 2] {
        [STDOUT, STDERR].map(|name| Self { name, limit, waiting: Arc::default() })
    }

    fn push(&self, bytes: &[u8]) -> Result<(), Overrun> {
        let mut waiting = self.waiting.lock();
        Overrun::check(waiting.len() + bytes.len(), self.limit, "log bytes")?;
        waiting.extend_from_slice(bytes);
        Ok(())
    }

    /// Logs every finished line, and the unfinished one too once the guest `has_ended`.
    pub(crate) fn drain(&self, telemetry: &mut Telemetry, has_ended: bool) -> Result<(), Overrun> {
        let mut waiting = self.waiting.lock();
        let finished = || waiting.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
        let end = if has_ended { waiting.len() } else { finished() };
        let level = if self.name == STDERR { Level::Warn } else { Level::Info };
        String::from_utf8_lossy(waiting.drain(..end).as_slice())
            .lines()
            .try_for_each(|line| telemetry.log(level, line.into(), vec![("stream".into(), self.name.into())]))
    }
}

/// The last lines of standard error, joined.
pub(crate) fn stderr_tail(logs: &[Log]) -> Option<String> {
    let written = logs.iter().filter(|log| matches!(&log.fields[..], [(_, stream)] if stream == STDERR));
    let lines = written.map(|log| log.message.trim()).filter(|line| !line.is_empty());
    let mut tail: Vec<_> = lines.rev().take(TAIL_LINES).collect();
    tail.reverse();
    (!tail.is_empty()).then(|| tail.join(" | "))
}

impl IsTerminal for Stream {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Stream {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.push(&bytes).map_err(|overrun| StreamError::Trap(overrun.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_BYTES)
    }
}

#[async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(self.push(bytes).map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

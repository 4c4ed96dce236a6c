//! Asking a `tenon run` or `tenon dev` on this machine, whose cluster may have none of Tenon's CRDs.
//!
//! Each such policy listens on a Unix socket in the temporary directory, named after the policy and its API server.
//! Both ends talk only to their own user. They exchange lines of JSON: a [`Greeting`], a [`Question`], and replies.

mod client;
mod server;

use std::{env, fs, io, path::PathBuf};

pub use client::{Error, Process};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
pub use server::Listener;
use tenon_api::ExplanationSpec;
use tenon_preview::recording::MAX_BYTES;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

use crate::PassHistory;

const PREFIX: &str = "tenon-explain-";
const SUFFIX: &str = ".sock";

/// What a host says first.
#[derive(Serialize, Deserialize)]
struct Greeting {
    pid: u32,
    /// Those that the policy works in. Empty for all.
    namespaces: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Question {
    spec: ExplanationSpec,
    /// Asks for a recording, and says whether to wait for the next pass instead of causing one.
    wait: Option<bool>,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// The pass will be recorded.
    Waiting,
    Refused(String),
    /// A recording follows on a line of its own, if one was asked for.
    History(PassHistory),
}

/// How the sockets of a policy on one API server start. It is short, because the path of a socket must be.
fn prefix(server: &str, policy: &str) -> String {
    format!("{PREFIX}{}-", &tenon_model::json::digest(json!([server, policy]))[..10])
}

fn sockets(prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(env::temp_dir()).into_iter().flatten().flatten();
    let fits = |name: &str| name.starts_with(prefix) && name.ends_with(SUFFIX);
    entries.filter(|entry| entry.file_name().to_str().is_some_and(fits)).map(|entry| entry.path()).collect()
}

/// A connection to a process of the same user.
struct Peer(BufReader<UnixStream>);

impl Peer {
    fn new(stream: UnixStream) -> io::Result<Self> {
        if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(Self(BufReader::new(stream)))
    }

    async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.write_all(&line).await
    }

    async fn line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        let length = (&mut self.0).take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut line).await?;
        if length == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(line) }
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.line().await?)?)
    }
}

//! Answering `tenon explain` for a standalone policy.

use std::{fs::File, path::PathBuf, sync::Arc};

use futures::future::BoxFuture;
use tenon_explain::{ModuleStore, local::Listener};
use tenon_registry::digest_of;
use tracing::warn;

use super::Context;

/// A module's file, if it has one.
struct OwnFile(Option<PathBuf>);

impl ModuleStore for OwnFile {
    fn get<'a>(&'a self, _: &'a str, digest: &'a str) -> BoxFuture<'a, Option<Vec<u8>>> {
        let (path, digest) = (self.0.clone(), digest.to_owned());
        let read = move || {
            let bytes = File::open(path?).and_then(tenon_api::packed::read_bounded).ok()?;
            (digest_of(&bytes) == digest).then_some(bytes)
        };
        Box::pin(async { tokio::task::spawn_blocking(read).await.ok()? })
    }
}

impl Context {
    /// Listens at once, and returns what answers until it is dropped. The policy runs even if that fails.
    pub(super) async fn explain(&self, policy: &str, file: Option<PathBuf>) -> impl Future<Output = ()> {
        let listener = Listener::bind(self.clusters.own.server(), policy).await;
        let recorder = self.monitor.recorder(policy);
        async move {
            match listener {
                Ok(listener) => listener.serve(&self.namespaces, recorder, Arc::new(OwnFile(file))).await,
                Err(error) => {
                    warn!(policy, %error, "cannot listen in the temporary directory for tenon explain")
                }
            }
        }
    }
}

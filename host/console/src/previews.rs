//! Diffs that run in the background, and the last few results.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use tenon_client::{
    Client,
    diff::{self, Progress, Request, Review},
    module::{Loader, Source},
};
use tenon_views::diff::Parts;
use tokio::sync::{Semaphore, watch};
use tokio_util::task::AbortOnDropHandle;

/// Previews that are kept. An older one is dropped, and stopped if it still runs.
const KEPT: usize = 8;

pub(crate) struct Previews {
    loader: Arc<Loader>,
    allowed: Request,
    /// Each holds all of a policy's objects, so one runs at a time.
    turn: Arc<Semaphore>,
    /// Newest first.
    all: Mutex<VecDeque<Arc<Preview>>>,
}

/// The module to try.
pub(crate) enum Choice {
    /// The one that the policy's spec names.
    OfSpec,
    Source(Source),
    Upload(String, Vec<u8>),
}

pub(crate) struct Preview {
    pub(crate) number: usize,
    pub(crate) title: String,
    pub(crate) stage: watch::Receiver<Stage>,
    task: AbortOnDropHandle<()>,
}

pub(crate) enum Stage {
    Queued,
    Loading,
    Reading,
    Passing(Progress),
    Done(Vec<Parts>),
    Failed(String),
}

impl Previews {
    pub(crate) fn new(loader: Loader, allowed: Request) -> Self {
        Self { loader: loader.into(), allowed, turn: Semaphore::new(1).into(), all: Mutex::default() }
    }

    /// Returns the preview's number.
    pub(crate) fn start(
        &self,
        client: &Client,
        choice: Choice,
        complete: impl FnOnce(&mut Request),
    ) -> usize {
        let (client, loader, turn, mut request) =
            (client.clone(), self.loader.clone(), self.turn.clone(), self.allowed.clone());
        complete(&mut request);
        let module = match &choice {
            Choice::OfSpec => "The spec's module".into(),
            Choice::Source(source) => source.to_string(),
            Choice::Upload(name, _) => name.clone(),
        };
        let title = request.policy.as_ref().map_or(module.clone(), |policy| format!("{module} as {policy}"));
        let (sender, stage) = watch::channel(Stage::Queued);
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let _turn = turn.acquire().await;
            sender.send_replace(match run(&client, &loader, choice, request, &sender).await {
                Ok(review) => Stage::Done(review.policies.iter().map(Parts::of).collect()),
                Err(error) => Stage::Failed(error.to_string()),
            });
        }));
        let mut all = self.all.lock();
        let number = all.front().map_or(1, |last| last.number + 1);
        all.push_front(Arc::new(Preview { number, title, stage, task }));
        all.truncate(KEPT);
        number
    }

    pub(crate) fn all(&self) -> Vec<Arc<Preview>> {
        self.all.lock().iter().cloned().collect()
    }
}

impl Preview {
    pub(crate) fn stop(&self) {
        self.task.abort();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.task.is_finished()
    }
}

async fn run(
    client: &Client,
    loader: &Loader,
    choice: Choice,
    request: Request,
    stage: &watch::Sender<Stage>,
) -> Result<Review, diff::Error> {
    stage.send_replace(Stage::Loading);
    let module = match choice {
        Choice::OfSpec => None,
        Choice::Source(source) => Some(loader.load(&source).await?),
        Choice::Upload(name, bytes) => Some(loader.take(name.into(), bytes).await?),
    };
    stage.send_replace(Stage::Reading);
    let progress = |progress| drop(stage.send_replace(Stage::Passing(progress)));
    diff::run(client, loader, &Request { module, ..request }, progress).await
}

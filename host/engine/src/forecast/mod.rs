//! What a revision would make of a cluster, found by running it on a private copy.
//!
//! The passes and the writer are the live engine's. Only the [`Api`](tenon_model::write::Api) differs: it has the
//! API server try each request as a dry run, and puts the answer in the copy, which wakes whoever read the object.
//! Passes go on in rounds until none is due. Nothing is stored in the cluster.

mod changes;
mod collector;
mod passes;
mod rounds;
mod server;
mod workloads;
mod world;

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::Value;
use tenon_model::{
    Definition, Key, PassError, ReadError, Type,
    write::{ApiError, Request},
};
use tenon_preview::{Preview, Reference, Unchecked};

use self::rounds::Rounds;
use crate::{Revision, Tally, TrialRules, decision::fresh_input};

/// Has API servers try requests without storing anything.
pub trait DryRuns: Send + Sync {
    /// Tries one request under the given field manager.
    fn make<'a>(
        &'a self,
        object: &'a Reference,
        manager: &'a str,
        request: &'a Request,
    ) -> BoxFuture<'a, DryRun>;
}

/// What an API server said to a dry run.
#[derive(Debug)]
pub enum DryRun {
    /// It would carry the request out.
    Accepted {
        /// The object afterwards, with its `managedFields`, if the reply shows it.
        object: Option<Value>,
        /// The paths of the fields that it would leave out.
        unknown_fields: Vec<String>,
    },
    /// It would not.
    Refused(ApiError),
    /// It was not asked, or did not say.
    NotMade(Unchecked),
}

/// What a forecast starts from, beside the cluster.
#[derive(Clone)]
pub struct Premises {
    /// Objects that are taken to have been stored like this.
    pub edits: Vec<(Reference, Value)>,
    /// Kinds that are taken to be defined like this.
    pub definitions: Vec<(Type, Arc<Definition>)>,
    /// Whether to go on as if workloads became ready and Jobs succeeded.
    pub assume_ready: bool,
    /// The active revision, and the rules by which a trial would compare the two.
    pub trial: Option<(Arc<Revision>, TrialRules)>,
    /// The time and the randomness. Forecasts that share them differ only where their revisions do.
    origin: (u64, [u8; 32]),
}

/// How far a forecast is. The total grows as passes wake others.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The passes that have ended.
    pub done: usize,
    /// Those, and the ones that are due in this round.
    pub total: usize,
}

/// How many objects would not change for now, but may later.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waiting {
    /// Those with a workload that is not ready.
    pub for_workloads: usize,
    /// Those that ask for a pass at a later time.
    pub for_timers: usize,
}

/// What a revision would do.
#[derive(Default)]
pub struct Forecast {
    /// The net result for each object that would see anything happen, sorted by object and controller.
    pub previews: Vec<Preview>,
    /// How many other objects it reconciles.
    pub unchanged: usize,
    /// How many of those may change later.
    pub waiting: Waiting,
    /// How many objects are paused. They get their passes after the others have settled.
    pub paused: usize,
    /// How many objects of its primary kinds no controller selects.
    pub unselected: usize,
    /// What a trial would find in the first pass over each object, and in all passes.
    pub trial: Option<[Tally; 2]>,
}

/// Why there is no forecast. A pass that fails is part of a forecast, and no error.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum ForecastError {
    /// The module may have taken the objects of a kind that is installed to be absent.
    #[error("{0}")]
    Unreadable(String),
    #[error("cannot read the log of {pod}: {error}")]
    PodLog { pod: Key, error: ReadError },
    #[error("{object}: {error}")]
    Edit { object: Box<Reference>, error: Box<ApiError> },
    #[error(transparent)]
    Pass(#[from] PassError),
    #[error(transparent)]
    Task(#[from] tokio::task::JoinError),
}

impl Premises {
    /// The cluster as it is, at the present time.
    pub fn now() -> Result<Self, PassError> {
        let (input, second) = (fresh_input()?, 1_000_000_000);
        // All rounds then fall within one second, as the passes that follow each other in a cluster mostly do.
        let origin = (input.now.next_multiple_of(second), input.seed);
        Ok(Self { edits: Vec::new(), definitions: Vec::new(), assume_ready: false, trial: None, origin })
    }
}

impl Forecast {
    /// Runs `revision` until it has settled. Dropping the future stops it.
    pub async fn make(
        revision: &Revision,
        premises: &Premises,
        dry_runs: Arc<dyn DryRuns>,
        progress: &mut impl FnMut(Progress),
    ) -> Result<Self, ForecastError> {
        let mut rounds = Rounds::begin(revision, premises, dry_runs).await?;
        let mut forecast = Self { unselected: rounds.unselected(), ..Self::default() };
        rounds.settle(progress).await?;
        forecast.trial = rounds.end_trial();
        rounds.report(&mut forecast, false);
        forecast.paused = rounds.resume().await?;
        if forecast.paused > 0 {
            rounds.settle(progress).await?;
            rounds.report(&mut forecast, true);
        }
        forecast.previews.sort_by(|a, b| (&a.object, &a.controller).cmp(&(&b.object, &b.controller)));
        Ok(forecast)
    }
}

//! Loading a revision in the background, trying until it works.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tenon_api::{self as api, Problem};
use tenon_engine::Converter;
use tokio::sync::{oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::{
    context::LoadContext,
    request::LoadRequest,
    revision::{LONGEST_RETRY, LoadedRevision},
};

const FIRST_RETRY: Duration = Duration::from_millis(500);

/// Works on at most one request. Dropping it cancels that.
#[derive(Default)]
pub(crate) struct Loader(Option<Task>);

struct Task {
    request: LoadRequest,
    problem: watch::Receiver<Option<Problem>>,
    compiled: watch::Receiver<Option<(Converter, api::Revision)>>,
    loaded: oneshot::Receiver<LoadedRevision>,
    _handle: AbortOnDropHandle<()>,
}

impl Loader {
    /// Works on `request` in place of any other, and returns the result once there is one.
    pub(crate) fn poll(
        &mut self,
        context: &LoadContext,
        request: Option<LoadRequest>,
    ) -> Option<LoadedRevision> {
        self.0.take_if(|task| Some(&task.request) != request.as_ref());
        let request = request?;
        let loaded = self
            .0
            .get_or_insert_with(|| Task::spawn(context.clone(), request, true))
            .loaded
            .try_recv()
            .ok()?;
        self.0 = None;
        Some(loaded)
    }

    /// Works on `record` in place of any other, but only until it is [compiled](Self::compiled).
    pub(crate) fn compile_only(&mut self, context: &LoadContext, record: Option<&api::Revision>) {
        let request = record.map(|record| LoadRequest::RecordedOrFile(record.clone().into()));
        self.0.take_if(|task| Some(&task.request) != request.as_ref());
        self.0 = self.0.take().or_else(|| Some(Task::spawn(context.clone(), request?, false)));
    }

    /// The module that it is working on, once that can answer conversions, and its record.
    pub(crate) fn compiled(&self) -> Option<(Converter, api::Revision)> {
        self.0.as_ref()?.compiled.borrow().clone()
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.0.is_none()
    }

    /// Whether it has a request, and no try has failed yet.
    pub(crate) fn is_loading(&self) -> bool {
        !self.is_idle() && self.problem().is_none()
    }

    /// Why the last try failed.
    pub(crate) fn problem(&self) -> Option<Problem> {
        self.0.as_ref()?.problem.borrow().clone()
    }
}

impl Task {
    fn spawn(context: LoadContext, request: LoadRequest, prepares: bool) -> Self {
        let (has_compiled, compiled) = watch::channel(None);
        let ((failed, problem), (done, loaded), wanted) =
            (watch::channel(None), oneshot::channel(), request.clone());
        let handle = tokio::spawn(async move {
            let report = |problem, longest| {
                failed.send_replace(Some(problem));
                context.progress.notify_one();
                longest
            };
            let on_failure = |problem: Problem| report(problem.clone(), wanted.longest_fetch_retry(&problem));
            let (module, record) = retry(&context.edits, || context.module(&wanted), on_failure).await;
            let grant = || context.grant(&module, &record);
            let (grant, limits) =
                retry(&context.edits, grant, |problem| report(problem, LONGEST_RETRY)).await;
            let converter = Converter::new(Arc::new(module.clone()), Arc::new(grant.clone()), limits.clone());
            has_compiled.send_replace(Some((converter, record.clone())));
            context.progress.notify_one();
            if !prepares {
                return;
            }
            let prepare = || context.prepare(&wanted, &module, &record, (grant.clone(), limits.clone()));
            let loaded = retry(&context.edits, prepare, |problem| report(problem, LONGEST_RETRY)).await;
            let _no_longer_wanted = done.send(loaded);
            context.progress.notify_one();
        });
        Self { request, problem, compiled, loaded, _handle: AbortOnDropHandle::new(handle) }
    }
}

/// Repeats `attempt` with doubling waits until it succeeds. `on_failure` returns the longest wait that a problem
/// allows. An edit ends the wait, and starts the doubling over.
pub(super) async fn retry<T, F: Future<Output = Result<T, Problem>>>(
    edits: &watch::Sender<Value>,
    attempt: impl Fn() -> F,
    on_failure: impl Fn(Problem) -> Duration,
) -> T {
    let (mut wait, mut edits) = (FIRST_RETRY, edits.subscribe());
    loop {
        match attempt().await {
            Ok(done) => return done,
            Err(problem) => wait = wait.min(on_failure(problem)),
        }
        let is_edited = tokio::time::timeout(wait, edits.changed()).await.is_ok();
        wait = if is_edited { FIRST_RETRY } else { wait * 2 };
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use tenon_api::Reason;
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn waits_double_up_to_their_limit_and_start_over_after_an_edit() {
        let (edits, start, tries) = (watch::Sender::default(), Instant::now(), RefCell::new(Vec::new()));
        let attempt = || async {
            tries.borrow_mut().push(start.elapsed().as_millis());
            match tries.borrow().len() {
                5 => drop(edits.send_replace("edited".into())),
                7 => return Ok(()),
                _ => {}
            }
            Err(Problem::new(Reason::ModuleNotFound, ""))
        };
        retry(&edits, attempt, |_| Duration::from_secs(2)).await;
        assert_eq!(tries.into_inner(), [0, 500, 1500, 3500, 5500, 5500, 6000]);
    }
}

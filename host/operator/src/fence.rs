//! Keeping a host that is no longer the leader from starting any write or call.
//!
//! A request that has already left cannot be recalled. The gap between a term's end and its Lease's is the
//! time that such a request has to arrive.

use std::{future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Instant};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tenon_engine::{Cluster, Egress, Store};
use tenon_model::{
    Key, Object, Type, http,
    write::{ApiError, Reason, Reply, Request},
};

const FENCED: &str = "this host is not the leader";

/// One unbroken stretch of leadership. Once over, it never resumes.
#[derive(Clone, Debug)]
pub(crate) struct Term(Arc<Mutex<Instant>>);

impl Term {
    pub(crate) fn until(deadline: Instant) -> Self {
        Self(Arc::new(Mutex::new(deadline)))
    }

    pub(crate) fn is_live(&self) -> bool {
        Instant::now() < *self.0.lock()
    }

    /// Returns whether it was in time.
    pub(crate) fn extend(&self, to: Instant) -> bool {
        let mut deadline = self.0.lock();
        let is_live = Instant::now() < *deadline;
        if is_live {
            *deadline = to;
        }
        is_live
    }

    pub(crate) fn end(&self) {
        self.extend(Instant::now());
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The term in which one policy acts. It gets a new one only after the old one's passes have ended.
#[derive(Clone, Default)]
pub(crate) struct Fence(Arc<Mutex<Option<Term>>>);

impl Fence {
    pub(crate) fn term(&self) -> Option<Term> {
        self.0.lock().clone()
    }

    pub(crate) fn set(&self, term: Option<Term>) {
        *self.0.lock() = term;
    }

    /// Runs `work`, and looks at the clock again after each of its waits: for discovery, a socket or a login.
    async fn guard<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        let is_open = || self.0.lock().as_ref().is_some_and(Term::is_live);
        poll_fn(|context| if is_open() { work.as_mut().poll(context).map(Some) } else { Poll::Ready(None) })
            .await
    }

    /// [`Self::guard`] for API requests. One that is cut off may have been sent.
    pub(crate) async fn write<T>(
        &self,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        self.guard(work).await.unwrap_or_else(|| Err(ApiError::new(0, Reason::NotLeader, FENCED)))
    }
}

/// A cluster or an egress behind a fence. Reads go on, which keeps a standby warm.
pub(crate) struct Fenced<T>(pub(crate) Fence, pub(crate) Arc<T>);

type Call<'a, T> = BoxFuture<'a, Result<T, ApiError>>;

impl<T: Cluster> Cluster for Fenced<T> {
    fn id(&self) -> &str {
        self.1.id()
    }

    fn acts_as(&self) -> Option<&str> {
        self.1.acts_as()
    }

    fn is_namespaced<'a>(&'a self, of: &'a Type) -> Call<'a, Option<bool>> {
        self.1.is_namespaced(of)
    }

    fn watch(self: Arc<Self>, store: Arc<Store>) -> BoxFuture<'static, ()> {
        self.1.clone().watch(store)
    }

    fn write<'a>(
        &'a self,
        of: &'a Type,
        key: &'a Key,
        manager: &'a str,
        request: &'a Request,
    ) -> Call<'a, Reply> {
        Box::pin(self.0.write(self.1.write(of, key, manager, request)))
    }

    fn write_over<'a>(
        &'a self,
        of: &'a Type,
        known: &'a Object,
        manager: &'a str,
        request: &'a Request,
    ) -> Call<'a, Reply> {
        Box::pin(self.0.write(self.1.write_over(of, known, manager, request)))
    }

    fn get<'a>(&'a self, of: &'a Type, key: &'a Key) -> Call<'a, Option<Arc<Object>>> {
        self.1.get(of, key)
    }

    fn try_deletion<'a>(&'a self, of: &'a Type, key: &'a Key) -> Call<'a, Option<Arc<Object>>> {
        self.1.try_deletion(of, key)
    }

    fn managed_fields<'a>(&'a self, of: &'a Type, key: &'a Key) -> Call<'a, serde_json::Value> {
        self.1.managed_fields(of, key)
    }

    fn pod_log<'a>(&'a self, pod: &'a Key, container: &'a str, limit: u32) -> Call<'a, Vec<u8>> {
        self.1.pod_log(pod, container, limit)
    }
}

impl<T: Egress> Egress for Fenced<T> {
    fn allows(&self, namespace: Option<&str>, request: &http::Request) -> bool {
        self.1.allows(namespace, request)
    }

    fn is_read_only(&self, request: &http::Request) -> bool {
        self.1.is_read_only(request)
    }

    fn send<'a>(
        &'a self,
        namespace: Option<&'a str>,
        rehearsal: bool,
        request: http::Request,
    ) -> BoxFuture<'a, Result<http::Response, http::SendError>> {
        Box::pin(async move {
            let reply = self.0.guard(self.1.send(namespace, rehearsal, request)).await;
            reply.unwrap_or_else(|| Err(http::SendError::Other(FENCED.into())))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn work_does_not_resume_once_its_term_has_ended() {
        let later = Instant::now() + Duration::from_secs(3600);
        let (fence, term) = (Fence::default(), Term::until(later));
        assert_eq!(fence.guard(async { 1 }).await, None);
        fence.set(Some(term.clone()));
        assert_eq!(fence.guard(async { 1 }).await, Some(1));

        let interrupted = async {
            term.end();
            tokio::task::yield_now().await;
        };
        assert_eq!(fence.guard(interrupted).await, None);
        assert!(!term.extend(later) && !term.is_live());
    }
}

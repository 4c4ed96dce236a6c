//! Keeping one store in step: list in pages, watch from there, resume when cut off, relist when too late.

use std::{
    collections::HashSet,
    ops::{ControlFlow, RangeInclusive},
    time::Duration,
};

use futures::{FutureExt, TryStreamExt};
use http::{HeaderName, HeaderValue, Method, header::ACCEPT};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tenon_engine::{Scope, Store};
use tenon_model::{
    Object,
    write::{ApiError, Reason},
};
use tokio::{
    io::AsyncBufReadExt,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::io::StreamReader;

use crate::{
    Connection,
    discovery::{Resource, not_installed},
    gate::THROTTLING_PATIENCE,
    refusal::{Status, has_cause},
    transport::{lost, object, query, within},
};

/// A quiet watch gets no bookmarks, so only its timely end shows that the connection is alive.
const WATCH_SECONDS: u64 = 45;
/// A watch that outlives its end by this much has stalled.
const STALL_MARGIN: Duration = Duration::from_secs(10);
/// A list asks for pages of about this many bytes, so that one adds little to the memory of a large cache.
const PAGE_BYTES: usize = 512 << 10;
/// Objects in a page. The first page has the fewest, because it is what shows their size.
const PAGE_OBJECTS: RangeInclusive<usize> = 50..=1000;
/// A watch that is cut off is resumed at once, and checked by a list after this many seconds. Its API server may
/// have been restarted on a restored etcd that has since passed the watch's position, which nothing else shows.
const CHECK_SECONDS: RangeInclusive<u64> = 15..=30;
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Position,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Position {
    resource_version: String,
    #[serde(default, rename = "continue")]
    next: String,
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    what: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// When a watch must list again.
struct Relist {
    now: bool,
    /// At the latest.
    by: Option<Instant>,
}

fn decode<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, ApiError> {
    serde_json::from_str(text).map_err(|error| lost(&error))
}

/// Asks for a list or a watch of metadata alone, if the scope keeps nothing else.
fn narrowing(scope: &Scope, is_list: bool) -> Option<(HeaderName, HeaderValue)> {
    let types = match is_list {
        true => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
        false => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
    };
    scope.fields.as_ref()?.is_metadata_only().then(|| (ACCEPT, HeaderValue::from_static(types)))
}

/// How many objects to ask for after a page of this size.
fn page_limit(objects: usize, bytes: usize) -> usize {
    (objects.saturating_mul(PAGE_BYTES) / bytes.max(1)).clamp(*PAGE_OBJECTS.start(), *PAGE_OBJECTS.end())
}

impl Position {
    fn version(&self) -> Result<u64, ApiError> {
        self.resource_version
            .parse()
            .map_err(|_| ApiError::new(0, Reason::BadReply, "its resourceVersion is not a number"))
    }
}

impl Connection {
    pub(crate) async fn follow(&self, store: &Store) {
        let of = &store.scope().of;
        // A watch that keeps changing hands never runs its whole time.
        let mut relist = Relist { now: store.position().is_none() || store.is_littered(), by: None };
        let (mut retry, mut throttled_since) = (FIRST_RETRY, None);
        loop {
            let started = Instant::now();
            let result = self.round(store, &mut relist).await;
            let wait = result.as_ref().err().and_then(|error| error.retry_after);
            throttled_since = wait.map(|_| throttled_since.unwrap_or(started));
            // Throttling is no outage, but the cache cannot pass for current for ever.
            let (wait, throttled_for) =
                (wait.unwrap_or_default(), throttled_since.map(|since: Instant| since.elapsed()));
            if throttled_for.is_some_and(|time| time + wait < THROTTLING_PATIENCE) {
                sleep(wait).await;
                continue;
            }
            relist.now |= result.is_err();
            match result {
                Ok(()) => {}
                // The position has expired, or is from another life of the cluster.
                Err(error) if error.code == 410 || has_cause(&error.causes, "ResourceVersionTooLarge") => {
                    tracing::debug!(kind = %of, "the watch expired");
                }
                Err(error) if error.reason == Reason::NotInstalled => store.set_unavailable(error.message),
                // Resuming could miss nothing, but would show an outdated cache as synced while it catches up.
                Err(error) => store.set_unavailable(format!("cannot watch {of}: {error}")),
            }
            if started.elapsed() > LONGEST_RETRY {
                retry = FIRST_RETRY;
                sleep(wait).await;
            } else {
                sleep(retry.max(wait)).await;
                retry = (retry * 2).min(LONGEST_RETRY);
            }
        }
    }

    async fn round(&self, store: &Store, relist: &mut Relist) -> Result<(), ApiError> {
        let of = &store.scope().of;
        let resource = self.discover(of).await?.ok_or_else(|| not_installed(of))?;
        // A change to a CRD ends its watches. Its new defaults change objects but not their versions.
        relist.now |= store.define(self.definition(of, &resource).await);
        let was_cut_off = relist.by.is_some();
        if !relist.now {
            self.check_position(store, &resource).await?;
        }
        loop {
            relist.now |= relist.by.is_some_and(|time| time <= Instant::now());
            while relist.now || store.list_wanted().now_or_never().is_some() {
                // A list that fails half-way leaves the position behind.
                *relist = Relist { now: true, by: None };
                self.list(store, &resource).await?;
                relist.now = false;
            }
            let (started, whole) = (Instant::now(), Duration::from_secs(WATCH_SECONDS));
            let ended = tokio::select! {
                biased;
                () = store.list_wanted() => continue,
                () = sleep_until(relist.by.unwrap_or(started)), if relist.by.is_some() => continue,
                // The next round takes the kind's new place and form.
                () = self.until_redefined(store), if was_cut_off => {
                    relist.now = true;
                    return Ok(());
                }
                ended = within(whole + STALL_MARGIN, self.stream(store, &resource)) => ended,
            };
            // One that ends late may have been cut off while the host was paused.
            if !(whole..whole + LONGEST_RETRY).contains(&started.elapsed()) {
                // Spread out, because a restart of the API server cuts off every watch of every host.
                let (earliest, latest) = CHECK_SECONDS.into_inner();
                let seconds = earliest + store.position().unwrap_or_default() % (latest - earliest + 1);
                relist.by.get_or_insert(Instant::now() + Duration::from_secs(seconds));
            }
            return ended;
        }
    }

    /// Asks for the cluster's present version. A watch from a later one would get no error, and no news.
    async fn check_position(&self, store: &Store, resource: &Resource) -> Result<(), ApiError> {
        store.mark();
        let path = format!("{}?limit=1", resource.collection(store.scope().namespace.as_deref()));
        let (_, text) = self.exchange(Method::GET, &path, None, narrowing(store.scope(), true)).await?;
        store.cluster_is_at(decode::<Page<'_>>(&text)?.metadata.version()?);
        Ok(())
    }

    async fn list(&self, store: &Store, resource: &Resource) -> Result<(), ApiError> {
        let (mark, mut seen) = (store.mark(), HashSet::new());
        let each = |page, version| {
            store.listed(page, version, &mut seen);
            ControlFlow::Continue(())
        };
        let version = self.pages(store.scope(), resource, each).await?;
        store.list_ended(version, &seen);
        store.list_done(mark);
        Ok(())
    }

    /// Shows `each` the objects in `scope` as they are now, until it breaks. A kind that is not installed has none.
    pub async fn visit(
        &self,
        scope: &Scope,
        mut each: impl FnMut(Object) -> ControlFlow<()> + Send,
    ) -> Result<(), ApiError> {
        let Some(resource) = self.discover(&scope.of).await? else { return Ok(()) };
        self.pages(scope, &resource, |page, _| page.into_iter().try_for_each(&mut each)).await.map(drop)
    }

    /// Lists in pages, and returns the version that they all have.
    async fn pages(
        &self,
        scope: &Scope,
        resource: &Resource,
        mut each: impl FnMut(Vec<Object>, u64) -> ControlFlow<()>,
    ) -> Result<u64, ApiError> {
        let (path, selector) = (resource.collection(scope.namespace.as_deref()), scope.selector.to_string());
        let (mut next, mut limit) = (String::new(), *PAGE_OBJECTS.start());
        loop {
            let query =
                query([("limit", &limit.to_string()), ("labelSelector", &selector), ("continue", &next)]);
            let (_, text) =
                self.exchange(Method::GET, &format!("{path}?{query}"), None, narrowing(scope, true)).await?;
            let page: Page<'_> = decode(&text)?;
            limit = page_limit(page.items.as_ref().map_or(0, Vec::len), text.len());
            let objects = page.items.into_iter().flatten().map(|item| object(item.get(), &scope.of));
            let version = page.metadata.version()?;
            next = page.metadata.next;
            if each(objects.collect::<Result<_, _>>()?, version).is_break() || next.is_empty() {
                return Ok(version);
            }
        }
    }

    async fn stream(&self, store: &Store, resource: &Resource) -> Result<(), ApiError> {
        let (scope, mark, started) = (store.scope(), store.mark(), Instant::now());
        let query = query([
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", &store.position().unwrap_or_default().to_string()),
            ("timeoutSeconds", &WATCH_SECONDS.to_string()),
            ("labelSelector", &scope.selector.to_string()),
        ]);
        let path = format!("{}?{query}", resource.collection(scope.namespace.as_deref()));
        let body = self.open(Method::GET, &path, None, narrowing(scope, false)).await?.into_body();
        store.set_synced(resource.namespaced);
        let mut lines = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
        let mut line = String::new();
        // A broken connection is no verdict on the cluster: the next attempt to connect gives that.
        while lines.read_line(&mut line).await.is_ok() && line.ends_with('\n') {
            let event: Event<'_> = decode(&line)?;
            let text = event.object.get();
            match event.what {
                "ADDED" | "MODIFIED" => store.watched(object(text, &scope.of)?),
                "DELETED" => store.watched_gone(&object(text, &scope.of)?),
                "BOOKMARK" => store.bookmark(decode::<Page<'_>>(text)?.metadata.version()?),
                _ => return Err(decode::<Status>(text)?.into_error(false)),
            }
            line.clear();
        }
        // A watch that ran its whole time has delivered whatever happened before it began.
        if started.elapsed().as_secs() >= WATCH_SECONDS {
            store.caught_up(mark);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn larger_objects_come_in_shorter_pages() {
        let after_fifty_of = |bytes: usize| page_limit(50, 50 * bytes);
        assert_eq!([100, 4 << 10, 1 << 20].map(after_fifty_of), [1000, 128, 50]);
        assert_eq!(page_limit(0, 0), 50);
    }
}

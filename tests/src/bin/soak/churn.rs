//! The objects: a few that stay and are edited, and a stream of others whose names never come back.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, Namespace, WIDGET, name, text};

/// The policy fails on the last of these.
const PASSING: [&str; 3] = ["first", "second", "failing"];
const STANDING: usize = 3;
/// Between edits, and between looks at the cluster. A thousand swaps have no time for `eventually`'s pace.
const PACE: Duration = Duration::from_millis(30);
/// Long enough for a compilation by an unoptimised host, and far shorter than the policy's own timer.
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Churn<'a> {
    ns: &'a Namespace,
    /// The last value that each object was given.
    expected: RefCell<BTreeMap<String, String>>,
    deleted: Cell<usize>,
    edits: Cell<usize>,
}

impl<'a> Churn<'a> {
    pub(crate) fn new(ns: &'a Namespace) -> Self {
        Self { ns, expected: RefCell::default(), deleted: Cell::new(0), edits: Cell::new(0) }
    }

    /// The objects that were deleted, and the values that were written.
    pub(crate) fn totals(&self) -> (usize, usize) {
        (self.deleted.get(), self.edits.get())
    }

    /// Creates this swap's objects, and deletes those of the one before.
    pub(crate) async fn turn_over(&self, swap: usize) -> Result<()> {
        let named = |stem: &str, swap: usize| format!("{stem}-{swap:0>200}");
        let each = PASSING.map(async |stem| {
            self.put(&named(stem, swap)).await?;
            let old = named(stem, swap - 1);
            if self.expected.borrow_mut().remove(&old).is_some() {
                self.ns.delete(WIDGET, &old).await?;
                self.deleted.update(|count| count + 1);
            }
            Ok(())
        });
        try_join_all(each).await.map(drop)
    }

    /// Edits the standing objects in turn, ever more slowly so as not to hold up a swap that must compile.
    pub(crate) async fn edit_until(&self, stop: &Cell<bool>) -> Result<()> {
        for count in (1..).take_while(|_| !stop.get()) {
            self.put(&format!("standing-{}", self.edits.get() % STANDING)).await?;
            tokio::time::sleep(PACE * count / 2).await;
        }
        Ok(())
    }

    async fn put(&self, name: &str) -> Result<()> {
        self.edits.update(|count| count + 1);
        let value = self.edits.get().to_string();
        self.expected.borrow_mut().insert(name.into(), value.clone());
        self.ns.put(WIDGET, name, json!({"spec": {"value": value}})).await.map(drop)
    }

    /// Waits until this swap's revision has seen every last value, and nothing is left of deleted objects.
    pub(crate) async fn until_converged(&self, swap: usize) -> Result<()> {
        let expected = self.expected.borrow().clone();
        let working = |(name, _): &(&String, &String)| !name.starts_with("failing");
        let statuses = expected.iter().map(|entry| {
            (entry.0.clone(), if working(&entry) { format!("{} by {swap}", entry.1) } else { String::new() })
        });
        let children = expected.iter().filter(working).map(|(name, value)| (name.clone(), value.clone()));
        let wanted = [
            (WIDGET, "/status/observed", statuses.collect::<BTreeMap<_, _>>()),
            (CONFIG_MAP, "/data/value", children.collect()),
        ];
        soon(async || {
            for (kind, pointer, wanted) in &wanted {
                let entry = |it: &Value| (name(it).into(), it.pointer(pointer).map_or("", text).into());
                let found: BTreeMap<String, String> = self.ns.list(*kind).await?.iter().map(entry).collect();
                ensure!(found == *wanted, "an update is lost: {} are {found:?}, not {wanted:?}", kind.plural);
            }
            Ok(())
        })
        .await
    }
}

/// Repeats `probe` until it succeeds. If it never does, the error is its last one.
pub(crate) async fn soon(probe: impl AsyncFn() -> Result<()>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        tokio::time::sleep(PACE).await;
        match probe().await {
            Err(_) if Instant::now() < deadline => {}
            outcome => return outcome,
        }
    }
}

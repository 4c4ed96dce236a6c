//! Many histories in step with each other, so that they share a host and its restarts.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use fastrand::Rng;
use futures::future::{join_all, try_join_all};
use serde_json::json;
use tenon_tests::{Host, Namespace, name, text};

use super::{
    family::{Family, Snapshot},
    shapes::SHAPES,
};
use crate::{
    player::{NAMES, PASSES_TO_REST, launch},
    support::STUNT,
};

/// Seeds with the same quotient by this have the same restarts, so a seed's history is the same in any company.
pub(super) const SIZE: u64 = 20;
/// A snapshot costs about as much as the host's work on a round.
const INTERVAL: Duration = Duration::from_millis(300);

/// What the host does during a round's changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Turn {
    Runs,
    IsKilledAtWork,
    IsAway,
    ReturnsRenamed,
}

fn turns(seed: u64) -> Vec<Turn> {
    let mut turns = vec![Turn::Runs; 7];
    turns.extend([Turn::IsKilledAtWork, Turn::IsAway, Turn::IsAway, Turn::IsAway, Turn::ReturnsRenamed]);
    Rng::with_seed(seed / SIZE).shuffle(&mut turns[1..]);
    turns
}

struct Batch<'a> {
    ns: &'a Namespace,
    families: Vec<Family>,
    patience: Duration,
}

/// Plays the histories of seeds that share their restarts. Returns the seed and a report for each that fails.
pub(super) async fn run(ns: &Namespace, seeds: Range<u64>, patience: Duration) -> Result<Vec<(u64, String)>> {
    let mut batch = Batch { ns, families: seeds.clone().map(Family::new).collect::<Result<_>>()?, patience };
    let start = async |policy| launch(ns, policy)?.quiet().start().await;
    let mut policy = NAMES[0];
    let mut host = start(policy).await?;
    for (number, turn) in turns(seeds.start).into_iter().enumerate() {
        let is_away = matches!(turn, Turn::IsAway | Turn::ReturnsRenamed);
        if is_away {
            host.stop().await?;
        }
        let advance = async |family: &mut Family| {
            family.note(format!("round {}, in which the host {turn:?}", number + 1));
            family.failure = family.advance(ns, is_away).await.err();
        };
        join_all(batch.alive().map(advance)).await;
        match turn {
            Turn::IsKilledAtWork => host.kill().await?,
            Turn::ReturnsRenamed => policy = NAMES[1],
            Turn::Runs | Turn::IsAway => {}
        }
        if turn != Turn::Runs {
            host = start(policy).await?;
            batch.alive().for_each(|family| family.simulated.restart());
        }
        batch.converge(&mut host).await?;
        batch.rest(&mut host).await?;
    }

    host.stop().await?;
    let before = ns.writes()?.len();
    let mut host = start(policy).await?;
    let parents: Vec<_> = batch.alive().filter(|it| it.has_parent()).map(|it| it.name.clone()).collect();
    host.until_settled(policy, &parents).await?;
    host.stop().await?;
    let writes = ns.writes()?.split_off(before);
    for family in batch.alive() {
        family.failure = family.first_of(&writes).map(|write| anyhow!("a restart at rest writes: {write:?}"));
    }
    Ok(batch.families.iter().filter_map(|family| Some((family.seed, family.report()?))).collect())
}

impl Batch<'_> {
    fn alive(&mut self) -> impl Iterator<Item = &mut Family> {
        self.families.iter_mut().filter(|family| family.failure.is_none())
    }

    async fn snapshot(&self) -> Result<Snapshot> {
        let mut kinds: Vec<_> = SHAPES.iter().map(|shape| shape.kind).collect();
        kinds.dedup_by_key(|kind| kind.name);
        // The parents come first, so that children are no older than the pass that a status reports.
        let parents = self.ns.list(STUNT).await?;
        let children = try_join_all(kinds.into_iter().map(|kind| self.ns.list(kind))).await?;
        let objects = parents.into_iter().chain(children.into_iter().flatten());
        Ok(objects.map(|object| (name(&object).to_owned(), object)).collect())
    }

    /// Waits until every family is as its model and its simulation say, and ends the histories of those that never are.
    async fn converge(&mut self, host: &mut Host) -> Result<()> {
        let (ns, deadline) = (self.ns, Instant::now() + self.patience);
        loop {
            tokio::time::sleep(INTERVAL).await;
            host.ensure_running()?;
            let snapshot = self.snapshot().await?;
            let behind = self.alive().filter_map(|family| Some((family.check(&snapshot).err()?, family)));
            let behind: Vec<_> = behind.collect();
            if behind.is_empty() {
                return Ok(());
            }
            if Instant::now() > deadline {
                let log = host.log()?;
                for (error, family) in behind {
                    let cause =
                        log.about("pass failed", &family.name).last().map(|line| text(&line["cause"]));
                    family.failure =
                        Some(anyhow!("{error:#}\n  the last failed pass: {}", cause.unwrap_or("none")));
                    // Its retries would keep the host from rest. The parent may be gone.
                    drop(family.ask(ns, json!({"steps": []})).await);
                }
                return Ok(());
            }
        }
    }

    /// Asks for passes until each family has had one that writes nothing but its round.
    async fn rest(&mut self, host: &mut Host) -> Result<()> {
        let ns = self.ns;
        let mut restless: Vec<_> = self.alive().filter(|it| it.has_parent()).map(|it| it.seed).collect();
        for attempt in 1..=PASSES_TO_REST {
            if restless.is_empty() {
                break;
            }
            let before = ns.writes()?.len();
            let asked = self.alive().filter(|family| restless.contains(&family.seed));
            try_join_all(asked.map(|family| family.ask(ns, json!({})))).await?;
            self.converge(host).await?;

            let mut writes = ns.writes()?.split_off(before);
            writes.retain(|write| write.resource != "stunts/status");
            let asked = std::mem::take(&mut restless);
            for family in self.alive().filter(|family| asked.contains(&family.seed)) {
                let Some(write) = family.first_of(&writes) else { continue };
                restless.push(family.seed);
                if attempt == PASSES_TO_REST {
                    family.failure = Some(anyhow!("every pass writes: {write:?}"));
                    family.ask(ns, json!({"steps": []})).await?;
                }
            }
        }
        Ok(())
    }
}

//! Random histories of a parent and its children, played on a real API server and in the simulator. After each
//! round the real objects are held to a model, and the simulated ones to the real ones. See docs/contributing.md.

mod batch;
mod change;
mod family;
mod model;
pub(crate) mod path;
pub(crate) mod shapes;
mod simulated;

use std::{env, ops::Range, time::Duration};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};

use crate::support::CLUSTER;

/// Batches at once. One works while another waits.
const WIDTH: usize = 3;

#[test]
fn a_few_random_histories_end_as_the_model_says() -> Result<()> {
    play("histories-few", 0..10, Duration::from_secs(120))
}

#[test]
#[ignore = "takes minutes: run `cargo xtask histories`"]
fn hundreds_of_random_histories_end_as_the_model_says() -> Result<()> {
    // It has the machine to itself, and each failure keeps a whole batch waiting.
    play("histories", chosen_seeds()?, Duration::from_secs(30))
}

/// The seeds of a long run.
pub(crate) fn chosen_seeds() -> Result<Range<u64>> {
    let text = env::var("TENON_SEEDS").unwrap_or_else(|_| "0..300".into());
    parse(&text).with_context(|| format!("{text} is neither a seed nor a range such as 0..300"))
}

fn parse(text: &str) -> Option<Range<u64>> {
    let seeds = match text.split_once("..") {
        Some((start, end)) => start.parse().ok()?..end.parse().ok()?,
        None => text.parse().ok().and_then(|seed: u64| Some(seed..seed.checked_add(1)?))?,
    };
    (!seeds.is_empty()).then_some(seeds)
}

fn play(namespace: &str, seeds: Range<u64>, patience: Duration) -> Result<()> {
    CLUSTER.test(namespace, async |ns| {
        let batches = (seeds.start / batch::SIZE..seeds.end.div_ceil(batch::SIZE)).map(async |number| {
            let first = number * batch::SIZE;
            let part = seeds.start.max(first)..seeds.end.min(first.saturating_add(batch::SIZE));
            let ns = ns.cluster.namespace(&format!("{namespace}-{number}x")).await?;
            let failures =
                batch::run(&ns, part.clone(), patience).await.with_context(|| format!("seeds {part:?}"))?;
            failures.iter().for_each(|(_, report)| println!("{report}"));
            println!("seeds {part:?}: {} failed", failures.len());
            anyhow::Ok(failures.into_iter().map(|(seed, _)| seed).collect::<Vec<_>>())
        });
        let failed: Vec<_> = stream::iter(batches).buffer_unordered(WIDTH).try_concat().await?;
        ensure!(
            failed.is_empty(),
            "the seeds {failed:?} failed; `cargo xtask histories --seeds N` repeats one"
        );
        Ok(())
    })
}

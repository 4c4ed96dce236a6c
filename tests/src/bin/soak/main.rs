//! Swaps one policy again and again while its objects come and go, and fails if the host keeps growing.

mod churn;
mod gauges;
mod modules;

use std::{cell::Cell, process::ExitCode, time::Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::{Value, json};
use tenon_devcluster::ControlPlane;
use tenon_tests::{Cluster, Installation, POLICY, condition, files, text};

use self::{churn::Churn, gauges::Gauges, modules::Modules};

const NAME: &str = "soak";
/// Swaps between two samples.
const SAMPLE_EVERY: usize = 10;

/// Checks that swaps and object churn lose no update, and make nothing in the host grow. Needs Linux.
#[derive(Parser)]
#[command(name = "cargo xtask soak")]
struct Args {
    /// How many times to replace the running revision
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(40..))]
    swaps: u32,
    /// How many distinct modules to swap among; each is compiled once
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(2..))]
    modules: u32,
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(&Args::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(args: &Args) -> Result<()> {
    let swaps = args.swaps as usize;
    ensure!(args.modules <= args.swaps, "--modules may not be more than --swaps");
    let crds = [files::repository_documents(&["guests/examples/widget/crds.yaml"])?, Installation::crds()?];
    let cluster = Cluster::start(ControlPlane::builder().crds(crds.concat())).await?;
    let site = Installation::new(&cluster.namespace(NAME).await?).await?;
    let module = files::fixture("restless")?;
    site.authorise(NAME, &module).await?;
    let modules = Modules::new(&module, &site.module_dir(), args.modules as usize, swaps)?;
    let cache = modules::full_cache(cluster.dir())?;

    // With the least memory for `tenon explain`, its journal is full before the first samples that count.
    let launch = site.operator()?.args(["--metrics-address", "127.0.0.1:0", "--explain-memory", "1Mi"]);
    let mut host = launch.env("RUST_LOG", "info").env("TENON_CACHE_DIR", &cache).quiet().spawn()?;
    let address = host.until_logged("serving metrics", 1).await?;
    let mut gauges = Gauges::new(host.id(), text(&address["address"]), &cache)?;
    let spec = |swap: usize| json!({"module": modules.at(swap), "settings": {"swap": swap}});
    site.put(NAME, spec(0)).await?;
    site.until(NAME, "True/Running").await?;

    let (churn, started) = (Churn::new(&site.work), Instant::now());
    for swap in 1..=swaps {
        let step = async {
            let swapped = Cell::new(false);
            let swapping = async { replace(&site, spec(swap)).await.inspect(|()| swapped.set(true)) };
            // Edits stop with the swap, so that no later one can make up for one that it lost.
            tokio::try_join!(swapping, churn.turn_over(swap), churn.edit_until(&swapped))?;
            churn.until_converged(swap).await?;
            if swap % SAMPLE_EVERY == 0 {
                pass_through(&site, &format!("{NAME}-{swap}"), spec(swap)).await?;
                gauges.sample(swap).await?;
            }
            anyhow::Ok(())
        };
        step.await.with_context(|| format!("swap {swap} failed. The host's log ends:\n{}\n", host.tail()))?;
    }
    let seconds = started.elapsed().as_secs();
    host.stop().await?;
    let logged = host.log()?.lines("policy swapped").count();
    ensure!(logged == swaps, "the host logged {logged} swaps");

    let (names, edits) = churn.totals();
    println!("\n{swaps} swaps among {} modules in {seconds} s.", args.modules);
    println!("{names} objects came and went, and none of {edits} edits was lost.\n");
    gauges.judge()
}

/// Applies a spec, and waits until its revision is the active one.
async fn replace(site: &Installation, spec: Value) -> Result<()> {
    let generation = site.put(NAME, spec).await?["metadata"]["generation"].take();
    churn::soon(async || {
        let policy = site.home.get(POLICY, NAME).await?;
        let is_active = policy["status"]["active"]["generation"] == generation;
        ensure!(is_active, "the policy has not swapped, and is {}", condition(&policy, "Ready"));
        Ok(())
    })
    .await
}

/// Starts and deletes a second policy, whose metrics, journal and copy of the module must go with it.
async fn pass_through(site: &Installation, name: &str, mut spec: Value) -> Result<()> {
    (spec["serviceAccountName"], spec["state"]) = (NAME.into(), "DryRun".into());
    site.put(name, spec).await?;
    site.home.until(POLICY, name, |policy| policy["status"]["active"].is_object()).await?;
    site.home.delete(POLICY, name).await?;
    site.home.until_gone(POLICY, name).await
}

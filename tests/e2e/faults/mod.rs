//! Each bundled policy's main scenario, and an operator's rollouts, with faults injected and held to a run without.
//! See docs/reliability.md.

mod fault;
mod go_operator;
mod lag;
mod matrix;
mod meter;
mod outage;
mod proxy;
mod reference;
mod run;
mod scenarios;
mod site;
mod standby;
mod state;
mod yardstick;

use std::{env, time::Instant};

use anyhow::{Result, ensure};
use tenon_devcluster::Revision;
use tenon_tests::block_on;

use self::{
    fault::{Class, Place},
    matrix::Case,
    scenarios::{SCRIPTS, Script, rollouts},
    site::Site,
};
pub(crate) use self::{lag::Lag, meter::Meter};
use crate::support::CLUSTER;

const SEED: u64 = 2022;
/// Always in the sample. In these the garbage collector takes children whose owner the host still believes in.
const PINNED: [&str; 2] = ["widget/delay/watch.widgets", "bitflow/delay/watch.bitflow-steps"];
/// Always in the sample of rollouts. In these a deletion is stored but not sent, or sent but not answered, or a module is
/// copied but not yet named in status.
const PINNED_KILLS: [&str; 3] = [
    "budget/kill/offer/patch.reconcilepolicies.status.canary10-deleted1.1",
    "overrun/kill/step/delete.configmaps.2",
    "upgrade/kill/offer/patch.moduleparts.1",
];

#[test]
fn a_seeded_sample_of_faults_changes_no_outcome() -> Result<()> {
    block_on(async {
        let site = Site::start().await?;
        let mut cases = matrix::cases(&site, SCRIPTS).await?;
        cases.retain(|case| case.fault.place.is_sure());
        cases.retain(|case| case.fault.class != Class::Restart || case.to_string().contains("/create/"));
        // Those that are left share one restore.
        cases.retain(|case| {
            case.fault.class != Class::Restore
                || case.fault.place == Place::History(case.script.stages[1], Revision::Rewound)
        });
        cases.sort_by_key(Case::to_string);

        // Each class meets two policies, and each policy at least four classes.
        let (mut random, mut scripts) = (fastrand::Rng::with_seed(SEED), SCRIPTS);
        random.shuffle(&mut scripts);
        let cells = Class::ALL.into_iter().flat_map(|class| [class; 2]).zip(scripts.iter().cycle());
        let sample = cells.filter_map(|(class, script)| {
            let cell =
                cases.iter().filter(|case| case.fault.class == class && case.script.policy == script.policy);
            random.choice(cell.collect::<Vec<_>>()).cloned()
        });
        let pinned: Vec<_> =
            cases.iter().filter(|case| PINNED.contains(&&*case.to_string())).cloned().collect();
        assert_eq!(pinned.len(), PINNED.len());
        let report = matrix::run(&site, sample.chain(pinned).collect()).await?;
        report.ensure_none_failed()?;
        for class in Class::ALL {
            assert!(report.passed(|case| case.fault.class == class) > 0, "{class} never fired:\n{report}");
        }
        for script in SCRIPTS {
            assert!(report.passed(|case| case.script.policy == script.policy) > 0, "{report}");
        }
        Ok(())
    })
}

#[test]
fn a_seeded_sample_of_kills_changes_no_rollout() -> Result<()> {
    CLUSTER.test("faults-rollouts", async |ns| {
        let site = Site::new(ns.cluster)?;
        let mut cases = matrix::cases(&site, rollouts::SCRIPTS).await?;
        cases.retain(|case| case.fault.place.is_sure() || PINNED_KILLS.contains(&&*case.to_string()));
        cases.sort_by_key(Case::to_string);
        fastrand::Rng::with_seed(SEED).shuffle(&mut cases);
        cases.sort_by_key(|case| !PINNED_KILLS.contains(&&*case.to_string()));

        // Each rollout meets one kill: its pinned one, or else any.
        let first = |script: &&Script| cases.iter().find(|case| case.script.policy == script.policy).cloned();
        let sample: Vec<_> = rollouts::SCRIPTS.iter().filter_map(first).collect();
        let report = matrix::run(&site, sample).await?;
        report.ensure_none_failed()?;
        assert_eq!(report.passed(|_| true), rollouts::SCRIPTS.len(), "{report}");
        assert_eq!(report.passed(|case| PINNED_KILLS.contains(&&*case.to_string())), PINNED_KILLS.len());
        Ok(())
    })
}

#[test]
#[ignore = "takes minutes: run `cargo xtask faults`"]
fn no_fault_of_the_whole_matrix_changes_an_outcome() -> Result<()> {
    let patterns = env::var("TENON_FAULTS").unwrap_or_default();
    let patterns: Vec<_> = patterns.split_whitespace().collect();
    let is_wanted = |name: &str| patterns.is_empty() || patterns.iter().any(|pattern| agree(pattern, name));
    block_on(async {
        let (started, site) = (Instant::now(), Site::start().await?);
        let scripts = SCRIPTS.into_iter().chain([&scenarios::go::SCRIPT]).chain(rollouts::SCRIPTS);
        let mut cases = matrix::cases(&site, scripts.filter(|it| is_wanted(it.policy))).await?;
        cases.retain(|case| is_wanted(&case.to_string()));
        for pattern in &patterns {
            let is_known = cases.iter().any(|case| agree(pattern, &case.to_string()));
            ensure!(
                is_known,
                "no case matches {pattern}: expected POLICY[/FAULT[/STAGE[/PLACE]]], or * for a part"
            );
        }
        // Mixed, the cases that wait overlap those that work.
        fastrand::Rng::with_seed(SEED).shuffle(&mut cases);
        println!("running {} cases", cases.len());
        let report = matrix::run(&site, cases.clone()).await?;
        println!("\n{report}\nin {:.0?}\n", started.elapsed());
        report.ensure_none_failed()?;
        for Case { script, fault, .. } in &cases {
            let passed =
                report.passed(|case| case.script.policy == script.policy && case.fault.class == fault.class);
            ensure!(passed > 0, "no case of {}/{} reached its fault", script.policy, fault.class);
        }
        Ok(())
    })
}

/// Whether two paths are the same for as far as both go. A `*` in the pattern stands for any part.
fn agree(pattern: &str, name: &str) -> bool {
    pattern.split('/').zip(name.split('/')).all(|(wanted, part)| wanted == "*" || wanted == part)
}

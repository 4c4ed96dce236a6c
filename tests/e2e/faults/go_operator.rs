//! The operator in Go as a policy, held to the same source as a native program, and then under faults.

use anyhow::Result;
use tenon_tests::{GoOperator, eventually};

use super::{
    matrix,
    run::Run,
    scenarios::{
        Scenario,
        go::{SCRIPT, Sites},
    },
    site::Site,
    state::State,
};
use crate::support::CLUSTER;

/// A kill just after a generated name is created, and just after the finalizer that must come before a call.
const SAMPLE: [&str; 4] = [
    "go/kill/create/post.jobs.1",
    "go/kill/create/patch.sites.1",
    "go/lose/edit/post.jobs.1",
    "go/500/create/writes",
];

#[test]
fn each_stage_ends_with_the_same_objects_natively_and_as_a_policy() -> Result<()> {
    GoOperator::get()?;
    CLUSTER.test("go-native", async |ns| {
        let policy =
            Run::start(&Site::new(ns.cluster.clone())?, &SCRIPT, None, Vec::new()).await?.record().await?;
        let sites = Sites::open(ns.clone()).await?;
        let mut native = sites.shop.native()?.spawn()?;
        for (stage, expected) in SCRIPT.stages.iter().zip(policy.states) {
            let expected = expected.without_marks();
            sites.act(stage).await?;
            let what = format!("the native operator ends {stage} as the policy did");
            let is_same = eventually(&what, async || {
                State::read(&ns, SCRIPT.kinds, sites.outside().await?, sites.aliases())
                    .await?
                    .ensure_is(&expected)
            });
            is_same.await?;
        }
        native.stop().await
    })
}

#[test]
fn a_sample_of_faults_changes_no_outcome() -> Result<()> {
    GoOperator::get()?;
    CLUSTER.test("go-faults", async |ns| {
        let site = Site::new(ns.cluster)?;
        let mut cases = matrix::cases(&site, [&SCRIPT]).await?;
        cases.retain(|case| SAMPLE.contains(&&*case.to_string()));
        let report = matrix::run(&site, cases).await?;
        assert_eq!(report.passed(|_| true), SAMPLE.len(), "{report}");
        Ok(())
    })
}

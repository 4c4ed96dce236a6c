//! The checks themselves can fail.

use anyhow::{Context, Result};
use serde_json::json;
use tenon_tests::{CONFIG_MAP, WIDGET};

use super::{
    fault::{Class, Fault, Place, WriteId},
    proxy::Write,
    reference::Record,
    run::Run,
    scenarios::widget::SCRIPT,
    site::Site,
};
use crate::support::CLUSTER;

fn complaint<T>(result: Result<T>) -> Result<String> {
    Ok(result.err().context("nothing was found")?.to_string())
}

#[test]
fn the_comparison_sees_past_namespaces_and_names_each_kind_of_damage() -> Result<()> {
    CLUSTER.test("faults-damage", async |ns| {
        let site = Site::new(ns.cluster)?;
        let expected = Run::start(&site, &SCRIPT, None, Vec::new()).await?.record_stage("create").await?;
        let mut run = Run::start(&site, &SCRIPT, None, Vec::new()).await?;
        run.record_stage("create").await?.ensure_is(&expected)?;

        run.host.stop().await?;
        run.ns.patch_status(WIDGET, "w", json!({"observed": "stale"})).await?;
        run.ns.put(CONFIG_MAP, "twin", json!({})).await?;
        run.ns.patch(CONFIG_MAP, "w", json!({"metadata": {"finalizers": ["example.com/stuck"]}})).await?;
        run.ns.delete(CONFIG_MAP, "w").await?;
        run.ns.delete(CONFIG_MAP, "bystander").await?;
        let found = complaint(run.state().await?.ensure_is(&expected))?;
        for part in [
            r#"widgets/w.status.observed is "stale", not "one""#,
            "configmaps/twin should not exist",
            "configmaps/w.metadata.finalizers should not exist",
            "configmaps/bystander is missing",
        ] {
            assert!(found.contains(part), "{part:?} is missing from: {found}");
        }
        Ok(())
    })
}

#[test]
fn a_run_fails_on_writes_beyond_its_reference_and_does_not_count_if_its_fault_never_fires() -> Result<()> {
    CLUSTER.test("faults-history", async |ns| {
        let site = Site::new(ns.cluster)?;
        let mut reference = Run::start(&site, &SCRIPT, None, Vec::new()).await?.record().await?;
        let beyond = WriteId { number: 9, ..reference.writes[0].id.clone() };
        let fault = Fault { class: Class::Kill, place: Place::Write(beyond) };
        assert!(
            Run::start(&site, &SCRIPT, Some(fault), Vec::new()).await?.check(&reference).await?.is_none()
        );

        let made = reference.writes.iter().find(|write| write.name == "w").context("no write")?.clone();
        let check = |reference: &Record, extra: Write| {
            complaint(reference.ensure_covers(
                &SCRIPT,
                &[reference.writes.clone(), vec![extra]].concat(),
                &[],
            ))
        };
        let twin = Write { uid: "another".into(), ..made.clone() };
        assert_eq!(check(&reference, twin)?, "configmaps/w was created 2 time(s) in the stage create, not 1");
        let id = WriteId { stage: "edit", method: "delete".into(), ..made.id.clone() };
        let deletion = Write { id, has_created: false, ..made };
        assert_eq!(
            check(&reference, deletion)?,
            "configmaps/w was deleted 1 time(s) in the stage edit, not 0"
        );

        reference.writes.clear();
        let found = complaint(Run::start(&site, &SCRIPT, None, Vec::new()).await?.check(&reference).await)?;
        assert!(found.contains("was created 1 time(s) in the stage create, not 0"), "{found}");
        Ok(())
    })
}

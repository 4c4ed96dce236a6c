//! `tenon test`, `tenon crds` and `tenon webhooks`, which need no cluster.

use std::fs;

use anyhow::Result;
use tenon_tests::{Host, files};

use super::POOL_CASES;
use crate::languages::ended;

/// What a command on the fixture says as it ends with `code`.
fn tenon(command: &str, rest: &[&str], code: i32) -> Result<String> {
    ended(
        Host::command("no-kubeconfig".as_ref())?.arg(command).arg(files::fixture("pools")?).args(rest),
        code,
    )
}

#[test]
fn the_cases_of_the_webhooks_pass() -> Result<()> {
    let said = tenon("test", &[&files::repository(POOL_CASES).to_string_lossy()], 0)?;
    assert!(said.contains("5 passed"), "{said}");
    Ok(())
}

#[test]
fn a_case_fails_on_a_verdict_that_it_does_not_expect_and_an_update_fills_in_a_conversion() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let file = dir.path().join("case.yaml").display().to_string();
    let pool = |count| {
        format!(
            "{{apiVersion: test.example.com/v2, kind: Pool, metadata: {{name: a}}, spec: {{replicas: {count}}}}}"
        )
    };
    let write = |step: &str| fs::write(&file, format!("caseVersion: 1\nsteps:\n  - {step}\n"));
    let convert =
        format!("convert: {{to: test.example.com/v1, object: {}}}\n    expect:\n      converted:", pool(2));
    for (step, code, expected) in [
        (format!("admit: {}", pool(-1)), 1, "line 3: the request is refused: spec.replicas"),
        (format!("admit: {}\n    expect: {{refused: quota}}", pool(2)), 1, "the request is admitted"),
        (format!("admit: {}\n    expect: {{warnings: []}}", pool(1)), 1, "one replica has no spare"),
        (format!("{convert} {{spec: {{size: 3}}}}"), 1, "the converted object differs"),
        ("advance: 1s\n    expect: {refused: quota}".into(), 2, "refused goes with admit or admitDeletion"),
    ] {
        write(&step)?;
        let said = tenon("test", &[&file], code)?;
        assert!(said.contains(expected), "{step}: {said}");
    }
    write(&convert)?;
    tenon("test", &[&file, "--update"], 0)?;
    assert!(fs::read_to_string(&file)?.contains("size: 2"));
    tenon("test", &[&file], 0).map(drop)
}

#[test]
fn a_converted_crd_is_never_printed_without_its_webhook() -> Result<()> {
    assert!(tenon("crds", &[], 2)?.contains("with --namespace or --url"));
    let said = tenon("crds", &["--url", "https://hooks.example.com:8443/"], 0)?;
    assert!(said.contains("https://hooks.example.com:8443/versions"), "{said}");
    Ok(())
}

#[test]
fn a_private_key_beside_the_authority_is_not_printed() -> Result<()> {
    let (identity, file) =
        (rcgen::generate_simple_self_signed(["a.test".to_owned()])?, tempfile::NamedTempFile::new()?);
    let print = |pem: String, code| {
        fs::write(&file, pem)?;
        tenon("webhooks", &["--url=https://a.test", "--ca-file", &file.path().to_string_lossy()], code)
    };
    assert!(print(identity.signing_key.serialize_pem(), 2)?.contains("holds no certificate"));
    assert_eq!(
        print(identity.cert.pem() + &identity.signing_key.serialize_pem(), 0)?,
        print(identity.cert.pem(), 0)?
    );
    Ok(())
}

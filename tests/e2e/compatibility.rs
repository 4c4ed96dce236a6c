//! A module that was built against the first version of the contract still runs.

use std::{fs::File, path::PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use serde_json::json;
use tenon_tests::{CONFIG_MAP, eventually, files};

use crate::{offline::Desk, support::CLUSTER};

/// If this changes, the fixture has been rebuilt, and no longer shows anything.
const DIGEST: &str = "sha256:25f9d0c32562126be9714f9def53a16da46765f3a13c6cac62bf8c6614bf4096";

pub(crate) fn probe(desk: &Desk) -> Result<PathBuf> {
    let mut packed = GzDecoder::new(File::open(files::repository("tests/compat/probe-0.1.0.wasm.gz"))?);
    std::io::copy(&mut packed, &mut File::create(desk.path("probe.wasm"))?)?;
    Ok(desk.path("probe.wasm"))
}

#[tokio::test]
async fn the_first_contracts_imports_answer_as_they_did() -> Result<()> {
    let desk = Desk::new()?;
    probe(&desk)?;
    desk.write("cases.yaml", std::fs::read(files::repository("tests/compat/cases.yaml"))?)?;
    desk.run("test probe.wasm cases.yaml").await?.has(0, &["6 passed, 0 failed"])?;
    desk.write(
        "read.yaml",
        "{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: read, labels: {compat: probe}}}",
    )?;
    desk.run("render probe.wasm -f read.yaml -o json").await?.has(0, &[DIGEST])
}

#[test]
fn the_first_contracts_server_export_answers_from_the_cache() -> Result<()> {
    CLUSTER.test("compatibility", async |ns| {
        ns.put(CONFIG_MAP, "served", json!({"metadata": {"labels": {"compat": "served"}}})).await?;
        let desk = Desk::new()?;
        let mut host = ns.host(&[probe(&desk)?])?.args(["--serve", "127.0.0.1:0"]).start().await?;
        let serving = host.until_logged("serving", 1).await?;
        let url = format!("http://{}/a?b=c", serving["address"].as_str().context("no address")?);
        let client = tenon_tests::http_client()?;
        let response = eventually("the handler answers", async || {
            let response = client.put(&url).header("x-probe", "1").body("ping").send().await?;
            ensure!(response.status() == 203, "it answers {}", response.status());
            Ok(response)
        });
        let response = response.await?;
        assert_eq!(response.headers()["x-probe"], "1");
        assert_eq!(response.text().await?, "PUT /a?b=c ping 127.0.0.1 1");
        Ok(())
    })
}

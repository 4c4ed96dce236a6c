//! How long the console takes to answer among many policies and objects.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{Console, Installation, Usage, WIDGET, eventually, files, http_client};

use crate::{
    Terms,
    report::{MEGABYTE, spread, table},
    widgets::{create, stage_with, widget_name},
};

const WIDGETS_EACH: usize = 200;
const REQUESTS: usize = 50;

/// Each policy is a dry run in a namespace of its own, under one operator.
pub(crate) async fn run(terms: &Terms) -> Result<()> {
    let crds = [files::repository_documents(&["guests/examples/widget/crds.yaml"])?, Installation::crds()?];
    let (ns, module) = (stage_with(crds.concat()).await?, files::policy("widget")?);
    let tenon = Installation::new(&ns).await?;
    let names: Vec<_> = (0..terms.policies).map(|number| format!("team{number}")).collect();
    for name in &names {
        tenon.authorise_in(name, &module, &ns.cluster.namespace(name).await?).await?;
        let widget = |number| {
            let metadata = json!({"name": widget_name(number)});
            json!({"apiVersion": WIDGET.api_version, "kind": WIDGET.name, "metadata": metadata, "spec": {"value": "a"}})
        };
        create(
            &ns,
            &format!("/apis/{}/namespaces/{name}/widgets", WIDGET.api_version),
            (0..WIDGETS_EACH).map(widget),
        )
        .await?;
        tenon
            .put(name, json!({"module": tenon.stage(&module)?, "namespaces": [name], "state": "DryRun"}))
            .await?;
    }
    let _host = tenon.operator()?.env("RUST_LOG", "info,tenon_engine=warn").quiet().spawn()?;
    for name in &names {
        tenon.until(name, "True/DryRun").await?;
    }

    let (started, console) = (Instant::now(), Console::start(&tenon.home, ns.cluster.kubeconfig()).await?);
    let client = http_client()?;
    let get = async |page: &str| {
        anyhow::Ok(
            client.get(format!("{}{page}", console.url)).send().await?.error_for_status()?.text().await?,
        )
    };
    eventually("every policy's objects are counted", async || {
        let counted = get("").await?.matches(&format!(">{WIDGETS_EACH}</a>")).count();
        ensure!(counted == names.len(), "{counted} are");
        Ok(())
    })
    .await?;
    let (counted, mut rows) = (started.elapsed().as_secs_f64(), Vec::new());
    for page in ["", "policies/team0", "objects", "objects?name=w17", "policies/team0/object?key=team0/w17"] {
        let mut times = Vec::new();
        for _ in 0..REQUESTS {
            let asked = Instant::now();
            get(page).await?;
            times.push(asked.elapsed().as_secs_f64() * 1e3);
        }
        rows.push(vec![format!("`/{page}`"), spread(&times, 1)]);
    }
    table(
        &format!("The console with {} policies and {} objects", names.len(), names.len() * WIDGETS_EACH),
        &["Page", "ms"],
        rows,
    );
    let peak = Usage::of(console.process.id())?.peak as f64 / MEGABYTE;
    println!("- it had counted every object {counted:.1} s after its start, and took at most {peak:.0} MB");
    Ok(())
}

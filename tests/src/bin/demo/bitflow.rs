//! A Bitflow pipeline, and the pods and sources that come of it.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tenon_tests::{BITFLOW_SOURCE, BITFLOW_STEP, Cluster, Namespace, POD, eventually, files, name, text};

use crate::narrator::Narrator;

pub(crate) const CRDS: &[&str] = &["guests/bitflow/crds.yaml"];

const ROUTE: &str = "/dataSources/report-pod";

pub(crate) async fn show(cluster: &Cluster) -> Result<()> {
    let narrator = &Narrator::chapter("A Bitflow pipeline");
    let ns = &cluster.namespace("bitflow").await?;
    narrator.say("tenon run bitflow.wasm --serve 127.0.0.1:0");
    let launch = ns.host(&[files::policy("bitflow")?])?.args(["--serve", "127.0.0.1:0"]);
    let mut host = launch.quiet().start().await?;
    let address = text(&host.until_logged("serving", 1).await?["address"]).to_owned();
    let outcome = run(ns, &address, narrator).await;
    outcome.with_context(|| format!("the host's log ends:\n{}\nthe chapter failed", host.tail()))?;
    host.stop().await?;
    let (writes, failures) = (ns.writes()?.len(), host.log()?.lines("pass failed").count());
    narrator.say(format!("done: {writes} API writes, {failures} failed passes"));
    Ok(())
}

async fn run(ns: &Namespace, address: &str, narrator: &Narrator) -> Result<()> {
    for (kind, file) in [(BITFLOW_SOURCE, "sources"), (BITFLOW_STEP, "pipeline")] {
        let objects = files::repository_documents(&[&format!("guests/bitflow/examples/{file}.yaml")])?;
        for object in &objects {
            ns.put(kind, name(object), object.clone()).await?;
        }
        narrator.say(format!(
            "applied {}: {}",
            kind.plural,
            objects.iter().map(name).collect::<Vec<_>>().join(", ")
        ));
    }
    until_steady(ns, 4, 6, narrator).await?;
    ask(address, 2, narrator).await?;

    narrator.say("deleting the source freezer: its pod and output go, and report-pod is told");
    ns.delete(BITFLOW_SOURCE, "freezer").await?;
    until_steady(ns, 3, 4, narrator).await?;
    ask(address, 1, narrator).await
}

/// Waits for this many pods and sources, all up to date, and prints them.
async fn until_steady(
    ns: &Namespace,
    pod_count: usize,
    source_count: usize,
    narrator: &Narrator,
) -> Result<()> {
    let cpu = |pod: &Value| text(&pod["spec"]["containers"][0]["resources"]["limits"]["cpu"]).to_owned();
    let (pods, sources) = eventually("the pipeline is steady", async || {
        let (pods, sources) = (ns.list(POD).await?, ns.list(BITFLOW_SOURCE).await?);
        let counts = (pods.len(), sources.len());
        ensure!(counts == (pod_count, source_count), "it has {counts:?} pods and sources");
        for pod in &pods {
            let host = format!("//{}:", text(&pod["status"]["podIP"]));
            let is_offered = sources.iter().any(|source| text(&source["spec"]["url"]).contains(&host));
            ensure!(is_offered && cpu(pod) == cpu(&pods[0]), "{} is restarting", name(pod));
        }
        Ok((pods, sources))
    })
    .await?;
    for pod in &pods {
        let (node, ip) = (text(&pod["spec"]["nodeName"]), text(&pod["status"]["podIP"]));
        narrator.say(format!("  pod     {:<31} {ip} on {node} (simulated), {} CPU", name(pod), cpu(pod)));
    }
    for source in &sources {
        let labels = &source["metadata"]["labels"];
        let path = (1..).map_while(|depth| labels[format!("bitflow-pipeline-{depth}")].as_str());
        let path: Vec<_> = path.collect();
        let via = if path.is_empty() { String::new() } else { format!(" via {}", path.join(" ▶ ")) };
        narrator.say(format!("  source  {:<31} {}{via}", name(source), text(&source["spec"]["url"])));
    }
    Ok(())
}

/// Asks for the inputs of `report-pod`, as that pod would.
async fn ask(address: &str, count: usize, narrator: &Narrator) -> Result<()> {
    let client = tenon_tests::http_client()?;
    let urls = eventually("report-pod is told its inputs", async || {
        let urls: Vec<String> = client.get(format!("http://{address}{ROUTE}")).send().await?.json().await?;
        ensure!(urls.len() == count, "it is told {urls:?}");
        Ok(urls)
    });
    narrator.say(format!("GET {ROUTE}: {:?}", urls.await?));
    Ok(())
}

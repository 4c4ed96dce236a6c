//! From a cold start until every WebApp is ready, with its ConfigMap, Deployment and Service.

use std::{collections::HashSet, time::Instant};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tenon_tests::{CONFIG_MAP, DEPLOYMENT, Namespace, SERVICE, WEB_APP, condition, files, name};

use crate::{
    Terms,
    changes::Changes,
    contender::{Contender, turns},
    report::Runs,
    widgets::{create, stage_with},
    work::{self, WRITES},
};

const APPS: &str = "/apis/demo.example.com/v1alpha1/namespaces/bench/webapps";
const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/bench/deployments";

pub(crate) async fn run(terms: &Terms) -> Result<()> {
    let (count, mut runs) = (terms.apps, Runs::new());
    for round in 0..terms.rounds {
        eprintln!("webapp: round {}", round + 1);
        for contender in turns(&[Contender::Tenon, Contender::ControllerRuntime], round) {
            let ns = stage_with(files::repository_documents(&["guests/webapp/crds.yaml"])?).await?;
            let apps = (0..count).map(|number| {
                let spec = json!({"image": "example.com/shop:1.4.2", "config": {"NUMBER": number.to_string()}});
                let metadata = json!({"name": format!("app{number}")});
                json!({"apiVersion": WEB_APP.api_version, "kind": WEB_APP.name, "metadata": metadata, "spec": spec})
            });
            create(&ns, APPS, apps).await?;
            let (apps, deployments) =
                (Changes::follow(&ns, APPS).await?, Changes::follow(&ns, DEPLOYMENTS).await?);
            let done = async |_: &[_]| {
                Ok(tokio::try_join!(until_ready(apps, count), roll_out(&ns, deployments, count))?.0)
            };
            let (_host, mut figures) =
                work::measure(&ns, contender.for_apps(&ns).await?, count, done).await?;
            // One write to each Deployment is the benchmark's own.
            figures[WRITES] -= 1.0;
            runs.add(contender, figures);
            for kind in [CONFIG_MAP, DEPLOYMENT, SERVICE] {
                ensure!(ns.list(kind).await?.len() == count, "not every WebApp has one {}", kind.name);
            }
        }
    }
    work::report(&format!("Converging {count} WebApps"), &runs);
    Ok(())
}

async fn until_ready(mut apps: Changes, count: usize) -> Result<Instant> {
    let mut ready = HashSet::new();
    while ready.len() < count {
        let app = apps.next().await?;
        ready.extend((condition(&app, "Ready") == "True/Available").then(|| name(&app).to_owned()));
    }
    Ok(Instant::now())
}

/// Stands in for the Deployment controller and its Pods, whose own rate limits would set the pace.
async fn roll_out(ns: &Namespace, deployments: Changes, count: usize) -> Result<()> {
    let all = stream::try_unfold(deployments, async |mut it| anyhow::Ok(Some((it.next().await?, it))));
    let new =
        all.try_filter(|it| std::future::ready(it["status"]["observedGeneration"].is_null())).take(count);
    let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1, "readyReplicas": 1});
    new.try_for_each_concurrent(16, async |it| {
        ns.patch_status(DEPLOYMENT, name(&it), status.clone()).await.map(drop)
    })
    .await
}

//! The memory that cached Pods add, at its peak over the first list and a relist.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, Host, Launch, Namespace, POD, SERVICE, WIDGET, eventually};

use crate::{
    Terms,
    chart::Chart,
    contender::{Contender, share, with_caddy_lb},
    report::{MEGABYTE, Runs, median, spread, target},
    widgets::{at_rest, create, populate, stage, widget_name},
};

const ADDED: usize = 3;

pub(crate) async fn run(terms: &Terms) -> Result<Chart> {
    // kopf caches no objects. The others run side by side, which changes nobody's memory.
    let contenders: Vec<_> = terms.contenders.iter().copied().filter(|who| *who != Contender::Kopf).collect();
    let shares: Vec<_> = (0..contenders.len()).map(share).collect();
    let ns = stage().await?;
    populate(&ns, shares.len(), &shares).await?;
    let start = async || {
        let mut hosts = Vec::new();
        for (contender, share) in contenders.iter().zip(shares.chunks(1)) {
            hosts.extend(contender.for_shares(&ns, share).await?.into_iter().map(Launch::spawn));
        }
        hosts.into_iter().collect::<Result<Vec<_>>>()
    };

    // Each contender shows what it has cached by copying a label of the Pod with its Widget's name.
    create_pods(&ns, 0..shares.len()).await?;
    let hosts = start().await?;
    let empty = once_noted(&ns, &hosts, "first").await?;
    let balancer_empty = once_balanced(&ns, &with_caddy_lb(&ns, &[]).await?.spawn()?).await?[0];
    drop(hosts);
    create_pods(&ns, shares.len()..terms.pods).await?;
    let mut sample = ns.get(POD, &widget_name(0)).await?;
    sample["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));

    let (mut runs, mut for_balancer) = (Runs::new(), Vec::new());
    for round in 0..terms.rounds {
        eprintln!("pods: round {}", round + 1);
        let [listed, relisted] = ["listed", "relisted"].map(|note| format!("{note}-{round}"));
        note(&ns, shares.len(), &listed).await?;
        let hosts = start().await?;
        let balancer = with_caddy_lb(&ns, &[]).await?.spawn()?;
        let full = once_noted(&ns, &hosts, &listed).await?;
        once_balanced(&ns, &balancer).await?;
        note(&ns.through(ns.cluster.cut_off_clients().await?), shares.len(), &relisted).await?;
        ns.cluster.start_api_server().await?;
        let peaks = once_noted(&ns, &hosts, &relisted).await?;
        for_balancer.push(once_balanced(&ns, &balancer).await?[1] - balancer_empty);
        for (index, contender) in contenders.iter().enumerate() {
            let (empty, full, peak) = (empty[index][0], full[index][0], peaks[index][1]);
            runs.add(*contender, [empty, full, peak, peak - empty]);
        }
    }
    let title = format!("{} cached Pods of {} bytes: resident MB", terms.pods, sample.to_string().len());
    runs.print(&title, [("Without them", 0), ("With them", 0), ("Peak", 0), ("Added at the peak", 1)]);
    println!("- added to `caddy-lb` at the peak: {} MB", spread(&for_balancer, 1));
    target("MB added to `caddy-lb`", Some(median(for_balancer)), 15.0);
    Ok(Chart {
        name: "pods",
        title: format!("MB added by {} cached Pods, at the peak", terms.pods),
        bars: runs.medians(ADDED),
    })
}

async fn note(ns: &Namespace, pods: usize, note: &str) -> Result<()> {
    for number in 0..pods {
        ns.patch(POD, &widget_name(number), json!({"metadata": {"labels": {"note": note}}})).await?;
    }
    Ok(())
}

/// Each host's resident and peak megabytes, once it shows this note and is at rest.
async fn once_noted(ns: &Namespace, hosts: &[Host], note: &str) -> Result<Vec<[f64; 2]>> {
    let mut sizes = Vec::new();
    for (number, host) in hosts.iter().enumerate() {
        let name = widget_name(number);
        let shown = eventually("the Pods are cached", async || {
            // The peers do not reconcile when a Pod changes.
            ns.patch(WIDGET, &name, json!({"spec": {"value": fastrand::u64(..).to_string()}})).await?;
            ensure!(
                ns.get(CONFIG_MAP, &name).await?["data"]["note"] == note,
                "the log ends:\n{}",
                host.tail()
            );
            Ok(())
        });
        shown.await?;
        let usage = at_rest(host).await?;
        sizes.push([usage.resident, usage.peak].map(|bytes| bytes as f64 / MEGABYTE));
    }
    Ok(sizes)
}

/// The same for `caddy-lb`, once it has reported on a Service. For that it reads the marks of every Pod.
async fn once_balanced(ns: &Namespace, host: &Host) -> Result<[f64; 2]> {
    const STATUS: &str = "tenon.dev/lb-status";
    let service = json!({
        "metadata": {"labels": {"kusionstack.io/control": "true"}, "annotations": {"tenon.dev/listen-port": "8080"}},
        "spec": {"selector": {"app": "other"}, "ports": [{"port": 80}]},
    });
    ns.put(SERVICE, "web", service).await?;
    ns.patch(SERVICE, "web", json!({"metadata": {"annotations": {STATUS: null}}})).await?;
    ns.until(SERVICE, "web", |service| service["metadata"]["annotations"][STATUS].is_string()).await?;
    let usage = at_rest(host).await?;
    Ok([usage.resident, usage.peak].map(|bytes| bytes as f64 / MEGABYTE))
}

pub(crate) async fn create_pods(ns: &Namespace, numbers: std::ops::Range<usize>) -> Result<()> {
    create(ns, "/api/v1/namespaces/bench/pods", numbers.map(pod)).await
}

/// A web server with a sidecar: 2.6 kB once the API server has filled in its defaults.
fn pod(number: usize) -> Value {
    let container = |name: &str, port: u16| {
        let env = (0..4)
            .map(|index| json!({"name": format!("SETTING_{index}"), "value": format!("value-{number}")}));
        json!({
            "name": name,
            "image": format!("example.com/shop/{name}:1.4.2"),
            "args": ["--listen", format!(":{port}")],
            "env": env.collect::<Vec<_>>(),
            "ports": [{"name": name, "containerPort": port}],
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
            "readinessProbe": {"httpGet": {"path": "/ready", "port": port}},
            "volumeMounts": [{"name": "settings", "mountPath": "/etc/shop", "readOnly": true}],
        })
    };
    let owner = json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "shop-7d9c6b5f48", "controller": true,
        "uid": "0b6a4a52-5d0e-4f6b-9c53-3f1f0c7a2e11",
    });
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": widget_name(number),
            "labels": {"app.kubernetes.io/name": "shop", "app.kubernetes.io/version": "1.4.2", "pod-template-hash": "7d9c6b5f48", "note": "first"},
            "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9090"},
            "ownerReferences": [owner],
        },
        "spec": {
            "nodeName": format!("node{}", number % 100),
            "containers": [container("web", 8080), container("proxy", 9090)],
            "volumes": [{"name": "settings", "configMap": {"name": "shop-settings"}}],
        },
    })
}

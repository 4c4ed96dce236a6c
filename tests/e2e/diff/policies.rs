//! `tenon diff --name`: on the terms of a `ReconcilePolicy`.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use axum::{Router, http::Method};
use serde_json::json;
use tenon_tests::{CONFIG_MAP, Installation, Reader, files, text};
use tokio::{net::TcpListener, task::JoinSet};

use super::diff;
use crate::support::{CLUSTER, STUNT, put_stunt};

/// Starts a server on loopback. Returns its port, the methods that it has received, and its task.
pub(super) async fn serve() -> Result<(u16, Arc<Mutex<Vec<Method>>>, JoinSet<()>)> {
    let (listener, received) = (TcpListener::bind("127.0.0.1:0").await?, Arc::new(Mutex::new(Vec::new())));
    let (port, notes, mut server) = (listener.local_addr()?.port(), received.clone(), JoinSet::new());
    let router = Router::new()
        .fallback(async move |method: Method| drop(notes.lock().map(|mut all| all.push(method))));
    server.spawn(async { drop(axum::serve(listener, router).await) });
    Ok((port, received, server))
}

#[test]
fn a_named_policy_lends_its_name_namespaces_and_settings() -> Result<()> {
    CLUSTER.test("diff-named", async |ns| {
        let (unruly, reader) = (files::fixture("unruly")?, Reader::new(&ns, &["*"]).await?);
        let installation = Installation::new(&ns).await?;
        installation.deploy("diff-named", &unruly, json!({"settings": {"greeting": "hi"}})).await?;
        let _host = installation.operator()?.spawn()?;
        put_stunt(&ns, "s", "behave").await?;
        ns.until(CONFIG_MAP, "s", |child| child["data"]["greeting"] == "hi").await?;

        let same = diff(&reader, &unruly, &["--name", "diff-named"]).await?;
        assert!(same.code == Some(0) && same.stdout.contains("1 object: 1 unchanged."), "{same:?}");

        let settings = ns.cluster.dir().join("diff-named.yaml");
        std::fs::write(&settings, "greeting: bye")?;
        let args = ["--name", "diff-named", "--settings", &settings.to_string_lossy()];
        let changed = diff(&reader, &unruly, &args).await?;
        assert!(changed.stdout.contains(r#"~ data.greeting: "hi" -> "bye""#), "{changed:?}");

        let unnamed = diff(&reader, &unruly, &["-n", &ns.name]).await?;
        assert!(unnamed.code == Some(1) && unnamed.stderr.contains("add --name diff-named"), "{unnamed:?}");
        let home = &installation.home.name;
        for flags in [["-n", home], ["--in", &ns.name]] {
            let whole = diff(&reader, &unruly, &[["--name", "diff-named"], flags].concat()).await?;
            assert!(whole.code == Some(0) && whole.stdout == same.stdout, "{whole:?}");
        }
        let outside = diff(&reader, &unruly, &["--name", "diff-named", "--in", home]).await?;
        assert!(
            outside.code == Some(2) && outside.stderr.contains("works only in diff-named"),
            "{outside:?}"
        );
        let misspelt = diff(&reader, &unruly, &["--name", "diff-nmaed"]).await?;
        assert_eq!(misspelt.stderr, "error: there is no ReconcilePolicy diff-nmaed\n");
        Ok(())
    })
}

#[test]
fn a_policys_egress_rules_send_reads_only_when_asked_to_and_never_a_change() -> Result<()> {
    CLUSTER.test("diff-calls", async |ns| {
        let (unruly, reader) = (files::fixture("unruly")?, Reader::new(&ns, &["*"]).await?);
        let (port, received, _server) = serve().await?;
        let egress = json!([{"hosts": ["127.0.0.1"], "ports": [port]}]);
        Installation::new(&ns).await?.deploy("diff-calls", &unruly, json!({"egress": egress})).await?;
        for (name, method) in [("read", "GET"), ("write", "PUT")] {
            let call = json!({"method": method, "url": format!("http://127.0.0.1:{port}/x?key=private")});
            ns.put(STUNT, name, json!({"spec": {"act": "call", "call": call}})).await?;
        }

        let cautious = diff(&reader, &unruly, &["--name", "diff-calls"]).await?;
        assert_eq!(cautious.code, Some(1));
        assert!(cautious.stdout.contains("2 objects: 2 inconclusive."), "{cautious:?}");
        assert!(
            cautious.stderr.contains("allow 127.0.0.1") && cautious.stderr.contains("--allow-policy-egress")
        );
        assert!(received.lock().unwrap().is_empty());

        let args = ["--name", "diff-calls", "--allow-policy-egress", "-o", "json"];
        let passes = diff(&reader, &unruly, &args).await?.json()?["passes"].take();
        assert_eq!([&passes[0]["result"], &passes[1]["result"]], ["changed", "inconclusive"]);
        let call = json!({"method": "PUT", "url": format!("http://127.0.0.1:{port}/x?key=…")});
        assert_eq!(passes[1]["withheldCalls"], json!([call]));
        assert_eq!(*received.lock().unwrap(), [Method::GET]);
        Ok(())
    })
}

#[test]
fn a_call_that_the_policy_may_not_make_is_denied_as_in_the_cluster_whatever_the_user_allows() -> Result<()> {
    CLUSTER.test("diff-denied", async |ns| {
        let (unruly, reader) = (files::fixture("unruly")?, Reader::new(&ns, &["*"]).await?);
        let ((port, received, _server), installation) = (serve().await?, Installation::new(&ns).await?);
        let url = format!("http://127.0.0.1:{port}/x");
        // The first reports its call's result in its status. The second calls in every pass, and writes nothing.
        for (name, always) in [("once", false), ("always", true)] {
            ns.put(STUNT, name, json!({"spec": {"act": "call", "call": {"url": url, "always": always}}}))
                .await?;
        }
        installation.deploy("diff-denied", &unruly, json!({})).await?;
        let host = installation.operator()?.spawn()?;
        let reported = ns.until(STUNT, "once", |stunt| stunt["status"]["result"].is_string()).await?;
        drop(host);

        let args = ["--name", "diff-denied", "--allow", &url, "-o", "json"];
        let denied = diff(&reader, &unruly, &args).await?;
        assert!(denied.code == Some(1) && denied.stderr.contains("spec.egress"), "{denied:?}");
        let error = denied.json()?["passes"][0]["failedCalls"][0]["error"].take();
        assert!(text(&error).starts_with("denied: "), "{denied:?}");
        assert!(text(&reported["status"]["result"]).contains(text(&error)), "{reported} {error}");
        assert!(received.lock().unwrap().is_empty());

        let egress = json!([{"hosts": ["127.0.0.1"], "ports": [port]}]);
        installation.deploy("diff-denied", &unruly, json!({"egress": egress})).await?;
        let allowed = diff(&reader, &unruly, &args).await?;
        assert_eq!((allowed.code, allowed.stderr.as_str()), (Some(0), ""));
        assert_eq!(*received.lock().unwrap(), [Method::GET]);
        Ok(())
    })
}

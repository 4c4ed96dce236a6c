//! Two API servers on one etcd, behind a load balancer that moves the host between them.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use futures::TryStreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::{WatchEvent, WatchParams},
};
use tenon_tests::{CONFIG_MAP, Namespace, block_on, files};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
};

use crate::{
    outages::own_namespace,
    support::{WENT_BACK, WIDGET_CRDS, converge, numbered, put_widgets, until_all_widgets, until_widget},
};

const MOVES: usize = 6;

/// Gives new connections to these servers in turn. A change of servers breaks every connection.
async fn balance(listener: TcpListener, mut servers: watch::Receiver<Vec<String>>) -> Result<()> {
    let (mut connections, mut turn) = (JoinSet::new(), 0);
    loop {
        tokio::select! {
            biased;
            changed = servers.changed() => match changed {
                Ok(()) => connections.shutdown().await,
                Err(_) => return Ok(()),
            },
            accepted = listener.accept() => {
                let (mut host, servers) = (accepted?.0, servers.borrow());
                let address = servers[turn % servers.len()].replace("https://", "");
                turn += 1;
                connections.spawn(async move {
                    let mut server = TcpStream::connect(address).await?;
                    host.set_nodelay(true).and(server.set_nodelay(true))?;
                    copy_bidirectional(&mut host, &mut server).await
                });
            }
        }
    }
}

/// Follows the children from a version until one is named `last`, and fails if a number in one falls.
async fn ensure_none_goes_back(ns: &Namespace, mut version: String) -> Result<()> {
    let children = Api::<ConfigMap>::namespaced(ns.cluster.client(), &ns.name);
    let mut values = HashMap::new();
    loop {
        let mut events = Box::pin(children.watch(&WatchParams::default(), &version).await?);
        while let Some(event) = events.try_next().await? {
            let child = match event {
                WatchEvent::Added(child) | WatchEvent::Modified(child) => child,
                WatchEvent::Error(status) => bail!("the watch failed: {status:?}"),
                WatchEvent::Deleted(_) | WatchEvent::Bookmark(_) => continue,
            };
            let (name, value) = (child.name_any(), child.data.as_ref().and_then(|data| data.get("value")));
            let value: usize = value.context("a child has no value")?.parse()?;
            let before = values.insert(name.clone(), value);
            ensure!(before <= Some(value), "{name} went from {before:?} to {value}");
            if name == "last" {
                return Ok(());
            }
            version = child.resource_version().context("a child has no version")?;
        }
    }
}

#[test]
fn a_host_that_is_moved_between_api_servers_misses_no_edit_and_writes_no_old_value() -> Result<()> {
    block_on(async {
        let ns = own_namespace(files::repository_documents(&[WIDGET_CRDS])?).await?;
        let (first, second) = (ns.cluster.url().to_owned(), ns.cluster.add_api_server().await?);
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let kubeconfig = ns.cluster.kubeconfig_through(&format!("https://{}", listener.local_addr()?))?;
        let (servers, chosen) = watch::channel(vec![first.clone()]);
        tokio::spawn(balance(listener, chosen));
        let launch = ns.host(&[files::policy("widget")?])?.env("KUBECONFIG", kubeconfig.path());
        let (mut host, names, start) = (launch.start().await?, numbered("w", 10), ns.version().await?);

        // With both, a write and the watch that shows it go to different servers.
        let choices = [vec![second.clone()], vec![first.clone(), second], vec![first]];
        let moves = async {
            for (round, choice) in choices.iter().cycle().take(MOVES).enumerate() {
                put_widgets(&ns, &names, &(2 * round).to_string()).await?;
                servers.send_replace(choice.clone());
                let value = (2 * round + 1).to_string();
                put_widgets(&ns, &names, &value).await?;
                until_all_widgets(&ns).await?;
                ns.delete(CONFIG_MAP, &names[round]).await?;
                until_widget(&ns, &names[round], &value).await?;
            }
            converge(&ns, "last", "0").await
        };
        tokio::try_join!(moves, ensure_none_goes_back(&ns, start.to_string()))?;
        host.stop().await?;
        assert_eq!(host.log()?.lines(WENT_BACK).next(), None);
        Ok(())
    })
}

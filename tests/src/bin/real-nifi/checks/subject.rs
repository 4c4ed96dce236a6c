//! A cluster that can be checked, whether it is real or the double.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use tenon_tests::text;

pub(super) const LISTING: &str = "controller/cluster";

/// Only a failing check waits this long. It leaves room for several nodes to start on a busy machine.
const PATIENCE: Duration = Duration::from_secs(900);

pub(super) fn node_path(uuid: &str) -> String {
    format!("{LISTING}/nodes/{uuid}")
}

#[derive(Debug, PartialEq)]
pub(crate) enum Answer {
    Reply(u16, String),
    Hung,
    Unreachable(String),
}

impl Answer {
    pub(crate) fn code(&self) -> Option<u16> {
        if let Self::Reply(code, _) = self { Some(*code) } else { None }
    }

    /// The body of a success.
    pub(crate) fn json(self) -> Result<Value> {
        match self {
            Self::Reply(200 | 201, body) => Ok(serde_json::from_str(&body)?),
            other => bail!("NiFi's answer is {other:?}"),
        }
    }
}

/// A line of NiFi's list.
#[derive(Debug)]
pub(crate) struct Member {
    pub(crate) id: i32,
    pub(crate) uuid: String,
    pub(crate) status: String,
    pub(crate) is_coordinator: bool,
}

/// A cluster named `demo`. `via` is the node that is called.
pub(crate) trait Subject {
    /// A call to a path under `/nifi-api/`. A null body is left out.
    async fn call(&mut self, via: i32, method: Method, path: &str, body: &Value) -> Answer;
    /// A GET that counts as hanging unless it is answered at once.
    async fn glance(&mut self, via: i32, path: &str) -> Answer;
    /// Lets a little time pass between two looks.
    async fn pause(&mut self) -> Result<()>;
    /// Lets a set time pass, to show that something does not change by itself.
    async fn heartbeats(&mut self, count: u32);
    fn crash(&mut self, id: i32);
    fn restart(&mut self, id: i32) -> Result<()>;
    /// Restarts a node on an empty disk.
    fn rebuild(&mut self, id: i32) -> Result<()>;
    /// Makes an offload of one [`Self::load`] take ten heartbeats or more.
    fn set_slow(&mut self, id: i32, is_slow: bool) -> Result<()>;
    /// Gives a node some FlowFiles.
    async fn load(&mut self, id: i32) -> Result<()>;
    async fn queued(&mut self, id: i32) -> Result<u64>;
    /// Asks for an offload in such a way that the node misses the change of its status.
    async fn offload_unannounced(&mut self, coordinator: i32, id: i32) -> Result<()>;

    /// Repeats `probe` until it succeeds.
    async fn until<T>(
        &mut self,
        what: &str,
        mut probe: impl AsyncFnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let deadline = Instant::now() + PATIENCE;
        for _ in 0..PATIENCE.as_secs() * 2 {
            if Instant::now() > deadline {
                break;
            }
            if let Ok(found) = probe(self).await {
                return Ok(found);
            }
            self.pause().await?;
        }
        probe(self).await.with_context(|| format!("gave up waiting until {what}"))
    }

    async fn get(&mut self, via: i32, path: &str) -> Result<Value> {
        self.call(via, Method::GET, path, &Value::Null).await.json()
    }

    async fn members(&mut self, via: i32) -> Result<Vec<Member>> {
        let listing = self.get(via, LISTING).await?;
        let member = |node: &Value| {
            Some(Member {
                id: text(&node["address"]).split('-').nth(1)?.parse().ok()?,
                uuid: text(&node["nodeId"]).into(),
                status: text(&node["status"]).into(),
                is_coordinator: node["roles"].as_array()?.contains(&"Cluster Coordinator".into()),
            })
        };
        let members = listing["cluster"]["nodes"].as_array().and_then(|all| all.iter().map(member).collect());
        members.with_context(|| format!("the listing is {listing}"))
    }

    async fn member(&mut self, via: i32, id: i32) -> Result<Option<Member>> {
        Ok(self.members(via).await?.into_iter().find(|member| member.id == id))
    }

    async fn coordinator(&mut self, via: i32) -> Result<i32> {
        self.until("there is a coordinator", async |nifi| {
            Ok(nifi
                .members(via)
                .await?
                .iter()
                .find(|member| member.is_coordinator)
                .context("there is none")?
                .id)
        })
        .await
    }

    async fn ensure_listed(&mut self, via: i32, id: i32, status: &str) -> Result<()> {
        let member = self.member(via, id).await?;
        ensure!(
            member.as_ref().is_some_and(|it| it.status == status),
            "node {id} is not {status}: {member:?}"
        );
        Ok(())
    }

    async fn until_listed(&mut self, via: i32, id: i32, status: &str) -> Result<()> {
        self.until("its status changes", async |nifi| nifi.ensure_listed(via, id, status).await).await
    }

    async fn put(&mut self, via: i32, id: i32, status: &str) -> Result<Answer> {
        let uuid = self.member(via, id).await?.context("it is not listed")?.uuid;
        Ok(self
            .call(via, Method::PUT, &node_path(&uuid), &json!({"node": {"nodeId": uuid, "status": status}}))
            .await)
    }

    async fn delete(&mut self, via: i32, id: i32) -> Result<Answer> {
        let uuid = self.member(via, id).await?.context("it is not listed")?.uuid;
        Ok(self.call(via, Method::DELETE, &node_path(&uuid), &Value::Null).await)
    }

    /// A [`Self::put`] that must not be refused. A 500 only means that NiFi took long to tell every node.
    async fn ask(&mut self, via: i32, id: i32, status: &str) -> Result<()> {
        let answer = self.put(via, id, status).await?;
        ensure!(matches!(answer.code(), Some(200 | 500)), "{status} for node {id} got {answer:?}");
        Ok(())
    }

    /// Disconnects a node, and waits until it knows.
    async fn disconnect(&mut self, via: i32, id: i32) -> Result<()> {
        self.ask(via, id, "DISCONNECTING").await?;
        self.until("it knows that it is disconnected", async |nifi| {
            let answer = nifi.call(id, Method::GET, LISTING, &Value::Null).await;
            ensure!(answer.code() == Some(404), "it answers {answer:?}");
            Ok(())
        })
        .await
    }

    /// Leaves a node that has handed over all of its data, and that NiFi goes on listing as offloading.
    async fn offload_unreported(&mut self, coordinator: i32, id: i32) -> Result<()> {
        self.disconnect(coordinator, id).await?;
        self.offload_unannounced(coordinator, id).await?;
        self.until("its data has moved", async |nifi| {
            ensure!(nifi.queued(id).await? == 0, "it has not");
            Ok(())
        })
        .await?;
        self.heartbeats(2).await;
        self.ensure_listed(coordinator, id, "OFFLOADING").await
    }
}

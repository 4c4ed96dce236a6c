//! What a user does with each policy, in stages.

mod bitflow;
mod caddy_lb;
mod nifi;
mod webapp;
pub(super) mod widget;
mod workflow;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use serde_json::Value;
use tenon_tests::{Kind, Launch, Namespace};

use super::state::Aliases;

pub(super) const SCRIPTS: [&Script; 6] =
    [&bitflow::SCRIPT, &caddy_lb::SCRIPT, &nifi::SCRIPT, &webapp::SCRIPT, &widget::SCRIPT, &workflow::SCRIPT];

type Prepared = LocalBoxFuture<'static, Result<Box<dyn Scenario>>>;

pub(super) struct Script {
    pub(super) policy: &'static str,
    /// The first creates the primary, and the last deletes it.
    pub(super) stages: &'static [&'static str],
    pub(super) primary: (Kind, &'static str),
    /// The kinds whose objects are compared.
    pub(super) kinds: &'static [Kind],
    /// False if a stage does something outside the cluster that no restore of etcd undoes.
    pub(super) can_go_back: bool,
    /// Makes what exists before the host starts.
    pub(super) prepare: fn(Namespace) -> Prepared,
}

/// A script in one namespace.
#[async_trait(?Send)]
pub(super) trait Scenario {
    fn host(&self) -> Result<Launch>;

    /// Does the user's part of a stage, without waiting for the host.
    async fn act(&self, stage: &str) -> Result<()>;

    /// Checks that a stage has had its effect. This keeps a wrong fault-free run from becoming the yardstick.
    async fn ensure_reached(&self, stage: &str) -> Result<()>;

    /// Lets time pass in the outside system.
    async fn tick(&self) -> Result<()> {
        Ok(())
    }

    /// What the outside system holds.
    async fn outside(&self) -> Result<Value> {
        Ok(Value::Null)
    }

    /// What else differs from run to run.
    fn aliases(&self) -> Aliases {
        Aliases::default()
    }
}

async fn ensure_count(ns: &Namespace, kinds: &[Kind], count: usize) -> Result<()> {
    for kind in kinds {
        let found = ns.list(*kind).await?.len();
        anyhow::ensure!(found == count, "there are {found} {}, not {count}", kind.plural);
    }
    Ok(())
}

//! What a user does with each policy, in stages.

mod bitflow;
mod caddy_lb;
mod database;
pub(super) mod go;
mod nifi;
pub(super) mod rollouts;
mod webapp;
pub(super) mod widget;
mod workflow;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use serde_json::Value;
use tenon_tests::{Installation, Kind, Launch, Namespace};

use super::{fault::Class, proxy::Write, state::Aliases};

pub(super) const SCRIPTS: [&Script; 7] = [
    &bitflow::SCRIPT,
    &caddy_lb::SCRIPT,
    &database::SCRIPT,
    &nifi::SCRIPT,
    &webapp::SCRIPT,
    &widget::SCRIPT,
    &workflow::SCRIPT,
];

/// Stands for the time before the first stage, in which no fault is placed.
pub(super) const SET_UP: &str = "";

type Prepared = LocalBoxFuture<'static, Result<Box<dyn Scenario>>>;

pub(super) struct Script {
    /// The policy, or for an operator what happens to it.
    pub(super) policy: &'static str,
    /// Under `tenon run`, the first creates the primary, and the last deletes it.
    pub(super) stages: &'static [&'static str],
    pub(super) primary: (Kind, &'static str),
    /// The kinds whose objects are compared.
    pub(super) kinds: &'static [Kind],
    /// False if a stage does something outside the cluster that no restore of etcd undoes.
    pub(super) can_go_back: bool,
    /// The faults that it meets.
    pub(super) classes: &'static [Class],
    /// Makes what exists before the host starts.
    pub(super) prepare: fn(Namespace) -> Prepared,
}

/// A script in one namespace.
#[async_trait(?Send)]
pub(super) trait Scenario {
    fn host(&self) -> Result<Launch>;

    /// `Some` if the host is an operator. That gets a standby, and names its policy after its namespace.
    fn installation(&self) -> Option<&Installation> {
        None
    }

    /// Does the user's part of a stage, without waiting for the host.
    async fn act(&self, stage: &str) -> Result<()>;

    /// Checks that a stage has had its effect. This keeps a wrong fault-free run from becoming the yardstick.
    async fn ensure_reached(&self, stage: &str) -> Result<()>;

    /// Checks a whole run's writes, beyond what they create and delete.
    fn ensure_fitting(&self, _writes: &[Write]) -> Result<()> {
        Ok(())
    }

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

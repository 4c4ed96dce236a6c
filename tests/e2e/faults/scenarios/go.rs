//! A Site of the operator in Go is made, edited, given a port that the API server refuses, and deleted.

use std::cell::RefCell;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;
use tenon_tests::{
    CONFIG_MAP, DEPLOYMENT, GoOperator, JOB, Launch, Namespace, SECRET, SERVICE, SERVICE_ACCOUNT, SITE, text,
};

use super::{Aliases, Class, Scenario, Script};
use crate::go_operator::Shop;

pub(in crate::faults) const SCRIPT: Script = Script {
    policy: GoOperator::NAME,
    stages: Shop::STAGES,
    primary: (SITE, "shop"),
    kinds: &[SITE, CONFIG_MAP, DEPLOYMENT, JOB, SECRET, SERVICE, SERVICE_ACCOUNT],
    can_go_back: false,
    classes: &Class::ALL,
    prepare: |ns| Box::pin(async { Ok(Box::new(Sites::open(ns).await?) as _) }),
};

pub(in crate::faults) struct Sites {
    pub(in crate::faults) shop: Shop,
    password: RefCell<String>,
}

impl Sites {
    pub(in crate::faults) async fn open(ns: Namespace) -> Result<Self> {
        Ok(Self { shop: Shop::open(ns).await?, password: RefCell::default() })
    }
}

#[async_trait(?Send)]
impl Scenario for Sites {
    fn host(&self) -> Result<Launch> {
        self.shop.host()
    }

    async fn act(&self, stage: &str) -> Result<()> {
        self.shop.act(stage).await
    }

    async fn ensure_reached(&self, stage: &str) -> Result<()> {
        self.shop.ensure_reached(stage).await
    }

    async fn outside(&self) -> Result<Value> {
        let secret = self.shop.ns.find(SECRET, "shop").await?.unwrap_or_default();
        self.password.replace(text(&secret["data"]["password"]).into());
        Ok(self.shop.records())
    }

    fn aliases(&self) -> Aliases {
        let mut aliases = Aliases::default();
        aliases.add(self.password.borrow(), "<password>");
        aliases
    }
}

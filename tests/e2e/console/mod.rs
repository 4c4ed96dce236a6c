//! `tenon ui` in a real browser.

mod browser;
mod guard;
mod objects;
mod overview;
mod previews;
mod rollouts;

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{Console, Host, Installation, Namespace, POLICY};

use self::browser::Browser;

/// An operator, and the administrator's console in a browser. Its one policy has the namespace's name.
struct Scene {
    ns: Namespace,
    tenon: Installation,
    browser: Browser,
    _running: (Host, Console),
}

impl Scene {
    async fn start(ns: &Namespace) -> Result<Self> {
        let tenon = Installation::new(ns).await?;
        let (host, console) =
            (tenon.operator()?.spawn()?, Console::start(&tenon.home, ns.cluster.kubeconfig()).await?);
        Ok(Self {
            ns: ns.clone(),
            browser: Browser::start(ns, &console.url).await?,
            tenon,
            _running: (host, console),
        })
    }

    /// Goes to a page of the policy.
    async fn open(&mut self, rest: &str) -> Result<()> {
        self.browser.open(&format!("policies/{}{rest}", self.ns.name)).await
    }

    async fn edit(&self, spec: Value) -> Result<()> {
        self.ns.patch(POLICY, &self.ns.name, json!({"spec": spec})).await.map(drop)
    }

    async fn until(&self, ready: &str) -> Result<Value> {
        self.tenon.until(&self.ns.name, ready).await
    }
}

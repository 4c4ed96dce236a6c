//! A Database comes up, is migrated to a new version, and is backed up before it goes.

use std::cell::RefCell;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde_json::{Value, json};
use tenon_tests::{CLAIM, JOB, Launch, Namespace, SECRET, SERVICE, STATEFUL_SET, files, name, text};

use super::{Aliases, Class, Scenario, Script, Write, ensure_count};
use crate::database::{DATABASE, runs};

pub(super) const SCRIPT: Script = Script {
    policy: "database",
    stages: &["create", "upgrade", "delete"],
    primary: (DATABASE, "shop"),
    kinds: &[DATABASE, CLAIM, JOB, SECRET, SERVICE, STATEFUL_SET],
    can_go_back: true,
    classes: &Class::ALL,
    prepare: |ns| Box::pin(async { Ok(Box::new(Shop { ns, password: RefCell::default() }) as _) }),
};

struct Shop {
    ns: Namespace,
    /// The first that was seen. Any other differs from the fault-free run's state.
    password: RefCell<Option<String>>,
}

#[async_trait(?Send)]
impl Scenario for Shop {
    fn host(&self) -> Result<Launch> {
        self.ns.host(&[files::policy(SCRIPT.policy)?])
    }

    async fn act(&self, stage: &str) -> Result<()> {
        if stage == "delete" {
            return self.ns.delete(DATABASE, "shop").await;
        }
        self.ns.put(DATABASE, "shop", json!({"spec": {"version": stage}})).await.map(drop)
    }

    async fn ensure_reached(&self, stage: &str) -> Result<()> {
        if stage != "delete" {
            let database = self.ns.get(DATABASE, "shop").await?;
            ensure!(runs(&database, stage), "it is {database}");
        }
        let claims = self.ns.list(CLAIM).await?;
        ensure!(claims.len() == 2 && claims.iter().all(|it| it["status"]["phase"] == "Bound"), "{claims:?}");
        ensure_count(&self.ns, &[SECRET], 1).await?;
        ensure_count(&self.ns, &[JOB], usize::from(stage == "upgrade")).await?;
        ensure_count(&self.ns, &[DATABASE, SERVICE, STATEFUL_SET], usize::from(stage != "delete")).await
    }

    /// The backup leaves nothing in any stage's state.
    fn ensure_fitting(&self, writes: &[Write]) -> Result<()> {
        let is_backup = |it: &&Write| it.has_created && it.id.resource == "jobs" && it.name == "shop-backup";
        let count = writes.iter().filter(is_backup).count();
        ensure!(count == 1, "{count} backups were made");
        Ok(())
    }

    async fn outside(&self) -> Result<Value> {
        let secrets = self.ns.list(SECRET).await?;
        if let Some(secret) = secrets.iter().find(|secret| name(secret) == "shop-password") {
            self.password.borrow_mut().get_or_insert_with(|| text(&secret["data"]["password"]).into());
        }
        Ok(Value::Null)
    }

    fn aliases(&self) -> Aliases {
        let mut aliases = Aliases::default();
        self.password.borrow().iter().for_each(|password| aliases.add(password, "<password>"));
        aliases
    }
}

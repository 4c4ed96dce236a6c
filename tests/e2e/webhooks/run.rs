//! `tenon run --webhooks`, which `tenon dev` does by itself.

use anyhow::Result;
use tenon_tests::{block_on, files};

use super::{MUTATING, POOL, VALIDATING, assert_webhooks_work, replicas, start};

#[test]
fn a_run_registers_its_webhooks_converts_its_own_kind_at_the_start_and_unregisters() -> Result<()> {
    block_on(async {
        let ns = start(Vec::new()).await?;
        let launch =
            || Ok::<_, anyhow::Error>(ns.host(&[files::fixture("pools")?])?.args(["--webhooks=127.0.0.1:0"]));
        let mut host = launch()?.start().await?;
        assert!(host.log()?.lines("webhooks registered").count() > 0, "it runs on unconverted objects");
        assert_webhooks_work(&ns).await?;
        ns.until(POOL, "early", |pool| pool["status"]["observed"] == 3).await?;

        // The next one has another port and certificate, and takes over what this one leaves behind.
        host.kill().await?;
        let mut host = launch()?.start().await?;
        tenon_tests::eventually("a Pool is admitted", async || ns.put(POOL, "later", replicas(4)).await)
            .await?;
        ns.until(POOL, "later", |pool| pool["status"]["observed"] == 4).await?;
        host.stop().await?;
        assert_eq!((ns.list(MUTATING).await?, ns.list(VALIDATING).await?), (vec![], vec![]));
        Ok(())
    })
}

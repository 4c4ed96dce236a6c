//! Rollouts of a module that calls a system outside the cluster, and has two controllers.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{Installation, POLICY, condition, files};

use crate::{
    egress::backend::Backend,
    support::{CLUSTER, STUNT},
};

#[test]
fn a_shadow_sends_no_change_of_its_own_and_several_controllers_move_all_at_once() -> Result<()> {
    CLUSTER.test("shadow-calls", async |ns| {
        let (tenon, backend) = (Installation::new(&ns).await?, Backend::start().await?);
        let module = files::fixture("unruly")?;
        tenon.authorise(&ns.name, &module).await?;
        let (source, mut host) = (tenon.stage(&module)?, tenon.operator()?.spawn()?);
        let offer = async |greeting: &str, pause: &str| {
            let spec = json!({
                "module": source,
                "settings": {"greeting": greeting},
                "egress": [{"hosts": ["127.0.0.1"], "ports": [backend.port]}],
                "rollout": {"strategy": "Canary", "pause": pause},
            });
            tenon.put(&ns.name, spec).await
        };
        let ask = async |name: &str, path: &str| {
            let url = format!("http://127.0.0.1:{}{path}", backend.port);
            let call = json!({"method": "PUT", "url": url, "always": true});
            ns.put(STUNT, name, json!({"spec": {"act": "call", "call": call}})).await
        };
        let until_counted = async |same: u8, inconclusive: u8| {
            let holds = |policy: &Value| {
                let counts = &policy["status"]["candidate"];
                counts["same"] == same && counts["inconclusive"] == inconclusive
            };
            ns.until(POLICY, &ns.name, holds).await
        };
        offer("old", "1h").await?;
        tenon.until(&ns.name, "True/Running").await?;
        offer("new", "1h").await?;
        tenon.until(&ns.name, "False/NoSamples").await?;

        ask("own", "/GREETING").await?;
        assert_eq!(condition(&until_counted(0, 1).await?, "Ready"), "False/NoSamples");
        assert_eq!(backend.take(), ["PUT /old"]);

        ask("shared", "/shared").await?;
        until_counted(1, 1).await?;
        assert_eq!(backend.take(), ["PUT /shared"]);

        offer("new", "0s").await?;
        tenon.until(&ns.name, "True/Running").await?;
        host.stop().await?;
        let log = host.log()?;
        assert_eq!(log.lines("rollout stage").map(|line| &line["percent"]).collect::<Vec<_>>(), [0, 100]);
        // Once the candidate acts, it is the other revision whose call is withheld.
        let calls = backend.take();
        let mut since_canary = calls.iter().skip_while(|call| *call != "PUT /new").peekable();
        assert!(since_canary.peek().is_some() && since_canary.all(|call| call != "PUT /old"), "{calls:?}");
        Ok(())
    })
}

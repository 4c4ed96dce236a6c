//! Who gets an answer.

use anyhow::Result;
use serde_json::json;
use tenon_tests::{Console, Host, Installation, POLICY, Refusal, eventually, files, http_client};

use crate::support::CLUSTER;

#[test]
fn an_address_that_is_not_loopback_is_refused_before_anything_is_opened() -> Result<()> {
    tenon_tests::block_on(async {
        let mut command = Host::command(&files::target("no-kubeconfig")?)?;
        command.args(["ui", "--listen", "0.0.0.0:0"]);
        Refusal::of(command).await?.names(&["--listen", "0.0.0.0:0 is not a loopback address"])
    })
}

#[test]
fn an_action_needs_the_secret_the_own_host_and_origin_and_what_was_shown() -> Result<()> {
    CLUSTER.test("ui-guard", async |ns| {
        let (tenon, client) = (Installation::new(&ns).await?, http_client()?);
        tenon.put(&ns.name, json!({"module": {"file": {"path": "absent.wasm"}}})).await?;
        let console = Console::start(&tenon.home, ns.cluster.kubeconfig()).await?;
        let origin = url::Url::parse(&console.url)?.origin().ascii_serialization();
        let page = "policies/ui-guard/action?verb=pause";
        let (address, secretless) = (format!("{}{page}", console.url), format!("{origin}/{page}"));
        let shown = eventually("the console asks", async || {
            let reply = client.get(&address).send().await?;
            assert!(
                reply.headers()["content-security-policy"]
                    .to_str()?
                    .starts_with("default-src 'none'; script-src 'self';")
            );
            let text = reply.text().await?;
            let value =
                text.split_once(r#"name="shown" value=""#).and_then(|(_, rest)| rest.split('"').next());
            value.map(String::from).ok_or_else(|| anyhow::anyhow!("it says {text}"))
        });
        let shown = shown.await?;
        let post = |address: &str, shown: &str| client.post(address).form(&[("shown", shown)]);
        for (request, status) in [
            (client.get(&secretless), 403),
            (client.get(&address).header("host", "example.com"), 403),
            (post(&secretless, &shown).header("origin", &origin), 403),
            (post(&address, &shown), 403),
            (post(&address, &shown).header("origin", "http://example.com"), 403),
            (post(&address, "something else").header("origin", &origin), 409),
        ] {
            assert_eq!(request.send().await?.status(), status);
        }
        assert_eq!(ns.get(POLICY, &ns.name).await?["spec"]["state"], "Active");
        assert_eq!(post(&address, &shown).header("origin", &origin).send().await?.status(), 200);
        assert_eq!(ns.get(POLICY, &ns.name).await?["spec"]["state"], "Paused");
        Ok(())
    })
}

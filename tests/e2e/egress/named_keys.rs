//! Credentials and authorities under any key, and from other namespaces.

use anyhow::Result;
use serde_json::json;
use tenon_tests::{CONFIG_MAP, SECRET, nifi::Authority};

use super::{Backend, Scene};
use crate::support::CLUSTER;

#[test]
fn a_credential_can_be_under_any_key_and_none_reaches_the_guest() -> Result<()> {
    CLUSTER.test("egress-keys", async |ns| {
        let scene = Scene::start(ns, &[]).await?;
        let data = json!({"api": " a-long-token\n", "who": "hidden-value", "word": "b", "pem": "two\nlines", "url": "a:b"});
        scene.secret("granted-a", data).await?;
        let header = |scheme: &str, key: &str| json!({"authorization": [scheme, "granted-a", key]});
        let basic = |user: &str, password: &str| json!({"basicKeys": ["granted-a", user, password]});
        scene.expect("/api/echo", header("Token", "api"), "you sent Token ************ ").await?;
        scene.expect("/api/user", basic("who", "word"), "there is no user ************ ").await?;
        let refusals = [
            (header("basic", "api"), "not a scheme"),
            (header("A b", "api"), "not a scheme"),
            (header("Token", "other"), "granted-a has no other"),
            (basic("who", "pem"), "has a pem that is not one line of text"),
            (basic("url", "word"), "has a colon in its url"),
        ];
        for (call, expected) in refusals {
            scene.expect("/api/x", call, expected).await?;
        }
        let sent = ["GET /api/echo Token a-long-token", "GET /api/user Basic aGlkZGVuLXZhbHVlOmI="];
        assert_eq!(scene.backend.take(), sent);
        Ok(())
    })
}

#[test]
fn mutual_tls_takes_its_parts_from_the_objects_of_another_namespace_that_a_rule_names() -> Result<()> {
    CLUSTER.test("egress-tls", async |ns| {
        let (hooks, authority) = (ns.cluster.namespace("egress-hooks").await?, Authority::generate()?);
        let backend = Backend::with_tls(authority.server_config("hook.test", true)?).await?;
        // Its ca.crt is not the server's authority.
        let client = authority.client_secret(&Authority::generate()?)?["stringData"].take();
        let data = json!({"cert": client["tls.crt"], "key": client["tls.key"], "ca.crt": client["ca.crt"], "token": "t"});
        hooks.put(SECRET, "client", json!({"stringData": data})).await?;
        hooks.put(SECRET, "ca", json!({"stringData": {"bundle": authority.pem()}})).await?;
        hooks.put(CONFIG_MAP, "ca", json!({"data": {"bundle": authority.pem(), "text": "no"}})).await?;

        let url = format!("https://hook.test:{}/", backend.port);
        let grants = "--allow-secret egress-hooks/c* --allow-config-map egress-hooks/ca --resolve hook.test=127.0.0.1";
        let scene = Scene::start(ns, &Vec::from_iter(grants.split(' ').chain(["--allow", &url]))).await?;
        let cases = [
            (json!(["pem", authority.pem()]), "200 fine"),
            (json!(["secret", "egress-hooks/ca", "bundle"]), "200 fine"),
            (json!(["configMap", "egress-hooks/ca", "bundle"]), "200 fine"),
            (json!([]), "invalid peer certificate"),
            (json!(["system"]), "invalid peer certificate"),
            (json!(["pem", "no"]), "are not PEM certificates"),
            (json!(["configMap", "egress-hooks/ca", "text"]), "ConfigMap egress-hooks/ca has no PEM certificate in text"),
            (json!(["configMap", "egress-hooks/client", "bundle"]), "the ConfigMap egress-hooks/client is not granted"),
            (json!(["secret", "egress-hooks/granted-a", "bundle"]), "the Secret egress-hooks/granted-a is not granted"),
        ];
        for (trust, expected) in cases {
            let certificate = ["egress-hooks/client", "cert", "key"];
            let call = json!({"url": url, "certificate": certificate, "bearer": "egress-hooks/client", "trust": trust});
            scene.expect("", call, expected).await?;
        }
        assert_eq!(backend.take(), ["GET / Bearer t"; 3]);
        Ok(())
    })
}

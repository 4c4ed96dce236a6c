use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{
    SECRET,
    nifi::{Authority, Rig, example},
};

use super::{is_at, leave_as_nifikop_would, until_warned};
use crate::support::CLUSTER;

fn secure_example() -> Result<Value> {
    let mut cluster = example()?;
    cluster["spec"]["listenersConfig"]["internalListeners"][0]["type"] = "https".into();
    Ok(cluster)
}

#[test]
fn mutual_tls_works_as_soon_as_the_secret_is_right() -> Result<()> {
    CLUSTER.test("nifi-tls", async |ns| {
        let mut cluster = secure_example()?;
        cluster["spec"]["listenersConfig"]["sslSecrets"] = json!({"tlsSecretName": "unrelated"});
        let rig = Rig::start(&ns, cluster).await?;
        leave_as_nifikop_would(&ns, &rig).await?;
        let mut host = rig.host("standalone")?.args(["--allow-secret", "*-controller"]).start().await?;
        until_warned(&ns, "NifiUnreachable", "credential missing").await?;

        let (ours, other) = (&rig.authority, &Authority::generate()?);
        ns.put(SECRET, "demo-controller", ours.client_secret(other)?).await?;
        until_warned(&ns, "NifiUnreachable", "invalid peer certificate").await?;
        assert_eq!(rig.nifi().requests(), []);

        ns.put(SECRET, "demo-controller", ours.client_secret(ours)?).await?;
        rig.until_removed(3).await?;
        host.stop().await
    })
}

#[test]
fn one_login_serves_until_its_token_is_refused() -> Result<()> {
    CLUSTER.test("nifi-login", async |ns| {
        const PASSWORD: &str = "p&ss=wörd 1+1";
        let mut cluster = secure_example()?;
        cluster["spec"]["clientType"] = "basic".into();
        cluster["spec"]["secretRef"] = json!({"name": "account"});
        let rig = Rig::start(&ns, cluster).await?;
        rig.nifi().require_login("admin", PASSWORD);
        rig.nifi().quirks.offload_rate = Some(0);
        let data = json!({"username": "admin\n", "password": PASSWORD, "ca.crt": rig.authority.pem()});
        ns.put(SECRET, "account", json!({"stringData": data})).await?;
        leave_as_nifikop_would(&ns, &rig).await?;
        let logins = || rig.nifi().requests().iter().filter(|request| request.method == "POST").count();

        let mut host = rig.host("standalone")?.args(["--allow-secret", "account"]).start().await?;
        rig.until("node 3 is offloading", is_at("OFFLOADING")).await?;
        assert_eq!(logins(), 1);
        rig.nifi().revoke_tokens();
        rig.nifi().quirks.offload_rate = None;
        rig.until_removed(3).await?;
        host.stop().await?;
        assert_eq!(logins(), 2);
        assert!(ns.events("NifiUnreachable").await?.is_empty());
        assert!(rig.nifi().requests().iter().all(|request| !request.has_cookie));
        Ok(())
    })
}

//! Proxy variables, and a cluster's `proxy-url`.

use anyhow::Result;
use tenon_tests::{Refusal, files, registry::stdout};

use super::{
    admin, diff,
    relay::{NAME, Relay},
    save,
};
use crate::support::{CLUSTER, converge};

#[test]
fn proxy_variables_apply_except_to_loopback_and_what_no_proxy_names() -> Result<()> {
    CLUSTER.test("proxy-variables", async |ns| {
        let relay = Relay::start(&ns).await?;
        let (url, loopback) = (relay.url("http"), admin(&ns)?);
        let named = relay.rename_server(loopback.clone());
        for (kubeconfig, variables, tunnels) in [
            (&named, [("https_proxy", &*url), ("NO_PROXY", "other.test,")], &[NAME][..]),
            (&named, [("HTTPS_PROXY", &url), ("no_proxy", NAME)], &[]),
            (&named, [("HTTP_PROXY", &url), ("HTTPS_PROXY", "")], &[]),
            (&loopback, [("HTTPS_PROXY", &url), ("NO_PROXY", "")], &[]),
            (&loopback, [("HTTPS_PROXY", "not a URL"), ("NO_PROXY", ",")], &[]),
        ] {
            let mut command = diff(&ns, kubeconfig)?;
            command.envs(variables);
            stdout(command).await?;
            assert_eq!(relay.take_hosts(), tunnels, "{variables:?}");
        }

        let mut stranger = diff(&ns, &named)?;
        stranger.env("HTTPS_PROXY", format!("me:wrong@{}", relay.address));
        let proxy = format!("through the proxy http://{}", relay.address);
        Refusal::of(stranger).await?.names(&[&proxy, "proxy authorization required"])?;

        let launch = ns.host(&[files::policy("widget")?])?.env("KUBECONFIG", save(&ns, &named)?);
        let mut host = launch.env("HTTPS_PROXY", &url).start().await?;
        converge(&ns, "w", "through a tunnel").await?;
        assert_eq!(relay.take_hosts(), [NAME]);
        host.stop().await
    })
}

#[test]
fn a_proxy_url_outranks_the_variables_and_applies_to_loopback_too() -> Result<()> {
    CLUSTER.test("proxy-url", async |ns| {
        let relay = Relay::start(&ns).await?;
        let through = |scheme, mut kubeconfig: serde_json::Value| {
            kubeconfig["clusters"][0]["cluster"]["proxy-url"] = relay.url(scheme).into();
            let mut command = diff(&ns, &kubeconfig)?;
            command.envs([("HTTPS_PROXY", "not a URL"), ("NO_PROXY", "*")]);
            anyhow::Ok(command)
        };
        stdout(through("http", admin(&ns)?)?).await?;
        assert_eq!(relay.take_hosts(), ["127.0.0.1"]);
        for scheme in ["https", "socks5"] {
            stdout(through(scheme, relay.rename_server(admin(&ns)?))?).await?;
            assert_eq!(relay.take_hosts(), [NAME], "{scheme}");
        }
        Refusal::of(through("ftp", admin(&ns)?)?).await?.names(&["proxy-url must start with http://"])
    })
}

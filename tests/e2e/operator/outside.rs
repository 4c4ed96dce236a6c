//! `spec.egress`, `spec.clusters` and `spec.serve`.

use std::{fs, net::TcpListener};

use anyhow::{Result, ensure};
use reqwest::{Certificate, Client};
use serde_json::{Value, json};
use tenon_tests::{
    CONFIG_MAP, Installation, POLICY, SECRET, eventually, files, http_client, http_client_trusting,
};

use super::{RUNNING, gate::Gate, until_refused, until_result};
use crate::{
    kubeconfig::relay::Relay,
    support::{CLUSTER, STUNT, put_stunt},
};

#[test]
fn a_policy_makes_only_the_calls_that_its_egress_rules_allow() -> Result<()> {
    CLUSTER.test("op-egress", async |ns| {
        let (tenon, gate) = (Installation::new(&ns).await?, Gate::start().await?);
        // This proxy leads only to the API server, so a call that took it would fail.
        let relay = Relay::start(&ns).await?;
        let _host = tenon.operator()?.env("HTTP_PROXY", relay.url("http")).spawn()?;
        gate.open();
        tenon.deploy("caller", &files::fixture("unruly")?, json!({})).await?;
        ns.put(STUNT, "no-rules", gate.caller("GET", "/in")).await?;
        until_result(&ns, "no-rules", "denied").await?;

        let mut egress = gate.egress();
        egress[0]["secrets"] = json!(["granted-*"]);
        ns.patch(POLICY, "caller", json!({"spec": {"egress": egress}})).await?;
        tenon.until("caller", RUNNING).await?;
        for (name, method, path, secret, expected) in [
            ("method", "PUT", "/in", None, "denied"),
            ("path", "GET", "/inner", None, "denied"),
            ("secret", "GET", "/in", Some("private"), "denied"),
            ("allowed", "GET", "/in/side", Some("granted-token"), "200 through"),
        ] {
            if let Some(secret) = secret {
                ns.put(SECRET, secret, json!({"stringData": {"token": "t"}})).await?;
            }
            let mut stunt = gate.caller(method, path);
            stunt["spec"]["call"]["bearer"] = secret.into();
            ns.put(STUNT, name, stunt).await?;
            until_result(&ns, name, expected).await?;
        }
        assert_eq!(gate.arrivals(), 1);
        Ok(())
    })
}

/// The member is the same API server under the administrator's name, and only that name may read ConfigMaps.
#[test]
fn a_member_cluster_is_reached_with_its_own_kubeconfig_which_may_use_no_program_or_proxy() -> Result<()> {
    CLUSTER.test("op-members", async |ns| {
        let (tenon, module) = (Installation::new(&ns).await?, files::fixture("unruly-next")?);
        let relay = Relay::start(&ns).await?;
        let _host = tenon.operator()?.env("HTTPS_PROXY", relay.url("http")).spawn()?;
        tenon.authorise_without("fleet", &module, "configmaps").await?;
        let plain = relay.rename_server(serde_json::from_slice(&fs::read(ns.cluster.kubeconfig())?)?);
        let (mut with_exec, marker) = (plain.clone(), tenon.module_dir().join("ran"));
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "/usr/bin/touch", "args": [marker]});
        with_exec["users"][0]["user"] = json!({"exec": exec});
        let source = tenon.stage(&module)?;
        let use_kubeconfig = async |secret: &str, kubeconfig: Value| {
            tenon.home.put(SECRET, secret, json!({"stringData": {"kubeconfig": kubeconfig.to_string()}})).await?;
            let clusters = json!([{"name": "east", "kubeconfigSecret": secret}]);
            tenon.put("fleet", json!({"module": source, "clusters": clusters})).await
        };
        use_kubeconfig("with-exec", with_exec).await?;
        until_refused(&tenon, "fleet", "SecretUnusable", "exec is not allowed").await?;
        assert!(!marker.exists());
        let mut with_proxy = plain.clone();
        with_proxy["clusters"][0]["cluster"]["proxy-url"] = relay.url("http").into();
        use_kubeconfig("with-proxy", with_proxy).await?;
        until_refused(&tenon, "fleet", "SecretUnusable", "proxy-url is not allowed").await?;

        use_kubeconfig("plain", plain).await?;
        ns.put(CONFIG_MAP, "note", json!({"data": {"value": "from the east"}})).await?;
        ns.put(STUNT, "there", json!({"spec": {"read": "note", "cluster": "east"}})).await?;
        ns.put(STUNT, "here", json!({"spec": {"read": "note"}})).await?;
        until_result(&ns, "there", "from the east").await?;
        assert_eq!(relay.take_hosts(), [""; 0]);
        until_result(&ns, "here", "forbidden").await.map(drop)
    })
}

#[test]
fn every_replica_serves_and_a_port_that_is_taken_leaves_the_old_one_open() -> Result<()> {
    const REPLICAS: [&str; 2] = ["127.0.0.2", "127.0.0.3"];
    CLUSTER.test("op-serve", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let _hosts = [tenon.operator_at(REPLICAS[0])?.spawn()?, tenon.operator_at(REPLICAS[1])?.spawn()?];
        // Holding a port on one address keeps the system from handing out its number.
        let (reserved, taken) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
        let (port, taken_port) = (reserved.local_addr()?.port(), taken.local_addr()?.port());
        let _taken =
            [TcpListener::bind((REPLICAS[0], taken_port))?, TcpListener::bind((REPLICAS[1], taken_port))?];
        let until_served = async |client: &Client, scheme: &str, stunts: &str| {
            eventually("both replicas answer", async || {
                for address in REPLICAS {
                    let reply = client.get(format!("{scheme}://{address}:{port}/stunts")).send().await?;
                    let body = reply.text().await?;
                    ensure!(body == stunts, "{address} answers {body}");
                }
                Ok(())
            })
            .await
        };
        put_stunt(&ns, "one", "rest").await?;
        tenon.deploy("server", &files::fixture("unruly")?, json!({"serve": {"port": port}})).await?;
        until_served(&http_client()?, "http", "1").await?;

        ns.patch(POLICY, "server", json!({"spec": {"serve": {"port": taken_port}}})).await?;
        until_refused(&tenon, "server", "PortUnavailable", &taken_port.to_string()).await?;
        put_stunt(&ns, "two", "rest").await?;
        until_served(&http_client()?, "http", "2").await?;

        let pair = rcgen::generate_simple_self_signed(REPLICAS.map(String::from))?;
        let data = json!({"tls.crt": pair.cert.pem(), "tls.key": pair.signing_key.serialize_pem()});
        tenon.home.put(SECRET, "tls", json!({"stringData": data})).await?;
        ns.patch(POLICY, "server", json!({"spec": {"serve": {"port": port, "tlsSecret": "tls"}}})).await?;
        let trusted = Certificate::from_der(pair.cert.der())?;
        until_served(&http_client_trusting([trusted])?, "https", "2").await
    })
}

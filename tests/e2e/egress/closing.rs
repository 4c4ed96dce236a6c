//! Servers that close a TLS connection without saying so, as Python's does.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use tenon_tests::nifi::Authority;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
};
use tokio_rustls::TlsAcceptor;

use super::Scene;
use crate::support::CLUSTER;

#[test]
fn a_closed_connection_ends_only_a_reply_that_is_plainly_whole() -> Result<()> {
    CLUSTER.test("egress-closing", async |ns| {
        let (authority, listener) = (Authority::generate()?, TcpListener::bind("127.0.0.1:0").await?);
        let acceptor = TlsAcceptor::from(Arc::new(authority.server_config("hook.test", false)?));
        let url = format!("https://hook.test:{}/", listener.local_addr()?.port());
        let scene = Scene::start(ns, &["--resolve", "hook.test=127.0.0.1", "--allow", &url]).await?;
        let serve = async |reply: &str| -> Result<()> {
            loop {
                let mut lines = BufReader::new(acceptor.accept(listener.accept().await?.0).await?).lines();
                while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
                lines.get_mut().write_all(reply.as_bytes()).await?;
                lines.get_mut().flush().await?;
            }
        };
        for (reply, expected) in [
            ("HTTP/1.0 200 OK\r\ncontent-type: application/json\r\n\r\n[\"all of it\"]", "all of it"),
            ("HTTP/1.0 200 OK\r\ncontent-type: application/json\r\n\r\n[\"part\",", "peer closed connection"),
            ("HTTP/1.0 200 OK\r\ncontent-type: application/json\r\n\r\n12", "peer closed connection"),
            ("HTTP/1.0 200 OK\r\n\r\npart", "peer closed connection"),
            ("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\npart", "peer closed connection"),
            ("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n4\r\npart\r\n", "peer closed connection"),
        ] {
            let call = json!({"url": url, "trust": ["pem", authority.pem()]});
            tokio::select! {
                ended = serve(reply) => ended?,
                called = scene.expect("", call, expected) => called.map(drop)?,
            }
        }
        Ok(())
    })
}

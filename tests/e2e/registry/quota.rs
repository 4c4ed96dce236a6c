//! What the operator asks of a registry while a module cannot be used, and what commands do about a busy one.

use std::{collections::VecDeque, sync::Arc};

use anyhow::{Context, Result, ensure};
use axum::{
    Router,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use serde_json::json;
use tenon_tests::{
    Installation, POLICY, Refusal, Registry, block_on, eventually, files, http_client,
    registry::{Access, SignatureFormat},
};
use tokio::{net::TcpListener, task::JoinSet};

use super::{ACCEPT, digest, inspect, loads, manifest, put_manifest, with_widget};
use crate::support::CLUSTER;

/// Counts the requests to a registry, and refuses some.
#[derive(Default)]
struct Meter {
    address: String,
    registry: String,
    /// Each as `METHOD PATH`.
    requests: Mutex<Vec<String>>,
    /// The status and `Retry-After` of the next answers.
    refusals: Mutex<VecDeque<(u16, &'static str)>>,
}

impl Meter {
    async fn start(registry: &Registry) -> Result<(Arc<Self>, JoinSet<std::io::Result<()>>)> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?.to_string();
        let meter = Arc::new(Self { address, registry: registry.address().into(), ..Self::default() });
        let (shared, mut server) = (meter.clone(), JoinSet::new());
        let answer = async move |request| {
            shared.answer(request).await.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))
        };
        server.spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Ok((meter, server))
    }

    async fn answer(&self, request: Request) -> Result<Response> {
        let (method, path) = (request.method().clone(), request.uri().path().to_owned());
        self.requests.lock().push(format!("{method} {path}"));
        if let Some((status, wait)) = self.refusals.lock().pop_front() {
            return Ok((StatusCode::from_u16(status)?, [("retry-after", wait)]).into_response());
        }
        let request = http_client()?.request(method, format!("http://{}{path}", self.registry));
        let response = request.header("accept", ACCEPT).send().await?;
        Ok((response.status(), response.headers().clone(), response.bytes().await?).into_response())
    }

    fn count(&self, start: &str) -> usize {
        self.requests.lock().iter().filter(|request| request.starts_with(start)).count()
    }

    async fn until_more(&self, start: &str, more: usize) -> Result<()> {
        let wanted = self.count(start) + more;
        eventually(&format!("{start} is asked {wanted} times"), async || {
            ensure!(self.count(start) >= wanted, "the requests are {:#?}", self.requests.lock());
            Ok(())
        })
        .await
    }
}

#[test]
fn a_busy_registry_is_asked_again_but_not_for_ever_nor_sooner_than_it_says() -> Result<()> {
    block_on(async {
        let (registry, _) = with_widget(Access::Open).await?;
        let (meter, _server) = Meter::start(&registry).await?;
        let pull = |refusals: &[(u16, &'static str)]| {
            meter.requests.lock().clear();
            *meter.refusals.lock() = refusals.iter().copied().collect();
            let mut command = inspect(&registry, &format!("{}/widget:1", meter.address))?;
            command.args(["--plain-http", &meter.address]);
            anyhow::Ok(command)
        };
        loads(pull(&[(429, "0"), (502, "")])?).await?;
        for (refusal, tries) in [((503, ""), 4), ((429, "3600"), 1), ((403, ""), 1)] {
            Refusal::of(pull(&[refusal; 9])?).await?.names(&[&refusal.0.to_string()])?;
            assert_eq!(meter.count("GET"), tries, "{refusal:?}");
        }
        Ok(())
    })
}

#[test]
fn an_unsigned_or_invalid_module_is_pulled_once_and_an_edit_ends_the_wait() -> Result<()> {
    const NAME: &str = "op-quota";
    const TAG: &str = "/v2/widget/manifests/1";
    CLUSTER.test(NAME, async |ns| {
        let (tenon, (registry, good)) = (Installation::new(&ns).await?, with_widget(Access::Open).await?);
        let ((meter, _server), keys) = (Meter::start(&registry).await?, registry.key_pair("team").await?);
        let flags = ["--plain-http", &meter.address, "--cosign-key"];
        let _host = tenon.operator()?.args(flags).args([&keys.public]).spawn()?;
        tenon.authorise(NAME, &files::policy("widget")?).await?;
        let pulls =
            || [format!("GET {TAG}"), "GET /v2/widget/blobs/".into()].map(|start| meter.count(&start));
        let touch = async |note: &str| {
            ns.patch(POLICY, NAME, json!({"metadata": {"annotations": {"note": note}}})).await
        };

        // The tag leads to a layer that is no module: the artifact's own config.
        let sound = manifest(&registry, "1").await?;
        let mut broken = sound.clone();
        for field in ["digest", "size"] {
            broken["layers"][0][field] = sound["config"][field].clone();
        }
        let layer =
            format!("GET /v2/widget/blobs/{}", sound["config"]["digest"].as_str().context("no digest")?);
        let broken = put_manifest(&registry, "1", &broken).await?;
        tenon.put(NAME, json!({"module": {"oci": {"ref": format!("{}/widget:1", meter.address)}}})).await?;
        tenon.until(NAME, "False/ModuleUnsigned").await?;
        meter.until_more(&format!("GET /v2/widget/referrers/{}", digest(&broken)?), 1).await?;
        assert_eq!(pulls(), [1, 0]);

        registry.sign(&broken, &keys, SignatureFormat::Tag).await?;
        touch("signed").await?;
        tenon.until(NAME, "False/ModuleInvalid").await?;
        let before = pulls();
        ns.patch(POLICY, NAME, json!({"spec": {"limits": {"concurrency": 3}}})).await?;
        tenon.until(NAME, "False/ModuleInvalid").await?;
        meter.until_more(&format!("HEAD {TAG}"), 1).await?;
        assert_eq!((pulls(), before[0], meter.count(&layer)), (before, 1, 1));

        // Only an edit ends an hour's wait, and then the tag is seen to have moved.
        meter.refusals.lock().push_back((429, "3600"));
        tenon.until(NAME, "False/ModuleUnreachable").await?;
        let asked = meter.count("");
        registry.sign(&good, &keys, SignatureFormat::Tag).await?;
        put_manifest(&registry, "1", &sound).await?;
        assert_eq!(meter.count(""), asked);
        touch("pushed").await?;
        tenon.until(NAME, "True/Running").await.map(drop)
    })
}

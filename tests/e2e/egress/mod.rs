//! A policy's calls to a system outside the cluster. Client certificates are tested with the `nifi` policy.

pub(crate) mod backend;
mod closing;
mod named_keys;
mod read_only;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{Host, Namespace, SECRET, eventually, files, text};

use self::backend::Backend;
use crate::support::{CLUSTER, STUNT, converge};

struct Scene {
    ns: Namespace,
    backend: Backend,
    host: Host,
}

impl Scene {
    /// Allows `/api` of every Service name, all of which lead to the backend, with the Secrets `granted-*`.
    async fn start(ns: Namespace, more: &[&str]) -> Result<Self> {
        let backend = Backend::start().await?;
        let rule = format!("GET,PUT http://*.svc.cluster.local:{}/api/", backend.port);
        let flags =
            ["--allow", &rule, "--allow-secret", "granted-*", "--resolve", "*.svc.cluster.local=127.0.0.1"];
        let modules = [files::fixture("unruly")?, files::policy("widget")?];
        let host = ns.host(&modules)?.args(flags).args(more).start().await?;
        Ok(Self { ns, backend, host })
    }

    fn url(&self, path: &str) -> String {
        format!("http://api.{}.svc.cluster.local:{}{path}", self.ns.name, self.backend.port)
    }

    async fn ask(&self, name: &str, path: &str, mut call: Value) -> Result<Value> {
        if call["url"].is_null() {
            call["url"] = self.url(path).into();
        }
        // A new nonce makes a new generation, so that the same call is made again.
        self.ns
            .put(STUNT, name, json!({"spec": {"act": "call", "call": call, "nonce": fastrand::u32(..)}}))
            .await
    }

    /// What the guest saw.
    async fn call(&self, path: &str, call: Value) -> Result<String> {
        let generation = self.ask("caller", path, call).await?["metadata"]["generation"].clone();
        let stunt =
            self.ns.until(STUNT, "caller", |stunt| stunt["status"]["generation"] == generation).await?;
        Ok(text(&stunt["status"]["result"]).into())
    }

    async fn expect(&self, path: &str, call: Value, expected: &str) -> Result<String> {
        let result = self.call(path, call.clone()).await?;
        ensure!(result.contains(expected), "{path} {call} gave: {result}");
        Ok(result)
    }

    async fn secret(&self, name: &str, data: Value) -> Result<Value> {
        self.ns.put(SECRET, name, json!({"stringData": data})).await
    }
}

#[test]
fn an_allowed_call_keeps_its_host_name_and_returns_any_status() -> Result<()> {
    CLUSTER.test("egress-allowed", async |ns| {
        let scene = Scene::start(ns, &[]).await?;
        scene.expect("/api/host", json!({}), "418 api.egress-allowed.svc.cluster.local:").await.map(drop)
    })
}

#[test]
fn a_call_outside_the_rules_is_refused_with_its_cause_and_never_sent() -> Result<()> {
    CLUSTER.test("egress-denied", async |ns| {
        let port = Backend::start().await?;
        let wildcard = format!("http://*:{}/", port.port);
        let scene = Scene::start(ns, &["--allow", &wildcard]).await?;
        scene.secret("private", json!({"token": "private-token"})).await?;
        scene
            .secret("granted-a", json!({"token": "granted-token", "username": "u", "password": "p"}))
            .await?;
        let abroad = format!("http://api.other.svc.cluster.local:{}/api/x", scene.backend.port);
        let cases = [
            ("/admin", json!({}), "no egress rule allows it"),
            ("/api/x", json!({"method": "DELETE"}), "no egress rule allows it"),
            ("/api/../admin", json!({}), "a . or .. segment"),
            ("/api/%2e%2e/admin", json!({}), "a . or .. segment"),
            ("/api/..%2fadmin", json!({}), "an encoded slash"),
            ("/api/x", json!({"headers": {"Host": "other"}}), "may not set the header host"),
            ("/api/x", json!({"headers": {"a": "b\r\nHost: other"}}), "is malformed"),
            ("/api/x", json!({"bearer": "private"}), "the Secret private is not granted"),
            (
                "/api/x",
                json!({"bearer": "granted-b"}),
                "credential missing: there is no Secret egress-denied/granted-b",
            ),
            ("/api/x", json!({"login": ["granted-a", scene.url("/login")]}), "its login URL: no egress rule"),
            ("", json!({"url": abroad, "bearer": "granted-a"}), "may go only to Services in the namespace"),
            ("", json!({"url": format!("http://127.0.0.1:{}/", port.port)}), "needs a rule that names it"),
            ("", json!({"url": format!("http://localhost:{}/", port.port)}), "resolves to a loopback"),
        ];
        for (path, call, expected) in cases {
            scene.expect(path, call, expected).await?;
        }
        assert_eq!((scene.backend.take(), port.take()), (vec![], vec![]));
        Ok(())
    })
}

#[test]
fn a_redirect_and_an_oversized_endless_or_stalled_reply_are_errors() -> Result<()> {
    CLUSTER.test("egress-replies", async |ns| {
        let scene = Scene::start(ns, &[]).await?;
        scene.expect("/api/moved", json!({}), "redirects are not followed").await?;
        assert_eq!(scene.backend.take(), ["GET /api/moved"]);
        scene.expect("/api/large", json!({}), "larger than 8 MiB").await?;
        scene.expect("/api/endless", json!({}), "larger than 8 MiB").await?;
        scene.expect("/api/stalled", json!({"timeout": 300}), "timed out").await.map(drop)
    })
}

#[test]
fn credentials_reach_the_backend_follow_their_secret_and_never_reach_the_guest() -> Result<()> {
    CLUSTER.test("egress-credentials", async |ns| {
        let mut scene = Scene::start(ns, &[]).await?;
        for token in ["first-token", "second-token"] {
            scene.secret("granted-a", json!({"token": format!("{token}\n")})).await?;
            scene.expect("/api/echo", json!({"bearer": "granted-a"}), "you sent Bearer ****").await?;
            assert_eq!(scene.backend.take(), [format!("GET /api/echo Bearer {token}")]);
        }
        scene
            .expect(
                "/api/echo",
                json!({"basic": "granted-a"}),
                "egress-credentials/granted-a has no password",
            )
            .await?;
        scene.secret("granted-b", json!({"username": "user", "password": "password"})).await?;
        scene.expect("/api/echo", json!({"basic": "granted-b"}), "you sent Basic ****").await?;
        assert_eq!(scene.backend.take(), ["GET /api/echo Basic dXNlcjpwYXNzd29yZA=="]);
        scene.host.stop().await?;
        let log = scene.host.tail();
        assert!(log.contains("you sent") && !log.contains("-token") && !log.contains("dXNlcjpw"), "{log}");
        Ok(())
    })
}

#[test]
fn a_login_is_reused_until_its_token_is_refused_or_expires_or_its_secret_changes() -> Result<()> {
    CLUSTER.test("egress-login", async |ns| {
        let scene = Scene::start(ns, &[]).await?;
        scene.secret("granted-a", json!({"username": "user", "password": "a&b"})).await?;
        let call = async |next_token: &str| {
            scene.backend.with(|notes| notes.next_token = next_token.into());
            let login = json!({"login": ["granted-a", scene.url("/api/login")]});
            let result = scene.expect("/api/private", login, "200 welcome").await?;
            ensure!(!result.contains("session"), "the guest saw a cookie: {result}");
            Ok(scene.backend.take())
        };
        let login = "POST /api/login username=user&password=a%26b";
        assert_eq!(call("one").await?, [login, "GET /api/private Bearer one"]);
        assert_eq!(call("two").await?, ["GET /api/private Bearer one"]);

        // Its claims are {"exp":1}.
        let expired = "e30.eyJleHAiOjF9.x";
        scene.backend.with(|notes| notes.valid = None);
        let renewed = ["GET /api/private Bearer one", login, &format!("GET /api/private Bearer {expired}")];
        assert_eq!(call(expired).await?, renewed);
        assert_eq!(call("three").await?, [login, "GET /api/private Bearer three"]);

        scene.secret("granted-a", json!({"username": "user", "password": "new"})).await?;
        assert_eq!(
            call("four").await?,
            ["POST /api/login username=user&password=new", "GET /api/private Bearer four"]
        );
        Ok(())
    })
}

#[test]
fn a_dry_run_sends_reads_and_withholds_the_rest() -> Result<()> {
    CLUSTER.test("egress-dry", async |ns| {
        let mut scene = Scene::start(ns, &["--dry-run"]).await?;
        scene.ask("writer", "/api/x", json!({"method": "PUT"})).await?;
        scene.ask("reader", "/api/x", json!({})).await?;
        assert_eq!(
            scene.host.until_logged("would call", 1).await?["call"],
            format!("PUT {}", scene.url("/api/x"))
        );
        scene.host.until_settled("unruly", &["writer", "reader"]).await?;
        assert_eq!(scene.backend.take(), ["GET /api/x"]);
        Ok(())
    })
}

#[test]
fn a_backend_that_hangs_holds_up_no_other_policy() -> Result<()> {
    CLUSTER.test("egress-hang", async |ns| {
        let scene = Scene::start(ns, &[]).await?;
        for n in 0..20 {
            scene.ask(&format!("stuck-{n}"), "/api/hang", json!({"timeout": 60_000})).await?;
        }
        let hanging = || scene.backend.with(|notes| notes.requests.len());
        eventually("every one of the policy's slots waits for the backend", async || {
            ensure!(hanging() >= 16, "{} do", hanging());
            Ok(())
        })
        .await?;
        converge(&scene.ns, "bystander", "unhindered").await?;
        assert_eq!(hanging(), 16, "a call gave up before the other policy was done");
        Ok(())
    })
}

//! A headless Chromium, driven over the DevTools protocol on its standard input and output.

use std::{fs, path::Path, process::Stdio, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_tests::{Namespace, eventually, files, text};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
};

const PROGRAMS: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];
const FLAGS: [&str; 12] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
    "--no-proxy-server",
];
const PATIENCE: Duration = Duration::from_secs(300);
const WIDE: u32 = 1200;
const NARROW: u32 = 380;

/// One tab. Any call fails once a page has thrown, broken its security policy or asked another server.
pub(super) struct Browser {
    _process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    session: Option<String>,
    calls: u64,
    /// The console's address.
    base: String,
    faults: Vec<Value>,
    /// Its profile and downloads.
    pub(super) dir: TempDir,
}

impl Browser {
    pub(super) async fn start(ns: &Namespace, base: &str) -> Result<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut places =
            PROGRAMS.iter().flat_map(|name| std::env::split_paths(&path).map(move |dir| dir.join(name)));
        let program = places
            .find(|it| it.is_file())
            .context("these tests need Chromium on PATH: install the package chromium")?;
        let (dir, mut command) = (tempfile::tempdir_in(ns.cluster.dir())?, Command::new("sh"));
        command
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#])
            .arg(program)
            .args(FLAGS);
        command.arg(format!("--user-data-dir={}", dir.path().display())).env("HOME", dir.path());
        // Chromium refuses to start as root with its sandbox.
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(ns.cluster.process_group());
        let mut process = command.kill_on_drop(true).spawn()?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).context("no pipes")?;
        let (output, base, faults) = (BufReader::new(output), base.into(), Vec::new());
        let mut browser =
            Self { _process: process, input, output, session: None, calls: 0, base, faults, dir };

        browser
            .call(
                "Browser.setDownloadBehavior",
                json!({"behavior": "allow", "downloadPath": browser.dir.path()}),
            )
            .await?;
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"})).await?;
        let attached = browser
            .call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}))
            .await?;
        browser.session = Some(text(&attached["sessionId"]).into());
        for domain in ["Log", "Network", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({})).await?;
        }
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true})).await?;
        browser.emulate(WIDE, "light").await?;
        Ok(browser)
    }

    async fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        self.session.iter().for_each(|session| call["sessionId"] = session.as_str().into());
        self.input.write_all(format!("{call}\0").as_bytes()).await?;
        loop {
            let mut bytes = Vec::new();
            tokio::time::timeout(PATIENCE, self.output.read_until(0, &mut bytes)).await??;
            ensure!(bytes.pop().is_some(), "Chromium has ended");
            let mut message: Value = serde_json::from_slice(&bytes)?;
            let (params, url) = (&message["params"], text(&message["params"]["request"]["url"]));
            let is_fault = match text(&message["method"]) {
                "Runtime.exceptionThrown" => true,
                "Log.entryAdded" => params["entry"]["source"] == "security",
                "Network.requestWillBeSent" => !url.starts_with(&self.base) && !url.starts_with("data:"),
                _ => false,
            };
            self.faults.extend(is_fault.then(|| message.clone()));
            if message["id"] == self.calls {
                ensure!(self.faults.is_empty(), "the page misbehaved: {:?}", self.faults);
                ensure!(message["error"].is_null(), "{method}: {}", message["error"]);
                return Ok(message["result"].take());
            }
        }
    }

    pub(super) async fn evaluate(&mut self, expression: &str) -> Result<Value> {
        let mut answer =
            self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true})).await?;
        ensure!(answer["exceptionDetails"].is_null(), "{expression}: {}", answer["exceptionDetails"]);
        Ok(answer["result"]["value"].take())
    }

    /// Goes to a page of the console.
    pub(super) async fn open(&mut self, page: &str) -> Result<()> {
        self.call("Page.navigate", json!({"url": format!("{}{page}", self.base)})).await.map(drop)
    }

    /// Waits until the text on the page, with each run of white space as one space, is as wanted. Returns it.
    pub(super) async fn until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> Result<String> {
        let shown = eventually(what, async || {
            match self.evaluate("document.readyState === 'complete' ? document.body.innerText : ''").await {
                Err(fault) if !self.faults.is_empty() => Ok(Err(fault)),
                page => match Vec::from_iter(text(&page?).split_whitespace()).join(" ") {
                    page if !page.is_empty() && holds(&page) => Ok(Ok(page)),
                    page => bail!("it shows: {page}"),
                },
            }
        });
        shown.await?
    }

    /// Waits until the page has all of these texts, in this order.
    pub(super) async fn shows(&mut self, parts: &[&str]) -> Result<String> {
        let has_all =
            |page: &str| parts.iter().try_fold(page, |rest, part| Some(rest.split_once(part)?.1)).is_some();
        self.until(&format!("the page shows {parts:?}"), has_all).await
    }

    /// Waits for a link or button that has exactly this text, and clicks it.
    pub(super) async fn click(&mut self, label: &str) -> Result<()> {
        self.shows(&[label]).await?;
        let all = "[...document.querySelectorAll('main a, main button, summary')]";
        self.evaluate(&format!("{all}.find((it) => it.innerText.trim() === {}).click()", json!(label)))
            .await
            .map(drop)
    }

    /// Presses Tab until the focus is on this text, and then Enter.
    pub(super) async fn choose_by_keyboard(&mut self, label: &str) -> Result<()> {
        for _ in 0..30 {
            self.press("Tab", 9, "").await?;
            if text(&self.evaluate("document.activeElement.innerText").await?).trim() == label {
                return self.press("Enter", 13, "\r").await;
            }
        }
        bail!("Tab does not reach {label}")
    }

    async fn press(&mut self, key: &str, code: u8, typed: &str) -> Result<()> {
        let down = json!({"type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": typed});
        self.call("Input.dispatchKeyEvent", down).await.map(drop)
    }

    pub(super) async fn fill(&mut self, field: &str, typed: &str) -> Result<()> {
        self.evaluate(&format!("document.querySelector('[name={field}]').focus()")).await?;
        self.call("Input.insertText", json!({"text": typed})).await.map(drop)
    }

    pub(super) async fn choose_file(&mut self, file: &Path) -> Result<()> {
        let input = self
            .call("Runtime.evaluate", json!({"expression": "document.querySelector('[type=file]')"}))
            .await?;
        self.call("DOM.setFileInputFiles", json!({"files": [file], "objectId": input["result"]["objectId"]}))
            .await
            .map(drop)
    }

    async fn emulate(&mut self, width: u32, scheme: &str) -> Result<()> {
        let metrics = json!({"width": width, "height": 500, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics).await?;
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", features).await.map(drop)
    }

    /// Checks that the page fits a narrow window and a wide one, and saves pictures of both in `target/screenshots`.
    pub(super) async fn look(&mut self, name: &str) -> Result<()> {
        let dir = files::target("screenshots")?;
        fs::create_dir_all(&dir)?;
        for (width, scheme) in [(NARROW, "dark"), (WIDE, "light")] {
            self.emulate(width, scheme).await?;
            let size = self
                .evaluate("['scrollWidth', 'scrollHeight'].map((it) => document.documentElement[it])")
                .await?;
            let clip = json!({"x": 0, "y": 0, "width": size[0], "height": size[1], "scale": 1});
            let picture = self
                .call("Page.captureScreenshot", json!({"clip": clip, "captureBeyondViewport": true}))
                .await?;
            fs::write(
                dir.join(format!("{name}-{scheme}.png")),
                BASE64_STANDARD.decode(text(&picture["data"]))?,
            )?;
            ensure!(
                size[0].as_u64() <= Some(width.into()),
                "{name} is {} pixels wide in a window of {width}",
                size[0]
            );
        }
        Ok(())
    }
}

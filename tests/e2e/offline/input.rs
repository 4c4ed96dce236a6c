use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tools::Tool;
use tokio::process::Command;

use super::{Desk, WIDGET};
use crate::compatibility::probe;

#[tokio::test]
async fn objects_as_people_save_them_give_the_plan_of_clean_ones() -> Result<()> {
    let desk = Desk::new()?;
    let other = WIDGET.replace("name: w", "name: x");
    let clean = format!("{WIDGET}---\n{other}");
    desk.write("clean.yaml", &clean)?;
    let expected = desk.run("render widget.wasm -o json -f clean.yaml").await?;
    expected.has(0, &["\"changed\": 2"])?;

    let item = |name| json!({"metadata": {"name": name, "namespace": "default"}, "spec": {"value": "hello"}});
    let typed =
        json!({"apiVersion": "bench.example.com/v1", "kind": "WidgetList", "items": [item("w"), item("x")]});
    let got = "apiVersion: v1\nitems:\n- &w\n  apiVersion: bench.example.com/v1\n  kind: Widget\n  metadata:\n    \
        creationTimestamp: null\n    generation: 3\n    managedFields: [{manager: kubectl}]\n    name: w\n    \
        resourceVersion: \"981\"\n  spec:\n    value: hello\n- <<: *w\n  metadata: {name: x, namespace: ''}\n\
        kind: List\nmetadata:\n  resourceVersion: \"\"\n";
    let utf16 = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    desk.write("typed.json", format!("\u{feff}{typed:#}"))?;
    desk.write("got.yaml", got)?;
    desk.write("utf16.yaml", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())?;
    desk.write(
        "stdin",
        format!("---\n# Source: a.yaml\n\n---\n# Source: b.yaml\n{other}---\n{WIDGET}...\n"),
    )?;
    desk.write("folder/1.yml", &other)?;
    desk.write("folder/2.YAML", WIDGET)?;
    desk.write("folder/README.md", "Not: YAML: at all")?;
    for file in ["typed.json", "got.yaml", "utf16.yaml", "-", "folder"] {
        let ran = desk.run(&format!("render widget.wasm -o json -f {file}")).await?;
        assert_eq!(ran.out, expected.out, "{file}: {}", ran.err);
    }
    Ok(())
}

#[tokio::test]
async fn a_broken_object_is_refused_with_its_file_and_line() -> Result<()> {
    let desk = Desk::new()?;
    for (text, line, problem) in [
        ("a: 1\n b: 2\n", 7, ""),
        ("apiVersion: v1\nmetadata: {name: a}\n", 6, "no kind"),
        ("kind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: 1}\n", 8, "no metadata.name"),
        ("{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {a: yes}}}", 6, "labels.a must be text"),
        ("just words", 6, "must be a mapping"),
    ] {
        desk.write("bad.yaml", format!("{WIDGET}---\n{text}"))?;
        desk.run("render widget.wasm -f bad.yaml")
            .await?
            .has(2, &[&format!("bad.yaml: line {line}"), problem])?;
    }
    desk.run("render widget.wasm -f /dev/zero").await?.has(2, &["limit of 16 MiB"])
}

/// The probe reports a ConfigMap's `data.a` as it reads it. Offline, no schema asks that to be text.
#[tokio::test]
async fn scalars_and_keys_are_read_as_kubectl_reads_them() -> Result<()> {
    let scalars = "yes|no|nO|y|N|On|off|0644|089|0o17|0x1F|-0X1f|0b101|0x|1_000|_1|1_|1e3|1E+3|1e-7|1e999|1.0|1.|.5|\
        -.5|+1|-0|1_0.5|1.2.3|~|Null||=|2001-12-14|2001-12-14T21:59:43.10-05:00|12:30:45|9223372036854775807|\
        9223372036854775808|123456789012345678901234567890|+inf|nan|'yes'|!!str 1|!!int '1'|!!float 1|\
        !!binary aGk=|!own 1|{1: a, 0x10: b, yes: c, n: d, 1.50: e, 1e3: f, 1e7: g, 3.14159265358979: h}|\
        {a: 1, a: 2}|&b {p: 1, q: 1}|{p: 0, <<: *b}|{<<: [*b, {p: 2, r: 2}], q: 3}|{'<<': *b}";
    let list: String = scalars.split('|').map(|scalar| format!("  - {scalar}\n")).collect();
    let desk = Desk::new()?;
    probe(&desk)?;
    desk.write(
        "map.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: one}}\ndata:\n a:\n{list}"),
    )?;
    desk.write("kubeconfig", "")?;
    let mut kubectl = Command::new(tenon_tools::find(Tool::KUBECTL)?);
    kubectl.env_clear().env("KUBECONFIG", desk.path("kubeconfig")).env("HOME", desk.path(""));
    kubectl.args(["label", "--local", "a=b", "-o", "json", "-f"]).arg(desk.path("map.yaml"));
    let output = kubectl.output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let theirs: Value = serde_json::from_slice(&output.stdout)?;

    desk.write("read.yaml", WIDGET.replace("name: w", "name: read, labels: {compat: probe}"))?;
    let ran = desk.run("render probe.wasm -f map.yaml -f read.yaml -o json").await?;
    ran.has(0, &[])?;
    let report: Value = serde_json::from_str(&ran.out)?;
    let mut fields = report["passes"][0]["changes"][0]["fields"].as_array().into_iter().flatten();
    let ours = &fields.find(|field| field["path"] == "status.narrow.data.a").context("no data.a")?["new"];
    assert_eq!(ours.as_array().map(Vec::len), Some(scalars.split('|').count()), "{report}");
    // Go prints the digits of a float below 1e21 in full.
    let exact = |value: &Value| match value.as_f64().filter(|_| !value.is_i64()) {
        Some(float) => json!(float),
        None => value.clone(),
    };
    for (index, scalar) in scalars.split('|').enumerate() {
        assert_eq!(exact(&ours[index]), exact(&theirs["data"]["a"][index]), "{scalar}");
    }
    Ok(())
}

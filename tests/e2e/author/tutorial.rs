//! `docs/tutorial.md`, word for word, and the rest of `tenon dev` in the project that it leaves.

use std::fs;

use anyhow::{Context, Result, bail};
use tenon_tests::{block_on, files};

use super::desk::{Desk, Terminal};

#[test]
fn the_tutorial_works_in_an_empty_folder_and_dev_outlasts_the_authors_mistakes() -> Result<()> {
    block_on(async {
        let desk = Desk::new(files::tenon()?)?;
        let mut dev = follow(&desk, &fs::read_to_string(files::repository("docs/tutorial.md"))?).await?;
        desk.refused("tenon dev", &["already runs"])?;
        changed_crds_are_installed(&desk, &mut dev).await?;
        dev.interrupt().await?;
        desk.until_tidy().await?;
        assert!(!desk.path("work/greeter/.tenon/kubeconfig").is_symlink());

        a_failed_first_build_is_waited_out(&desk).await?;
        desk.until_tidy().await
    })
}

/// Runs each `sh` block. Each line of a `text` block must be in the last one's output, or in `tenon dev`'s.
async fn follow(desk: &Desk, page: &str) -> Result<Terminal> {
    let (mut dev, mut output) = (None, String::new());
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n') {
            Some(("sh", line @ "tenon dev\n")) => {
                // No wait below should have to allow for compiling the SDK's dependencies.
                desk.run("tenon build && rm -r dist")?;
                dev = Some(desk.spawn(line)?);
            }
            Some(("sh", script)) => output = desk.run(script)?,
            Some(("text", expected)) => {
                for line in expected.lines().filter(|line| !output.contains(line)) {
                    let seen = dev.as_mut().context("`tenon dev` is not running")?.until(line).await;
                    seen.with_context(|| format!("the commands printed:\n{output}"))?;
                }
            }
            _ => bail!("this block is neither commands nor their output: {block}"),
        }
    }
    dev.context("the tutorial never starts `tenon dev`")
}

async fn changed_crds_are_installed(desk: &Desk, dev: &mut Terminal) -> Result<()> {
    desk.run("sed -i 's/WIDGET.crd()/&.cluster_scoped()/' src/lib.rs")?;
    dev.until("keeping the last good module").await?;
    dev.until("field is immutable").await?;
    desk.run("sed -i 's/.cluster_scoped()//; s/Observed/Seen/' src/lib.rs")?;
    dev.until("CRD installed").await?;
    dev.until("policy swapped").await?;
    desk.run("kubectl get crd widgets.greeter.example.com -o yaml | grep 'name: Seen'").map(drop)
}

async fn a_failed_first_build_is_waited_out(desk: &Desk) -> Result<()> {
    let module = desk.path("work/greeter/dist/greeter.wasm");
    let good = fs::read(&module)?;
    assert!(good.starts_with(b"\0asm\x0d\0\x01\0"), "the module is not a component");
    desk.run("echo 'const OOPS: u8 = \"text\";' >> src/lib.rs; echo '{}' > ../settings.yaml")?;
    desk.refused("tenon build", &["error[E0308]: mismatched types", "--> src/lib.rs:"])?;
    assert!(fs::read(&module)? == good, "a failed build changed the module");

    fs::remove_file(&module)?;
    let mut dev = desk.spawn("tenon dev --settings ../settings.yaml")?;
    dev.until("waiting for a good module").await?;
    dev.until("kubectl --kubeconfig").await?;
    desk.run(
        r#"sed -i 's/^const OOPS.*/#[derive(serde::Deserialize, schemars::JsonSchema)] struct Settings { _tag: Option<String> }/
                   s/\.defines(/.settings::<Settings>()&/' src/lib.rs"#,
    )?;
    dev.until("policy running").await?;
    desk.run("echo '_tag: [1]' > ../settings.yaml")?;
    dev.until("keeping the last good module").await?;
    desk.run("echo '_tag: one' > ../settings.yaml")?;
    dev.until("policy running").await?;
    desk.run(
        "kubectl apply -f example.yaml; kubectl wait widget/greeting --for=jsonpath={.status.observed}=hello",
    )?;
    dev.until_console_shows("policies/greeter", "_tag: one").await?;
    dev.until_console_shows("objects?name=greet", "default/greeting").await?;
    dev.until_console_shows("policies/greeter/object?key=default/greeting", "Record a pass").await?;
    dev.interrupt().await
}

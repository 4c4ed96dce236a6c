//! Behaving well in shells and pipes.

use anyhow::Result;
use tenon_tests::Host;

use super::{Desk, WIDGET};

#[tokio::test]
async fn completions_offer_the_commands_and_nothing_internal() -> Result<()> {
    for shell in ["bash", "zsh", "fish"] {
        let ran = Desk::new()?.run(&format!("completions {shell}")).await?;
        ran.has(0, &["rollback", "cosign-key"])?;
        assert!(!ran.out.contains("compile-module"), "{shell}");
    }
    Ok(())
}

#[test]
fn a_closed_pipe_is_no_error() -> Result<()> {
    let desk = Desk::new()?;
    desk.write("a.yaml", WIDGET)?;
    for line in [
        "crds",
        "completions bash",
        "inspect widget.wasm",
        "render widget.wasm -f a.yaml",
        "rbac widget.wasm -n a --service-account b --allow-secret c*",
    ] {
        let (reader, writer) = std::io::pipe()?;
        drop(reader);
        let mut command = Host::command(&desk.path("kubeconfig"))?;
        command.args(line.split(' ')).current_dir(desk.path("")).stdout(writer.try_clone()?).stderr(writer);
        assert_eq!(command.status()?.code(), Some(0), "{line}");
    }
    Ok(())
}

#[tokio::test]
async fn json_and_yaml_output_escape_what_would_steer_a_terminal() -> Result<()> {
    let desk = Desk::new()?;
    desk.write("a.yaml", WIDGET.replace("hello", r#""a\u009b2J\u202eb""#))?;
    for format in ["json", "yaml"] {
        let ran = desk.run(&format!("render widget.wasm -f a.yaml -o {format}")).await?;
        ran.has(0, &[r"2J\u202eb"])?;
        assert!(!ran.out.contains(['\u{9b}', '\u{202e}']), "{:?}", ran.out);
    }
    Ok(())
}

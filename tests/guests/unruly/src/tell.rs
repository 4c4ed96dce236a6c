//! Repeats a Secret's value wherever a careless policy might.

use tenon_sdk::{k8s::api::core::v1::Secret, prelude::*, telemetry};

use super::{CONFIG_MAP, SECRET};

pub(crate) fn perform(pass: &Pass) -> Result<()> {
    let secret = pass.get(SECRET.cast::<Secret>(), "told")?.context("there is no Secret")?;
    let value = String::from_utf8(secret.data.unwrap_or_default().remove("key").unwrap_or_default().0)?;
    telemetry::info(&format!("logged {value}"));
    pass.warn("Told", &format!("it is {value}"));
    match pass.name() {
        "error" => bail!("cannot use {value:?}"),
        #[expect(clippy::panic, reason = "this is the misdeed")]
        "panic" => panic!("cannot use {value}"),
        "retry" => pass.retry(&format!("cannot use {value}")),
        "plan" => _ = pass.delete(CONFIG_MAP, &value),
        _ => _ = pass.apply(CONFIG_MAP, &json!({"metadata": {"name": "told", "labels": {"a": value}}}))?,
    }
    Ok(())
}

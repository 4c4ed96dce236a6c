//! `widget` for the soak. Each object costs the host subscriptions, a timer, an Event, a damper and in the end
//! a tombstone, or else a failure and its backoff. They are large, so that a leak of any would show.

use std::time::Duration;

use serde::Deserialize;
use tenon_sdk::prelude::*;

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// Goes into each status, to show which revision wrote it.
    swap: usize,
}

const WIDGET: Kind = Kind::new("bench.example.com/v1", "Widget");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const FINALIZER: &str = "test.example.com/restless";

fn policy() -> Policy {
    Policy::new("restless", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("widget", WIDGET, reconcile).finalizer(FINALIZER))
        .uses(WIDGET.can([Can::Status]))
        .uses(CONFIG_MAP.can([Can::Apply, Can::Delete]))
        .settings::<Settings>()
}

fn reconcile(pass: &Pass, widget: Value) -> Result<()> {
    let (name, value) = (pass.name(), widget["spec"]["value"].as_str().unwrap_or_default());
    for index in 0..8 {
        pass.get(CONFIG_MAP, &format!("{name}-{index}"))?;
        pass.query(CONFIG_MAP).where_equals("/data/value", &format!("{name}-{index}")).list()?;
    }
    let long = name.repeat(4);
    ensure!(!name.starts_with("failing"), "{long} fails, as its name asks");

    if !widget["metadata"]["deletionTimestamp"].is_null() {
        let deleted = pass.get(CONFIG_MAP, name)?.map(|_| pass.delete(CONFIG_MAP, name));
        pass.remove_finalizer(WIDGET, pass.key(), FINALIZER).after_all(&deleted);
        return Ok(());
    }
    let held = pass.add_finalizer(WIDGET, pass.key(), FINALIZER);
    let child = json!({"metadata": {"name": name}, "data": {"value": value}});
    let applied = pass.apply(CONFIG_MAP, &child)?.after(&held);
    let observed = format!("{value} by {}", pass.settings::<Settings>()?.swap);
    pass.set_status(&json!({"observed": observed}))?.after(&applied);
    pass.emit("Seen", &long).if_changed(&held);
    pass.wake_after(Duration::from_secs(3600));
    Ok(())
}

tenon_sdk::export!(policy);

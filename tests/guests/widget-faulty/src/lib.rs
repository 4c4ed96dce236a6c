//! A later version of `widget`, with one of several faults.

use serde::Deserialize;
use tenon_sdk::prelude::*;

#[derive(Deserialize)]
struct Widget {
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    value: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    #[serde(default)]
    fault: Fault,
}

#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Fault {
    /// Takes a value with a space in it for an empty one, and cleans up after it.
    #[default]
    Delete,
    /// Panics on a few objects, and makes a second child for the rest.
    Trap,
    /// Plans a second child that only the API server can tell is invalid.
    InvalidChild,
}

const WIDGET: Kind<Widget> = Kind::new("bench.example.com/v1", "Widget");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");

fn policy() -> Policy {
    Policy::new("widget", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("widget", WIDGET, reconcile))
        .uses(WIDGET.can([Can::Status]))
        .uses(CONFIG_MAP.can([Can::Apply, Can::Delete]))
        .settings::<Settings>()
}

fn reconcile(pass: &Pass, Widget { spec }: Widget) -> Result<()> {
    let apply = |name: &str, data| pass.apply(CONFIG_MAP, &json!({"metadata": {"name": name}, "data": data}));
    let (second, mut data) = (format!("second-{}", pass.name()), json!({"value": spec.value}));
    match pass.settings::<Settings>()?.fault {
        Fault::Delete if spec.value.contains(' ') => {
            if pass.query(CONFIG_MAP).get(pass.name())?.is_some() {
                pass.delete(CONFIG_MAP, pass.name());
            }
            return Ok(());
        }
        Fault::Delete => {}
        Fault::Trap => {
            assert!(!pass.name().ends_with("77"), "an unlucky name");
            apply(&second, json!({}))?;
        }
        Fault::InvalidChild => {
            data["faulty"] = "true".into();
            apply(&second, json!({"not a key": ""}))?;
        }
    }
    let applied = apply(pass.name(), data)?;
    pass.set_status(&json!({"observed": spec.value}))?.after(&applied);
    Ok(())
}

tenon_sdk::export!(policy);

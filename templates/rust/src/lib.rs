//! Each Widget gets a ConfigMap holding its value.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_sdk::{k8s::api::core::v1::ConfigMap, prelude::*};

#[derive(Deserialize, JsonSchema)]
struct Spec {
    /// What the Widget's ConfigMap should hold.
    value: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Status {
    /// What the ConfigMap holds.
    observed: Option<String>,
    /// Why the ConfigMap cannot be written. Absent if all is well.
    error: Option<String>,
}

type Widget = Object<Spec, Status>;

const WIDGET: Kind<Widget> = Kind::new("my-policy.example.com/v1", "Widget");
const CONFIG_MAP: Kind<ConfigMap> = Kind::builtin();

fn policy() -> Policy {
    let crd = WIDGET.crd().column("Observed", ".status.observed").column("Error", ".status.error");
    Policy::new("my-policy", env!("CARGO_PKG_VERSION"))
        .defines(crd)
        .controller(Controller::new("widget", WIDGET, reconcile))
        .uses(WIDGET.can([Can::Status]))
        .uses(CONFIG_MAP.can([Can::Apply]))
}

fn reconcile(pass: &Pass, Widget { spec, .. }: Widget) -> Result<()> {
    let config_map = json!({"metadata": {"name": pass.name()}, "data": {"value": spec.value}});
    let applied = pass.apply(CONFIG_MAP, &config_map)?;
    pass.set_status(&Status { observed: Some(spec.value), error: None })?.after(&applied).error_at("/error");
    Ok(())
}

tenon_sdk::export!(policy);

#[cfg(test)]
mod tests;

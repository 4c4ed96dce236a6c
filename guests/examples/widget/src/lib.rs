//! The smallest policy: each Widget gets a ConfigMap holding its value.

use tenon_sdk::{k8s::api::core::v1::ConfigMap, prelude::*};

#[derive(serde::Deserialize)]
struct Widget {
    spec: Spec,
}

#[derive(serde::Deserialize)]
struct Spec {
    value: String,
}

const WIDGET: Kind<Widget> = Kind::new("bench.example.com/v1", "Widget");
const CONFIG_MAP: Kind<ConfigMap> = Kind::builtin();

fn policy() -> Policy {
    Policy::new("widget", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("widget", WIDGET, reconcile).fields(WIDGET))
        .uses(WIDGET.can([Can::Status]))
        .uses(CONFIG_MAP.can([Can::Apply]))
        .crds(include_str!("../crds.yaml"))
}

fn reconcile(pass: &Pass, Widget { spec }: Widget) -> Result<()> {
    let config_map = json!({"metadata": {"name": pass.name()}, "data": {"value": spec.value}});
    let applied = pass.apply(CONFIG_MAP, &config_map)?;
    pass.set_status(&json!({"observed": spec.value}))?.after(&applied).error_at("/error");
    Ok(())
}

tenon_sdk::export!(policy);

#[cfg(test)]
mod tests;

//! A later version of `widget`: each ConfigMap also holds the value in upper case.

use tenon_sdk::prelude::*;

#[derive(serde::Deserialize)]
struct Widget {
    spec: Spec,
}

#[derive(serde::Deserialize)]
struct Spec {
    value: String,
}

const WIDGET: Kind<Widget> = Kind::new("bench.example.com/v1", "Widget");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");

fn policy() -> Policy {
    Policy::new("widget", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("widget", WIDGET, reconcile))
        .uses(WIDGET.can([Can::Status]))
        .uses(CONFIG_MAP.can([Can::Apply]))
}

fn reconcile(pass: &Pass, Widget { spec }: Widget) -> Result<()> {
    let data = json!({"value": spec.value, "upper": spec.value.to_uppercase()});
    let applied = pass.apply(CONFIG_MAP, &json!({"metadata": {"name": pass.name()}, "data": data}))?;
    pass.set_status(&json!({"observed": spec.value}))?.after(&applied).error_at("/error");
    Ok(())
}

tenon_sdk::export!(policy);

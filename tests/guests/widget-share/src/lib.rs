//! `widget` for the Widgets with one label, with every Pod's labels cached. The benchmarks make many distinct modules of
//! it, by replacing its name in the compiled bytes.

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
const POD: Kind = Kind::new("v1", "Pod");

fn policy() -> Policy {
    // Otherwise the compiler may scatter these texts among instructions.
    let (name, selector) = std::hint::black_box(("share-000", "share=share-000"));
    Policy::new(name, env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("widget", WIDGET, reconcile).fields(WIDGET).selector(selector))
        .uses(WIDGET.can([Can::Status]))
        .uses(CONFIG_MAP.can([Can::Apply]))
        .uses(POD.can([Can::Read]).fields(&["/metadata/labels"]))
}

fn reconcile(pass: &Pass, Widget { spec }: Widget) -> Result<()> {
    let note = pass.get(POD, pass.name())?.map(|pod| pod["metadata"]["labels"]["note"].clone());
    let data = json!({"value": spec.value, "note": note});
    let applied = pass.apply(CONFIG_MAP, &json!({"metadata": {"name": pass.name()}, "data": data}))?;
    pass.set_status(&json!({"observed": spec.value}))?.after(&applied);
    Ok(())
}

tenon_sdk::export!(policy);

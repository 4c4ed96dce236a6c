//! A policy that writes what each Stunt's spec lists.

use tenon_sdk::prelude::*;

const STUNT: Kind = Kind::new("test.example.com/v1", "Stunt");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
const SECRET: Kind = Kind::new("v1", "Secret");

fn policy() -> Policy {
    Policy::new("puppet", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("puppet", STUNT, reconcile))
        .uses(CONFIG_MAP.can([Can::Apply, Can::Delete]))
        .uses(DEPLOYMENT.can([Can::Apply]))
        .uses(SECRET.can([Can::Apply]))
}

fn reconcile(pass: &Pass, stunt: Value) -> Result<()> {
    let spec = &stunt["spec"];
    for (kind, field) in [(DEPLOYMENT, "deployment"), (SECRET, "secret")] {
        if let Some(mut object) = spec.get(field).cloned() {
            object["metadata"]["name"] = pass.name().into();
            pass.apply(kind, &object)?;
        }
    }
    if let Some(name) = spec["publish"].as_str() {
        let secret = pass.query(SECRET).get(name)?.context("there is no such Secret")?;
        let data = json!({"copy": format!("it holds {}", secret["data"])});
        pass.apply(CONFIG_MAP, &json!({"metadata": {"name": pass.name()}, "data": data}))?;
    }
    if let Some(name) = spec["delete"].as_str()
        && pass.query(CONFIG_MAP).get(name)?.is_some()
    {
        pass.delete(CONFIG_MAP, name);
    }
    Ok(())
}

tenon_sdk::export!(policy);

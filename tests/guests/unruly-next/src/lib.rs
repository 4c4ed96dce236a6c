//! A later version of `unruly`. It has no finalizer, and reads and deletes ConfigMaps, which it can do without.

use serde::Deserialize;
use tenon_sdk::prelude::*;

#[derive(Deserialize)]
struct Stunt {
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    /// The ConfigMap whose data, or the reason why it cannot be read, goes to `status.result`.
    read: Option<String>,
    /// The member cluster to read it in.
    cluster: Option<String>,
    delete: Vec<String>,
    /// Whether to delete without looking first.
    blindly: bool,
}

const STUNT: Kind<Stunt> = Kind::new("test.example.com/v1", "Stunt");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");

fn policy() -> Policy {
    Policy::new("unruly", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("stunt", STUNT, perform))
        .controller(Controller::new("config", CONFIG_MAP, |_, _| Ok(())))
        .uses(STUNT.can([Can::Status]))
        .uses(CONFIG_MAP.can([Can::Read, Can::Delete]).optional().in_members())
}

fn perform(pass: &Pass, Stunt { spec }: Stunt) -> Result<()> {
    if let Some(name) = &spec.read {
        let query = spec.cluster.iter().fold(pass.query(CONFIG_MAP), |query, member| query.cluster(member));
        let result = match query.get(name) {
            Ok(found) => json!(found)["data"].to_string(),
            Err(error) => error.to_string(),
        };
        pass.set_status(&json!({"result": result}))?;
    }
    for name in &spec.delete {
        if spec.blindly {
            pass.delete(CONFIG_MAP, name).unguarded();
        } else if pass.get(CONFIG_MAP, name)?.is_some() {
            pass.delete(CONFIG_MAP, name);
        }
    }
    Ok(())
}

tenon_sdk::export!(policy);

//! A policy whose Stunts write without end, or only seem to.

use serde::Deserialize;
use tenon_sdk::prelude::*;

#[derive(Deserialize)]
struct Stunt {
    spec: Spec,
    #[serde(default)]
    status: Value,
}

#[derive(Deserialize)]
struct Spec {
    /// Only a policy with the same setting acts.
    side: Option<String>,
    act: Act,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Act {
    /// Puts the Stunt's name into each of these ConfigMaps.
    Claim(Vec<String>),
    /// The same, but into one in each pass.
    ClaimSingly(Vec<String>),
    /// Makes two ConfigMaps and deletes them again, over four passes.
    Churn,
    /// Counts one further than this other Stunt, and starts again at five.
    Outbid(String),
    /// Makes this many ConfigMaps, one in each pass, and counts them in its status.
    Build(usize),
    /// Copies this ConfigMap's data to its status.
    Follow(String),
    /// Asks for a Normal Event with this reason.
    Emit(String),
    /// Asks for a Warning.
    Warn(String),
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    side: Option<String>,
}

const STUNT: Kind<Stunt> = Kind::new("test.example.com/v1", "Stunt");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");

fn policy() -> Policy {
    Policy::new("treadmill", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("stunt", STUNT, reconcile))
        .uses(STUNT.can([Can::Status]))
        .uses(CONFIG_MAP.can([Can::Apply, Can::Patch, Can::Delete]))
        .settings::<Settings>()
}

fn reconcile(pass: &Pass, Stunt { spec, .. }: Stunt) -> Result<()> {
    if spec.side != pass.settings::<Settings>()?.side {
        return Ok(());
    }
    let child = |number: usize| format!("{}-{number}", pass.name());
    let make = |number| pass.apply(CONFIG_MAP, &json!({"metadata": {"name": child(number)}}));
    match &spec.act {
        Act::Claim(names) => claim(pass, names, usize::MAX)?,
        Act::ClaimSingly(names) => claim(pass, names, 1)?,
        Act::Churn => match [pass.get(CONFIG_MAP, &child(0))?, pass.get(CONFIG_MAP, &child(1))?] {
            [None, None] => _ = make(0)?,
            [Some(_), None] => _ = make(1)?,
            [Some(_), Some(_)] => _ = pass.delete(CONFIG_MAP, &child(0)),
            [None, Some(_)] => _ = pass.delete(CONFIG_MAP, &child(1)),
        },
        Act::Outbid(other) => {
            let theirs = pass.get(STUNT, other)?.and_then(|other| other.status["count"].as_u64());
            pass.set_status(&json!({"count": (theirs.unwrap_or_default() + 1) % 5}))?;
        }
        Act::Build(wanted) => {
            let count = pass.children(CONFIG_MAP).fields(&[]).list()?.len();
            if count < *wanted {
                make(count)?;
            }
            pass.set_status(&json!({"count": count}))?;
        }
        Act::Follow(name) => {
            pass.set_status(&json!({"seen": pass.get(CONFIG_MAP, name)?.unwrap_or_default()["data"]}))?;
        }
        Act::Emit(reason) => _ = pass.emit(reason, "as asked"),
        Act::Warn(reason) => _ = pass.warn(reason, "as asked"),
    }
    Ok(())
}

fn claim(pass: &Pass, names: &[String], most: usize) -> Result<()> {
    let (data, mut claimed) = (json!({"holder": pass.name()}), 0);
    for name in names {
        if pass.get(CONFIG_MAP, name)?.is_some_and(|found| found["data"] != data) && claimed < most {
            pass.patch(CONFIG_MAP, name, &json!({"data": data}))?;
            claimed += 1;
        }
    }
    Ok(())
}

tenon_sdk::export!(policy);

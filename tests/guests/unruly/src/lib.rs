//! A policy that does what each Stunt's `spec.act` asks, however unwise.

mod call;
mod measure;
mod tell;

use std::hint::black_box;

use serde::Deserialize;
use tenon_sdk::{
    http::{Incoming, Response},
    prelude::*,
    telemetry,
};

#[derive(Deserialize)]
struct Stunt {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    deletion_timestamp: Option<String>,
}

#[derive(Deserialize)]
struct Spec {
    act: Act,
    /// A URL to PUT to before the act, whatever comes of that.
    first: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Act {
    Rest,
    Behave,
    Loop,
    Hoard,
    Recurse,
    Panic,
    FloodSteps,
    FloodBytes,
    FloodLog,
    Overstep,
    /// Puts the time in its status, so that every pass causes another.
    Stamp,
    /// The same with random bytes, which differ even while the clock stands still.
    Fidget,
    /// Applies a quantity that the API server stores in another form.
    Quota,
    /// Makes the HTTP call in `spec.call`.
    Call,
    /// Counts and gauges, and then fails if `spec.first` is set.
    Measure,
    /// Repeats the value of the Secret `told`, in the way that the Stunt is named after.
    Tell,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    greeting: Option<String>,
}

const STUNT: Kind<Stunt> = Kind::new("test.example.com/v1", "Stunt");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const QUOTA: Kind = Kind::new("v1", "ResourceQuota");
const SECRET: Kind = Kind::new("v1", "Secret");
const FINALIZER: &str = "test.example.com/guard";

fn policy() -> Policy {
    Policy::new("unruly", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("stunt", STUNT, perform))
        .controller(Controller::new("guard", STUNT, guard).selector("guarded=true").finalizer(FINALIZER))
        .uses(STUNT.can([Can::Status]))
        .uses(CONFIG_MAP.can([Can::Apply]))
        .uses(QUOTA.can([Can::Apply]))
        .uses(SECRET.can([Can::Read]))
        .settings::<Settings>()
        .serve(answer)
}

fn perform(pass: &Pass, stunt: Stunt) -> Result<()> {
    let config_map = |name: &str, text: &str| {
        pass.apply(CONFIG_MAP, &json!({"metadata": {"name": name}, "data": {"greeting": text}}))
    };
    if !matches!(stunt.spec.act, Act::Rest | Act::Call | Act::Tell) {
        // Planned before any misdeed, so that a test can see whether a failed pass's plan was discarded.
        config_map(pass.name(), pass.settings::<Settings>()?.greeting.as_deref().unwrap_or("hello"))?;
    }
    stunt.spec.first.iter().for_each(|url| drop(pass.http("PUT", url).send()));
    match stunt.spec.act {
        Act::Rest | Act::Behave => {}
        Act::Call => call::perform(pass)?,
        Act::Measure => measure::perform(pass, stunt.spec.first.is_some())?,
        Act::Tell => tell::perform(pass)?,
        Act::Loop => loop {
            black_box(());
        },
        Act::Hoard => loop {
            black_box(Vec::<u8>::with_capacity(8 << 20)).leak();
        },
        Act::Recurse => telemetry::info(&recurse(0).to_string()),
        #[expect(clippy::panic, reason = "this is the misdeed")]
        Act::Panic => panic!("the stunt went wrong"),
        Act::FloodSteps => loop {
            pass.delete(CONFIG_MAP, "any");
        },
        Act::FloodBytes => {
            let name = "x".repeat(1 << 20);
            loop {
                pass.delete(CONFIG_MAP, &name);
            }
        }
        Act::FloodLog => loop {
            telemetry::debug(&"noise ".repeat(1000));
        },
        Act::Overstep => _ = pass.delete(CONFIG_MAP, "bystander").unguarded(),
        Act::Stamp => _ = pass.set_status(&json!({"at": pass.now().as_nanosecond().to_string()}))?,
        Act::Fidget => _ = pass.set_status(&json!({"at": format!("{:?}", pass.random::<8>())}))?,
        Act::Quota => {
            let spec = json!({"hard": {"cpu": "1000m"}});
            pass.apply(QUOTA, &json!({"metadata": {"name": pass.name()}, "spec": spec}))?;
        }
    }
    Ok(())
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) ^ depth }
}

/// Holds a finalizer for as long as the object is selected and not being deleted.
fn guard(pass: &Pass, stunt: Stunt) -> Result<()> {
    if pass.selected() && stunt.metadata.deletion_timestamp.is_none() {
        pass.add_finalizer(STUNT, pass.key(), FINALIZER);
    } else {
        pass.remove_finalizer(STUNT, pass.key(), FINALIZER);
    }
    Ok(())
}

fn answer(pass: &Pass, request: Incoming) -> Result<Response> {
    match request.path.as_str() {
        "/loop" => loop {
            black_box(());
        },
        "/stunts" => Response::json(200, &pass.query(STUNT).list()?.len()),
        "/secrets" => Ok(Response::text(200, &format!("{:?}", pass.query(SECRET).list()))),
        "/call" => Ok(Response::text(200, &format!("{:?}", pass.http("GET", &request.query).send()))),
        "/write" => {
            let object = json!({"metadata": {"namespace": request.query, "name": "from-handler"}});
            pass.apply(CONFIG_MAP, &object)?.unowned();
            Ok(Response::text(200, "planned"))
        }
        _ => {
            let Incoming { method, path, query, body, peer, .. } = &request;
            Response::json(201, &json!([method, path, query, request.header("X-Test"), body.len(), peer]))
        }
    }
}

tenon_sdk::export!(policy, server);

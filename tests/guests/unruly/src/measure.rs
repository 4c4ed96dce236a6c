//! Keeps metrics of its own.

use tenon_sdk::{
    metrics::{Counter, Gauge},
    prelude::*,
};

const MADE: Counter = Counter::new("made", "ConfigMaps that were made.");
const FAILURES: Counter = Counter::new("failures", "Passes that failed.");
const STUNTS: Gauge = Gauge::new("stunts", "Stunts, by the first letter of their names.");

pub(crate) fn perform(pass: &Pass, fails: bool) -> Result<()> {
    if fails {
        FAILURES.add(1.0, &[]);
        bail!("it was asked to fail");
    }
    let made =
        pass.apply(super::CONFIG_MAP, &json!({"metadata": {"name": format!("{}-measured", pass.name())}}))?;
    MADE.add_if_changed(&made, 1.0, &[]);
    STUNTS.set(1.0, &[("letter", pass.name().get(..1).unwrap_or_default())]);
    Ok(())
}

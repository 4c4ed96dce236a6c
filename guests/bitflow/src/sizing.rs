//! How much of a node one container gets.
//!
//! The node's share is cut into slots. Their number grows by a factor, so that few arrivals restart anything.

use crate::{config::Config, nodes::Node};

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) millicores: u64,
    pub(crate) bytes: u64,
}

/// The limits of each of this many containers on a node. `None` if the node is unlimited.
pub(crate) fn limits(config: &Config, node: &Node, containers: usize) -> Option<Limits> {
    let own = node.metadata.annotation(&config.share_annotation).and_then(|share| share.parse().ok());
    let share = Some(own.unwrap_or(config.share)).filter(|share| *share > 0.0 && *share <= 1.0)?;
    let part = share / slots(config, containers);
    let of = |whole: f64| (whole * part).round() as u64;
    Some(Limits { millicores: of(node.millicores()?), bytes: of(node.bytes()?) })
}

fn slots(config: &Config, containers: usize) -> f64 {
    let factor = Some(config.slot_factor).filter(|factor| factor.is_finite() && *factor > 1.0).unwrap_or(2.0);
    let mut slots = config.initial_slots.max(1) as f64;
    while slots < containers as f64 {
        slots = (slots * factor).round().max(slots + 1.0);
    }
    slots
}

/// The value of a Kubernetes quantity, such as `250m`, `4Gi` or `1e3`.
pub(crate) fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|next: char| next.is_ascii_alphabetic());
    let suffix = &text[number.len()..];
    let (base, power) = match suffix.strip_suffix('i') {
        Some(binary) => {
            (1024_f64, ["K", "M", "G", "T", "P", "E"].iter().position(|it| *it == binary)? as i32 + 1)
        }
        None => {
            let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
            (1000_f64, decimal.iter().position(|it| *it == suffix)? as i32 - 3)
        }
    };
    Some(number.parse::<f64>().ok()? * base.powi(power))
}

//! How much of a node one container gets.
//!
//! The node's share is cut into slots. Their number grows by a factor, so that few arrivals restart anything.

use crate::{config::Config, nodes::Node};

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) millicores: u64,
    bytes: u64,
}

impl Limits {
    /// With the largest binary suffix that leaves a whole number.
    pub(crate) fn memory(self) -> String {
        let power = if self.bytes == 0 { 0 } else { self.bytes.trailing_zeros() / 10 };
        let suffix = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][power as usize];
        format!("{}{suffix}", self.bytes >> (10 * power))
    }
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

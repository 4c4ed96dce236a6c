//! What the host holds, sample by sample, and whether any of it keeps growing.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tenon_tests::{Usage, http_client};

/// Each gauge, and how far it may rise between the second quarter of the run and the last.
const GAUGES: [(&str, u64); 9] = [
    ("anonymous KiB", 2048),
    ("descriptors", 4),
    ("sockets", 4),
    ("threads", 4),
    ("mappings", 8),
    ("disk KiB", 512),
    ("series", 8),
    ("cached", 2),
    ("watches", 0),
];

type Sample = [u64; GAUGES.len()];

pub(crate) struct Gauges {
    pid: u32,
    client: reqwest::Client,
    metrics: String,
    cache: PathBuf,
    samples: Vec<Sample>,
}

impl Gauges {
    /// For the host with this process ID, metrics address and cache directory.
    pub(crate) fn new(pid: u32, address: &str, cache: &Path) -> Result<Self> {
        let metrics = format!("http://{address}/metrics");
        Ok(Self { pid, client: http_client()?, metrics, cache: cache.into(), samples: Vec::new() })
    }

    /// Takes a sample, and prints every fifth.
    pub(crate) async fn sample(&mut self, swap: usize) -> Result<()> {
        let page = self.client.get(&self.metrics).send().await?.error_for_status()?.text().await?;
        let series: Vec<_> = page.lines().filter(|line| !line.starts_with('#')).collect();
        let sum = |name: &str| {
            let own = series.iter().filter(|line| line.starts_with(name));
            let values = own.filter_map(|line| line.rsplit_once(' ')?.1.parse::<u64>().ok());
            values.reduce(|sum, value| sum + value).with_context(|| format!("there is no metric {name}"))
        };
        let usage = Usage::of(self.pid)?;
        let sample = [
            // Pages of the executable come and go, and could hide a leak.
            usage.anonymous >> 10,
            usage.descriptors,
            usage.sockets,
            usage.threads,
            usage.mappings,
            size(&self.cache) >> 10,
            series.len() as u64,
            sum("tenon_cache_objects")?,
            sum("tenon_cache_watches")?,
        ];
        if self.samples.is_empty() {
            print_row("after swap", GAUGES.map(|(name, _)| name));
        }
        self.samples.push(sample);
        if self.samples.len() == 1 || self.samples.len().is_multiple_of(5) {
            print_row(&swap.to_string(), sample);
        }
        Ok(())
    }

    /// Prints each quarter's medians, and fails if a gauge has grown.
    pub(crate) fn judge(&self) -> Result<()> {
        print_row("median of", GAUGES.map(|(name, _)| name));
        for quarter in 0..4 {
            print_row(&format!("quarter {}", quarter + 1), medians(&self.samples, quarter));
        }
        let grown = grown(&self.samples);
        ensure!(grown.is_empty(), "the host keeps growing: {}", grown.join(", "));
        Ok(())
    }
}

/// The first quarter is for warming up: pools, arenas and bounded journals fill in it.
fn grown(samples: &[Sample]) -> Vec<String> {
    let each = GAUGES.into_iter().zip(medians(samples, 1).into_iter().zip(medians(samples, 3)));
    each.filter(|((_, slack), (early, late))| *late > early + slack)
        .map(|((name, _), (early, late))| format!("{name} from {early} to {late}"))
        .collect()
}

fn medians(samples: &[Sample], quarter: usize) -> Sample {
    let part = &samples[samples.len() * quarter / 4..samples.len() * (quarter + 1) / 4];
    std::array::from_fn(|gauge| {
        let mut values: Vec<_> = part.iter().map(|sample| sample[gauge]).collect();
        values.sort_unstable();
        values[values.len() / 2]
    })
}

/// The length of all files in and below a directory. The host may be removing some.
fn size(dir: &Path) -> u64 {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let sizes = entries.filter_map(|entry| {
        entry
            .metadata()
            .ok()
            .map(|metadata| if metadata.is_dir() { size(&entry.path()) } else { metadata.len() })
    });
    sizes.sum()
}

fn print_row(label: &str, cells: [impl ToString; GAUGES.len()]) {
    let cells =
        cells.iter().zip(GAUGES).map(|(cell, (name, _))| format!("  {:>1$}", cell.to_string(), name.len()));
    println!("{label:<10}{}", cells.collect::<String>());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_growth_fails_and_warming_up_or_a_spike_does_not() {
        let sockets = |of: fn(u64) -> u64| {
            grown(&(0..100).map(|at| [1, 1, of(at), 1, 1, 1, 1, 1, 1]).collect::<Vec<_>>())
        };
        assert_eq!(sockets(|at| at / 10), ["sockets from 3 to 8"]);
        assert_eq!(sockets(|at| at.min(25) * 10), [""; 0]);
        assert_eq!(sockets(|at| if at > 95 { 1000 } else { 5 }), [""; 0]);
    }
}

//! What a process takes of the machine, as Linux's `/proc` tells it.

use std::{fs, os::unix::fs::MetadataExt, time::Duration};

use anyhow::{Context, Result};

/// The unit of the times in `/proc/<pid>/stat`.
const TICK: Duration = Duration::from_millis(10);

/// One process at one moment. Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// User and system time so far, without its children's.
    pub cpu: Duration,
    /// Its resident set.
    pub resident: u64,
    /// The part of that which no file backs, and which the kernel therefore cannot drop.
    pub anonymous: u64,
    /// The largest that its resident set has been.
    pub peak: u64,
    /// Its resident set, with each shared page divided among those who map it, and its memory files whole.
    pub proportional: u64,
    /// Its threads.
    pub threads: u64,
    /// Its open files, sockets included.
    pub descriptors: u64,
    /// Its open sockets.
    pub sockets: u64,
    /// The regions of its address space.
    pub mappings: u64,
}

impl Usage {
    /// The CPU time of this process's children that have ended, with that of theirs.
    pub fn of_children() -> Result<Duration> {
        cpu_time(&fs::read_to_string("/proc/self/stat")?, 16).context("cannot parse /proc/self/stat")
    }

    /// Looks at a running process.
    pub fn of(pid: u32) -> Result<Self> {
        let read = |file: &str| {
            let path = format!("/proc/{pid}/{file}");
            fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))
        };
        let (stat, status, rollup) = (read("stat")?, read("status")?, read("smaps_rollup")?);
        let (mut descriptors, mut sockets, mut memory_files) = (0, 0, 0);
        for entry in fs::read_dir(format!("/proc/{pid}/fd"))? {
            let path = entry?.path();
            // It may have been closed since the listing.
            let Ok(target) = fs::read_link(&path) else { continue };
            let target = target.to_string_lossy();
            descriptors += 1;
            sockets += u64::from(target.starts_with("socket:"));
            if target.starts_with("/memfd:") {
                memory_files += fs::metadata(&path).map_or(0, |file| file.blocks() * 512);
            }
        }
        Ok(Self {
            cpu: cpu_time(&stat, 14).with_context(|| format!("cannot parse /proc/{pid}/stat"))?,
            resident: field(&status, "VmRSS:")? << 10,
            anonymous: field(&status, "RssAnon:")? << 10,
            peak: field(&status, "VmHWM:")? << 10,
            proportional: (field(&rollup, "Pss:")? << 10) + memory_files,
            threads: field(&status, "Threads:")?,
            descriptors,
            sockets,
            mappings: read("maps")?.lines().count() as u64,
        })
    }
}

fn field(text: &str, name: &str) -> Result<u64> {
    let number =
        text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
    number.with_context(|| format!("/proc shows no {name} has the process ended?"))
}

/// The sum of a field and the next. The second field, a name in brackets, may itself hold spaces and brackets.
fn cpu_time(stat: &str, field: usize) -> Option<Duration> {
    let mut ticks =
        stat.rsplit_once(')')?.1.split_whitespace().skip(field - 3).map(|field| field.parse::<u32>().ok());
    Some(TICK * (ticks.next()?? + ticks.next()??))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_time_is_user_plus_system_time_without_children() {
        let stat = "7 (a) b) S 1 7 7 0 -1 4194304 90 0 0 0 120 30 5 6 20 0 4";
        assert_eq!(cpu_time(stat, 14), Some(Duration::from_millis(1500)));
    }
}

//! Distinct modules to swap among, and a cache with no room for them.

use std::{
    fs::{self, DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde_json::{Value, json};

/// The host's documented bound on compiled modules.
const CACHE_MIB: u64 = 512;

pub(crate) struct Modules {
    count: usize,
    swaps: usize,
}

impl Modules {
    /// Puts `count` copies of a module into `dir`. A custom section gives each a digest of its own.
    pub(crate) fn new(module: &Path, dir: &Path, count: usize, swaps: usize) -> Result<Self> {
        let bytes = fs::read(module)?;
        for index in 0..count {
            let section = [&[0, 13, 4][..], b"soak", &(index as u64).to_le_bytes()].concat();
            fs::write(dir.join(format!("{index}.wasm")), [&bytes[..], &section].concat())?;
        }
        Ok(Self { count, swaps })
    }

    /// The `spec.module` of a swap. Two modules take turns, and at even intervals a new one replaces the older.
    /// So every swap unloads one module and loads another, mostly from the disk cache.
    pub(crate) fn at(&self, swap: usize) -> Value {
        let older = swap * (self.count - 1) / (self.swaps + 1);
        json!({"file": {"path": format!("{}.wasm", older + (older + swap) % 2)}})
    }
}

/// A cache that stale entries fill to its bound, so that each new one must evict some. They are sparse files.
pub(crate) fn full_cache(parent: &Path) -> Result<PathBuf> {
    let dir = parent.join("cache");
    DirBuilder::new().mode(0o700).create(&dir)?;
    for index in 0..CACHE_MIB * 4 {
        File::create(dir.join(format!("stale-{index}.cwasm")))?.set_len(256 << 10)?;
    }
    Ok(dir)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_swap_changes_the_module_and_all_modules_are_used() {
        let modules = Modules { count: 20, swaps: 1000 };
        let mut order: Vec<_> = (0..=1000).map(|swap| modules.at(swap).to_string()).collect();
        assert!(order.windows(2).all(|pair| pair[0] != pair[1]));
        order.sort();
        order.dedup();
        assert_eq!(order.len(), 20);
    }
}

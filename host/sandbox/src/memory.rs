//! One budget for all of an instance's memories and tables.

use wasmtime::{ResourceLimiter, Result};

use crate::{
    Fault, MAX_MEMORY,
    engine::{CORE_INSTANCES, MEMORIES, TABLE_ELEMENTS, TABLES},
};

pub(crate) struct Budget {
    used: usize,
    limit: usize,
}

impl Budget {
    pub(crate) fn new(limit: usize) -> Self {
        Self { used: 0, limit: limit.min(MAX_MEMORY) }
    }

    /// Crossing the limit traps. A guest that was only told "no" would abort without saying why.
    fn grow(&mut self, bytes: usize, is_possible: bool) -> Result<bool> {
        let wanted = self.used.saturating_add(bytes);
        if wanted > self.limit {
            return Err(Fault::Memory(self.limit).into());
        }
        if is_possible {
            self.used = wanted;
        }
        Ok(is_possible)
    }
}

impl ResourceLimiter for Budget {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        self.grow(desired.saturating_sub(current), maximum.is_none_or(|maximum| desired <= maximum))
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        let bytes = desired.saturating_sub(current).saturating_mul(size_of::<usize>());
        self.grow(bytes, desired <= maximum.unwrap_or(usize::MAX).min(TABLE_ELEMENTS))
    }

    fn instances(&self) -> usize {
        CORE_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        TABLES as usize
    }

    fn memories(&self) -> usize {
        MEMORIES as usize
    }
}

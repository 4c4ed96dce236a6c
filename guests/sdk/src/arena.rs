//! A module's allocator: a fixed arena first, and the standard allocator once that is used up.
//!
//! The standard one starts by growing the instance's memory. That costs the host two changes to its page
//! tables in every pass, which take about as long as all the rest of a small one. The arena is part of the
//! initial memory, and most passes need no more.

#![expect(unsafe_code, reason = "an allocator hands out raw memory")]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::UnsafeCell,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// The arena reuses nothing, so this is also the most that it can waste.
const BYTES: usize = 512 << 10;

#[cfg(target_arch = "wasm32")]
#[global_allocator]
static ALLOCATOR: Arena = Arena::new();

struct Arena {
    bytes: UnsafeCell<[u8; BYTES]>,
    used: AtomicUsize,
}

// SAFETY: `used` only grows, atomically, so no two callers get the same byte.
unsafe impl Sync for Arena {}

impl Arena {
    const fn new() -> Self {
        Self { bytes: UnsafeCell::new([0; BYTES]), used: AtomicUsize::new(0) }
    }

    fn start(&self) -> *mut u8 {
        self.bytes.get().cast()
    }

    fn holds(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.start().addr()) < BYTES
    }

    fn take(&self, layout: Layout) -> Option<*mut u8> {
        let padded = |used: usize| used + self.start().wrapping_add(used).align_offset(layout.align());
        let grow = |used| padded(used).checked_add(layout.size()).filter(|end| *end <= BYTES);
        self.used.try_update(Relaxed, Relaxed, grow).ok().map(|used| self.start().wrapping_add(padded(used)))
    }
}

// SAFETY: `take` gives aligned blocks that lie inside the arena and overlap no other. Every other block comes
// from `System` and goes back to it.
unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's layout is passed on as it is.
        self.take(layout).unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !self.holds(block) {
            // SAFETY: it came from `System`, with this layout.
            unsafe { System.dealloc(block, layout) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block, and for `size` with this alignment. A new block is distinct
        // from the old, and both hold the bytes that are copied.
        unsafe {
            if !self.holds(block) {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_stay_aligned_and_apart_as_they_outgrow_the_arena() {
        static ARENA: Arena = Arena::new();
        let grown = (1..=250).map(|fill: u8| {
            let (size, align) = (usize::from(fill) * 11, 1 << (fill % 8));
            let layout = Layout::from_size_align(size, align).unwrap();
            // SAFETY: the block is written within its size, and not used after it has moved.
            let block = unsafe {
                let block = ARENA.alloc(layout);
                block.write_bytes(fill, size);
                ARENA.realloc(block, layout, size * 2)
            };
            (fill, block, Layout::from_size_align(size * 2, align).unwrap())
        });
        let blocks: Vec<_> = grown.collect();
        assert!(ARENA.holds(blocks[0].1) && !ARENA.holds(blocks[249].1));
        for (fill, block, layout) in blocks {
            assert_eq!(block.addr() % layout.align(), 0);
            // SAFETY: the first half was written above, and the block is freed once.
            unsafe {
                assert!(
                    std::slice::from_raw_parts(block, layout.size() / 2).iter().all(|byte| *byte == fill)
                );
                ARENA.dealloc(block, layout);
            }
        }
    }
}

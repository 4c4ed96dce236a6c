//go:build wasip1

package tenon

import (
	"runtime"
	"runtime/debug"
)

// An ordinary pass ends before its first collection, and a large one collects before it reaches the host's limit.
const garbagePercent, softMemoryLimit = 1000, 200 << 20

// What is put here is on the heap.
var allocated []any

// prepareHeap leaves the memory small to store and quick to start from.
func prepareHeap() {
	// Pools are emptied by the second collection.
	runtime.GC()
	runtime.GC()
	// A module need not hold zeros, so the free pages are filled with them.
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	const page = 8 << 10
	for range heap.HeapIdle / page {
		allocated = append(allocated, new([page]byte))
	}
	allocated = nil
	debug.SetGCPercent(garbagePercent)
	debug.SetMemoryLimit(softMemoryLimit)
	runtime.GC()
	// The allocator then has room at hand for each small size, which every pass would otherwise look for.
	for words := 1; words <= 512; words += 1 + words/16 {
		allocated = append(allocated[:0], make([]uint64, words), make([]*byte, words))
	}
}

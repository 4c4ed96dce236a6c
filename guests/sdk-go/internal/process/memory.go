//go:build wasip1

package process

import "unsafe"

// Reserve takes memory that is outside the heap and is never given back, without starting a collection.
//
//go:linkname Reserve runtime.sbrk
func Reserve(bytes uintptr) unsafe.Pointer

//go:build wasip1

// Package host calls the functions of Tenon's policy interface, in the component model's canonical ABI.
package host

import (
	"time"
	"unsafe"

	"tenon.dev/sdk/internal/process"
)

var (
	// An export's arguments arrive before the runtime may ask for the time, so they must not start a collection.
	arguments     [1024]uint64
	argumentsUsed uint32
	hasEntered    bool
	// Keeps what the host has written alive until a slice points to it.
	received [][]uint64
	// Where the host puts a result that is more than one number.
	result [6]uint32
)

//go:wasmexport cabi_realloc
func allocate(old unsafe.Pointer, oldSize, _, size uint32) unsafe.Pointer {
	var block []uint64
	if words := size/8 + 1; hasEntered {
		block = make([]uint64, words)
		received = append(received, block)
	} else if argumentsUsed+words > uint32(len(arguments)) {
		block = unsafe.Slice((*uint64)(process.Reserve(uintptr(words)*8)), words)
	} else {
		block = arguments[argumentsUsed:][:words]
		argumentsUsed += words
	}
	start := unsafe.Pointer(&block[0])
	copy(unsafe.Slice((*byte)(start), size), unsafe.Slice((*byte)(old), oldSize))
	return start
}

// Enter must be called before any other function of a pass.
func Enter() {
	// The adapter asks the host for the time once, which it may not do while the host is in `allocate`.
	time.Now()
	hasEntered = true
}

// InPass is false while the module is being built.
func InPass() bool { return hasEntered }

// slot is where the next result goes. It lets go of the last one.
func slot() unsafe.Pointer {
	received = nil
	return unsafe.Pointer(&result)
}

func sliceAt[T any](address, length uint32) []T {
	if length == 0 {
		return []T{}
	}
	return unsafe.Slice((*T)(unsafe.Add(nil, address)), length)
}

// span is a string or a list of bytes.
type span [2]uint32

func (s span) bytes() []byte  { return sliceAt[byte](s[0], s[1]) }
func (s span) String() string { return string(s.bytes()) }

func spanOf(text string) span {
	return span{uint32(uintptr(unsafe.Pointer(unsafe.StringData(text)))), uint32(len(text))}
}

// optional is an option<string>, which is nil when it is none.
func optional(words []uint32) []byte {
	if tag(words[0]) == 0 {
		return nil
	}
	return span(words[1:3]).bytes()
}

// tag reads a variant's case, which fills only one byte of its word.
func tag(word uint32) uint8 { return uint8(word) }

func isSome(text string) uint32 { return uint32(min(len(text), 1)) }

var returned string

// ReturnText is the result of an export that returns a string.
func ReturnText(text string) unsafe.Pointer {
	returned = text
	copy(result[:], new(spanOf(returned))[:])
	return unsafe.Pointer(&result)
}

// ReturnError is the result of an export that returns a result<_, string>.
func ReturnError(err error) unsafe.Pointer {
	result[0] = 0
	if err != nil {
		returned = valid(err.Error())
		result[0] = 1
		copy(result[1:], new(spanOf(returned))[:])
	}
	return unsafe.Pointer(&result)
}

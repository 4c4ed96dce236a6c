package process

import "unsafe"

// The start of the runtime's variable of this name. Its lock takes one word.
//
//go:linkname globalRand runtime.globalRand
var globalRand struct {
	lock  uintptr
	seed  [32]byte
	state uint64
}

//go:linkname seedGenerator internal/chacha8rand.(*State).Init
func seedGenerator(state unsafe.Pointer, seed [32]byte)

//go:linkname currentThread runtime.getm
func currentThread() uintptr

//go:linkname seedThread runtime.mrandinit
func seedThread(thread uintptr)

// Reseed replaces the state behind math/rand and the order of maps, which every pass would otherwise inherit
// from the snapshot.
func Reseed(seed [32]byte) {
	seedGenerator(unsafe.Pointer(&globalRand.state), seed)
	seedThread(currentThread())
}

// SetCryptoSource has crypto/rand, and the packages that make keys, draw from a reader.
//
//go:linkname SetCryptoSource crypto/internal/rand.SetTestingReader
func SetCryptoSource(interface{ Read([]byte) (int, error) })

// Main is the program's main function, which Go itself does not call in a library.
//
//go:linkname Main main.main
func Main()

//go:build wasip1

package pass

import (
	crypto "crypto/rand"
	"encoding/binary"
	"math/rand/v2"

	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"tenon.dev/sdk/internal/process"
)

var (
	// The host's random bytes, which are fresh for each pass and repeat when a recording is replayed.
	drawn struct{ forSetup, forCode [32]byte }
	seeds rand.ChaCha8
)

// SeedForSetup gives what runs before the code its own random values.
func SeedForSetup() {
	crypto.Read(drawn.forSetup[:])
	crypto.Read(drawn.forCode[:])
	seed(drawn.forSetup[:])
}

// seed derives every source of random values from one seed. Otherwise all passes would share the snapshot's.
func seed(from []byte) {
	seeds.Seed([32]byte(from))
	process.SetCryptoSource(rand.NewChaCha8(nextSeed()))
	utilrand.Seed(int64(seeds.Uint64()))
	reseed()
}

func reseed() { process.Reseed(nextSeed()) }

func nextSeed() (seed [32]byte) {
	for at := 0; at < len(seed); at += 8 {
		binary.LittleEndian.PutUint64(seed[at:], seeds.Uint64())
	}
	return seed
}

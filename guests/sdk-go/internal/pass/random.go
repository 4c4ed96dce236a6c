//go:build wasip1

package pass

import (
	crypto "crypto/rand"
	"encoding/binary"
	"math/rand/v2"

	"github.com/google/uuid"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"tenon.dev/sdk/internal/process"
)

// The host's, which is fresh for each pass and repeats when a recording is replayed.
var hostsRandom = crypto.Reader

var seeds rand.ChaCha8

func drawSeed() []byte {
	seed := make([]byte, 32)
	_, _ = hostsRandom.Read(seed)
	return seed
}

// seed derives every source of random values from one seed. Otherwise all passes would share the snapshot's.
func seed(from []byte) {
	seeds.Seed([32]byte(from))
	crypto.Reader = rand.NewChaCha8(nextSeed())
	uuid.SetRand(crypto.Reader)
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

//! A pass's randomness, derived from one seed so that the pass can be repeated.

use sha2::{Digest, Sha256};

/// SHA-256 in counter mode over a secret seed.
#[derive(Clone)]
pub struct Random {
    seed: [u8; 32],
    stream: &'static str,
    counter: u64,
}

impl Random {
    /// One of a seed's independent streams.
    pub fn new(seed: &[u8; 32], stream: &'static str) -> Self {
        Self { seed: *seed, stream, counter: 0 }
    }

    /// Fills `bytes` from the stream.
    pub fn fill(&mut self, bytes: &mut [u8]) {
        for chunk in bytes.chunks_mut(32) {
            self.counter += 1;
            let keyed = Sha256::new().chain_update(self.seed).chain_update(self.counter.to_le_bytes());
            chunk.copy_from_slice(&keyed.chain_update(self.stream).finalize()[..chunk.len()]);
        }
    }
}

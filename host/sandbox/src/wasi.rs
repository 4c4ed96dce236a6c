//! WASI 0.2 with nothing in it but the pass's clock, randomness and log.

use std::{cell::Cell, convert::Infallible, time::Duration};

use rand_core::TryRng;
use tenon_model::{
    Overrun,
    pass::{Pass, Random, Telemetry},
};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx};

use crate::output::Stream;

/// The same as for the policy interface's own `random`.
const MAX_RANDOM_BYTES: u64 = 1 << 16;
/// How far the monotonic clock moves each time it is read, in nanoseconds.
const MONOTONIC_STEP: u64 = 1_000_000;

pub(crate) struct Wasi {
    pub(crate) context: WasiCtx,
    streams: [Stream; 2],
}

impl Wasi {
    pub(crate) fn new(pass: &Pass) -> Self {
        let streams = Stream::pair(pass.limits().log_bytes);
        let [stdout, stderr] = streams.clone();
        let random = |stream| Random::new(&pass.input().seed, stream);
        let mut hash_seed = [0; 16];
        random("wasi-insecure-seed").fill(&mut hash_seed);
        let context = WasiCtx::builder()
            .stdout(stdout)
            .stderr(stderr)
            .wall_clock(Fixed(Duration::from_nanos(pass.input().now)))
            .monotonic_clock(Stepping::default())
            .secure_random(Seeded(random("wasi")))
            .insecure_random(Seeded(random("wasi-insecure")))
            .insecure_random_seed(u128::from_le_bytes(hash_seed))
            .max_random_size(MAX_RANDOM_BYTES)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        Self { context, streams }
    }

    /// Moves what the guest printed into the log.
    pub(crate) fn drain(&self, telemetry: &mut Telemetry, has_ended: bool) -> Result<(), Overrun> {
        self.streams.iter().try_for_each(|stream| stream.drain(telemetry, has_ended))
    }
}

struct Fixed(Duration);

impl HostWallClock for Fixed {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        self.0
    }
}

/// Reads the same in every replay, yet moves, so that a loop waiting on it ends.
#[derive(Default)]
struct Stepping(Cell<u64>);

impl HostMonotonicClock for Stepping {
    fn resolution(&self) -> u64 {
        MONOTONIC_STEP
    }

    fn now(&self) -> u64 {
        self.0.set(self.0.get().saturating_add(MONOTONIC_STEP));
        self.0.get()
    }
}

struct Seeded(Random);

impl Seeded {
    fn next<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.0.fill(&mut bytes);
        bytes
    }
}

impl TryRng for Seeded {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(u32::from_le_bytes(self.next()))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes(self.next()))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.fill(bytes);
        Ok(())
    }
}

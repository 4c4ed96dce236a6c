//! libFuzzer over the targets. `cargo xtask fuzz` builds it with coverage counters.

#![no_main]

use std::sync::LazyLock;

use tenon_fuzz::{Target, campaign};

static TARGET: LazyLock<&Target> = LazyLock::new(campaign::start);

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&TARGET); }, |input: &[u8]| {
    TARGET.check(input);
});

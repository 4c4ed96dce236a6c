//! A bound on the work of all of a Task's expressions.
//!
//! A pass that ran out of CPU time would lose its plan, and with it the node's deadline. So each costly operation
//! is charged its worst case beforehand. A step is what it takes to move one state of a pattern over one byte.

use regex_lite::{Regex, RegexBuilder};
use tenon_sdk::anyhow::{Result, anyhow, bail};

/// Takes at most about half of the default CPU limit, even on an unoptimised host.
const STEPS: u64 = 16 << 20;
/// The steps to parse one byte of an expression or a pattern.
const PARSE: u64 = 64;
/// The steps to compile one state of a pattern, and to set up a search for it.
const COMPILE: u64 = 1 << 10;
const MAX_STATES: usize = 2048;
/// What regex-lite counts against its size limit for one state.
const STATE_BYTES: usize = size_of::<Vec<u32>>() + 8;

pub(super) struct Budget {
    steps: u64,
}

impl Budget {
    pub(super) fn new() -> Self {
        Self { steps: STEPS }
    }

    pub(super) fn parse(&mut self, source: &str) -> Result<()> {
        self.spend(source.len() as u64 * PARSE, || "parsing it".into())
    }

    /// For an operator that looks at each of these bytes once.
    pub(super) fn scan(&mut self, bytes: usize) -> Result<()> {
        self.spend(bytes as u64 / 2, || format!("comparing {bytes} bytes"))
    }

    /// Compiles a pattern, and pays for one search of `text` with it.
    pub(super) fn pattern(&mut self, pattern: &str, text: &str) -> Result<Regex> {
        let compile = |states: usize| RegexBuilder::new(pattern).size_limit(states * STATE_BYTES).build();
        let cost = pattern.len() as u64 * PARSE + 48 * COMPILE;
        self.spend(cost, || format!("compiling a pattern of {} bytes", pattern.len()))?;
        let regex = compile(MAX_STATES).map_err(|error| anyhow!("bad pattern: {error}"))?;

        // regex-lite does not tell a pattern's size, only whether that is within a limit.
        let (mut too_few, mut states) = (0, MAX_STATES);
        while states - too_few > 8 {
            let middle = too_few.midpoint(states);
            if compile(middle).is_ok() { states = middle } else { too_few = middle }
        }
        let cost = states as u64 * (text.len() as u64 + COMPILE);
        self.spend(cost, || format!("matching {} bytes against a pattern of size {states}", text.len()))?;
        Ok(regex)
    }

    /// After one refusal nothing is left, so that many refusals are as quick as one.
    fn spend(&mut self, steps: u64, what: impl FnOnce() -> String) -> Result<()> {
        let left = std::mem::take(&mut self.steps);
        let Some(rest) = left.checked_sub(steps) else {
            bail!(
                "too much work: {} may take {steps} steps, and the Task's expressions have {left} of {STEPS} left; \
                 use fewer or smaller patterns, or print less",
                what()
            );
        };
        self.steps = rest;
        Ok(())
    }
}

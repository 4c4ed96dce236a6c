//! A short, seeded run of every target.

use std::{panic, thread};

use tenon_fuzz::{TARGETS, Target, mutations};

const INPUTS: usize = 2000;

fn run(target: &Target) {
    let name = target.name;
    for seed in target.seeds {
        assert!(target.check(seed.as_bytes()), "{name} refuses its seed {seed:?}");
    }
    let accepted = mutations(target).take(INPUTS).filter(|input| {
        let outcome = panic::catch_unwind(|| target.check(input));
        assert!(outcome.is_ok(), "{name} fails on \"{:.4000}\"", input.escape_ascii().to_string());
        outcome.is_ok_and(|accepted| accepted)
    });
    // Most properties are about accepted input, so a run that has next to none shows little.
    let accepted = accepted.count();
    assert!((INPUTS / 50..INPUTS).contains(&accepted), "{name} accepts {accepted} of {INPUTS} inputs");
}

#[test]
fn every_parser_keeps_its_properties_on_mutated_input() {
    // Each thread has the stack of one of the host's, and names the target if that overflows.
    let runs =
        TARGETS.iter().map(|target| thread::Builder::new().name(target.name.into()).spawn(|| run(target)));
    let failed = runs.collect::<Vec<_>>().into_iter().filter_map(|run| run.unwrap().join().err());
    assert_eq!(failed.count(), 0);
}

//! Blind changes to a target's seeds.

use fastrand::Rng;

use crate::Target;

/// What tends to upset any parser.
const AWKWARD: [&str; 14] = [
    " ",
    "\n",
    "\t",
    "\0",
    "\"",
    "\\",
    "é",
    "\u{2028}",
    "🦀",
    "0",
    "-1",
    "1e999",
    "18446744073709551616",
    ".",
];
/// Enough copies of a bracket to overflow the stack of a parser that has no limit.
const FLOOD: usize = 20_000;

/// Endless inputs for a target, each a few changes away from a seed. They are the same on every call.
pub fn mutations(target: &Target) -> impl Iterator<Item = Vec<u8>> {
    let (mut random, words) = (Rng::with_seed(1), target.words.split(' ').collect::<Vec<_>>());
    std::iter::repeat_with(move || {
        let mut input = pick(&mut random, target.seeds).to_vec();
        for _ in 0..random.usize(1..=3) {
            let start = random.usize(..=input.len());
            let span = start..input.len().min(start + random.usize(..6));
            let replacement = match random.u8(..10) {
                0 => vec![random.u8(..)],
                1 => vec![random.alphanumeric() as u8],
                2 => Vec::new(),
                3 => pick(&mut random, &AWKWARD).into(),
                4 => input[span.clone()].repeat(random.usize(2..80)),
                5 => {
                    let other = pick(&mut random, target.seeds);
                    other
                        .iter()
                        .copied()
                        .skip(random.usize(..=other.len()))
                        .take(random.usize(..40))
                        .collect()
                }
                6 if random.u8(..20) == 0 => pick(&mut random, &words).repeat(FLOOD),
                _ => pick(&mut random, &words).into(),
            };
            input.splice(if random.bool() { span } else { start..start }, replacement);
        }
        input
    })
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a [u8] {
    choices[random.usize(..choices.len())].as_bytes()
}

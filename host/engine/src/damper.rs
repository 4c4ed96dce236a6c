//! Noticing an object whose writes never end, and slowing it down.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use tenon_model::{
    Grant, Object,
    pass::Pass,
    plan::{Plan, Step, Target},
    write::{Outcomes, Request, Written},
};
use tokio::time::Instant;

/// Writing passes in a row, with nothing new to go on, that count as a loop. Real state machines take fewer.
const LOOP_PASSES: u32 = 20;
/// Times that the very same write is needed again that count as a fight.
const FIGHT_ROUNDS: u32 = 10;
/// Writes further apart than this, beyond any hold, are not a pattern.
const MEMORY: Duration = Duration::from_secs(10);
const FIRST_HOLD: Duration = Duration::from_secs(1);
const LONGEST_HOLD: Duration = Duration::from_secs(30);
/// Writes of one pass that are compared with the next.
const SAMPLE: usize = 16;

#[derive(Default)]
pub(crate) struct Damper {
    /// Everything that the last pass read and did not write. `None` if it wrote nothing.
    inputs: Option<u64>,
    passes: u32,
    /// The last writing pass's requests, and how often in a row each was needed.
    requests: Vec<(u64, u32)>,
    until: Option<Instant>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Damper {
    /// Takes note of a pass. Returns how long to hold the next one, and why.
    pub(crate) fn observe(
        &mut self,
        grant: &Grant,
        pass: &Pass,
        plan: &Plan,
        outcomes: &Outcomes,
    ) -> Option<(Duration, String)> {
        let changes: Vec<_> = outcomes.changes(plan).collect();
        if self.until.is_some_and(|until| until < Instant::now()) {
            *self = Self::default();
        }
        let Some(first) = changes.first() else {
            self.inputs = None;
            return None;
        };
        let inputs = Some(inputs(pass, &changes));
        self.passes = if self.inputs == inputs { self.passes + 1 } else { 1 };
        self.inputs = inputs;
        let counted = changes.iter().take(SAMPLE).map(|(step, written)| {
            let request = fingerprint(&step.target, &written.request);
            (
                request,
                self.requests
                    .iter()
                    .find(|(earlier, _)| *earlier == request)
                    .map_or(1, |(_, count)| count + 1),
            )
        });
        self.requests = counted.collect();

        let fight = self.requests.iter().zip(&changes).max_by_key(|((_, count), _)| *count);
        let (excess, (step, written), what) = match fight {
            Some(((_, count), change)) if *count >= FIGHT_ROUNDS => {
                (Some(count - FIGHT_ROUNDS), change, "another writer keeps undoing its write to")
            }
            _ => (self.passes.checked_sub(LOOP_PASSES), first, "every pass rewrites"),
        };
        let hold =
            excess.map(|excess| FIRST_HOLD.saturating_mul(2_u32.saturating_pow(excess)).min(LONGEST_HOLD));
        self.until = Some(Instant::now() + MEMORY + hold.unwrap_or_default());
        let hold = hold?;
        let (kind, key) = (&grant.kind(&step.target.source).kind, &step.target.key);
        Some((hold, format!("{what} {kind} {key}{}", fields(written))))
    }
}

/// The same for two requests that differ only in their guards.
pub(crate) fn fingerprint(target: &Target, request: &Request) -> u64 {
    hash((target, request.verb(), content(request)))
}

/// A hash of a request's body without its guards.
fn content(request: &Request) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    for (name, value) in request.body()?.as_object()? {
        match value.as_object().filter(|_| name == "metadata") {
            Some(metadata) => metadata
                .iter()
                .filter(|(name, _)| *name != "resourceVersion" && *name != "uid")
                .for_each(|member| member.hash(&mut hasher)),
            None => (name, value).hash(&mut hasher),
        }
    }
    Some(hasher.finish())
}

fn inputs(pass: &Pass, changes: &[(&Step, &Written)]) -> u64 {
    let written: HashSet<&str> =
        changes.iter().filter_map(|(_, it)| it.before.as_deref()).map(Object::uid).collect();
    let primary = pass.input().subject.as_ref().and_then(|subject| subject.object.as_ref());
    let read = pass.answers().filter_map(|(_, answer)| answer.as_deref().ok()).flatten().chain(primary);
    let foreign = read.filter(|object| !written.contains(object.uid())).map(|object| hash(object.version()));
    let targets = changes.iter().map(|(step, _)| hash(&step.target));
    foreign.chain(targets).fold(hash(primary.map(|object| object.generation())), u64::wrapping_add)
}

/// The first few paths that a write changed. Never their values.
fn fields(written: &Written) -> String {
    let (Some(before), Some(after)) = (&written.before, &written.after) else { return String::new() };
    let difference = tenon_model::json::difference(&before.value(), &after.value()).unwrap_or_default();
    let (mut paths, mut open) = (Vec::new(), vec![(String::new(), &difference)]);
    while let Some((path, value)) = open.pop() {
        match value.as_object() {
            Some(members) => {
                open.extend(members.iter().rev().map(|(name, value)| (format!("{path}.{name}"), value)))
            }
            None if [".metadata.resourceVersion", ".metadata.generation"].contains(&&*path) => {}
            None => paths.push(path),
        }
    }
    paths.truncate(3);
    format!(" ({})", paths.join(", "))
}

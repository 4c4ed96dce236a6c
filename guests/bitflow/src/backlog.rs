//! The sources and pods that a step's pass has to look at.
//!
//! A one-to-one step's pass leaves a note with the fingerprints of what needs nothing: each source that has its
//! pod, and each that is to have none. The next pass decodes only the texts that are not in the note. The note
//! holds facts about texts and the step's spec, so an old or a lost one costs time and nothing else.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde_json::value::RawValue;
use tenon_sdk::{Query, names::is_label_value, prelude::*};

use crate::{
    api::{Head, Meta, SOURCE, Source, label},
    pods::{POD, Pod},
    restarts::Restarts,
    scope::Scope,
    script,
    step::{DesiredPods, Step},
};

/// The hexadecimal digits of a fingerprint.
const DIGITS: usize = 16;
/// An entry of the note has the fingerprints of a source's text, its pod's text and that pod's name.
const ENTRY: usize = 3 * DIGITS;
/// Stands for the pod of a source that is to have none.
const NO_POD: u64 = 0;
/// The host's limit. The sources that do not fit are decoded by every pass.
const MAX_NOTE_BYTES: usize = 1 << 20;

/// Objects that are yet to be decoded, by fingerprint.
type Texts = BTreeMap<u64, Box<RawValue>>;

pub(crate) struct Backlog {
    /// An all-to-one pod has only the first of its inputs.
    pub(crate) desired: DesiredPods,
    /// The pods that are labelled for the step.
    pub(crate) own: Vec<Meta>,
    /// Whether some pods are left out of both, because they are in order.
    pub(crate) is_partial: bool,
}

impl Backlog {
    pub(crate) fn read(scope: &Scope, step: &Step, restarts: &Restarts) -> Result<Self> {
        if step.kind.has_pod_per_source() {
            let previous = scope.pass.previous().filter(|previous| !previous.new);
            return Self::after(scope, step, restarts, &previous.map(|it| it.note).unwrap_or_default());
        }
        let sources = step.candidates(scope, SOURCE).map(|query| query.each()).transpose()?;
        let input = sources.into_iter().flatten().flatten().find(|source| step.reads(source));
        Ok(Self {
            desired: step.desired_pods_for(scope, input.into_iter().collect())?,
            own: texts(own_pods(scope, step))?
                .values()
                .map(|text| decode_pod(text))
                .collect::<Result<_>>()?,
            is_partial: false,
        })
    }

    /// Leaves out what is as the last note says, and writes the next.
    fn after(scope: &Scope, step: &Step, restarts: &Restarts, last: &str) -> Result<Self> {
        let mut sources = texts(step.candidates(scope, SOURCE.cast()))?;
        let mut pods = texts(own_pods(scope, step))?;
        let restarting: BTreeSet<_> = restarts.keys().map(fingerprint).collect();

        let (mut note, mut settled) = (heading(scope, step)?, Vec::new());
        let entries = last.strip_prefix(&note).unwrap_or_default();
        for (text, [source, pod, name]) in (0..).map_while(|index| entry(entries, index)) {
            let has_pod = pods.contains_key(&pod) && !restarting.contains(&name);
            if (has_pod || pod == NO_POD) && sources.remove(&source).is_some() {
                settled.extend(pods.remove(&pod).map(|_| name));
                note.push_str(text);
            }
        }
        let mut add = |[source, pod, name]: [u64; 3]| {
            if note.len() + ENTRY <= MAX_NOTE_BYTES {
                _ = write!(note, "{source:0DIGITS$x}{pod:0DIGITS$x}{name:0DIGITS$x}");
            }
        };

        let (mut inputs, mut input_prints) = (Vec::new(), BTreeMap::new());
        for (print, text) in sources {
            // A source that does not even decode is reported by its own pass.
            match serde_json::from_str::<Source>(text.get()).ok().filter(|source| step.reads(source)) {
                Some(input) => {
                    input_prints.insert(input.metadata.name.clone(), print);
                    inputs.push(input);
                }
                None => add([print, NO_POD, NO_POD]),
            }
        }
        inputs.sort_unstable_by(|one, other| one.metadata.name.cmp(&other.metadata.name));
        let desired = step.desired_pods_for(scope, inputs)?;
        let wanted: BTreeMap<_, _> = desired.pods.iter().map(|pod| (fingerprint(&pod.name), pod)).collect();
        // Two sources give the same name. Which of them gets it is decided among all.
        if settled.iter().any(|name| wanted.contains_key(name)) {
            return Self::after(scope, step, restarts, "");
        }

        let mut own = Vec::new();
        for (print, text) in pods {
            let pod = decode_pod(&text)?;
            let name = fingerprint(&pod.name);
            let wanted = wanted.get(&name).filter(|wanted| step.recognises(wanted, &pod));
            if let Some(source) = wanted.and_then(|wanted| input_prints.get(step.kind.own_source(wanted)?)) {
                add([*source, print, name]);
            }
            own.push(pod);
        }
        scope.pass.remember(&note);
        Ok(Self { desired, own, is_partial: !settled.is_empty() })
    }
}

/// What the entries of a note depend on, beside the texts.
fn heading(scope: &Scope, step: &Step) -> Result<String> {
    let (Meta { uid, generation, .. }, version) = (&step.metadata, env!("CARGO_PKG_VERSION"));
    Ok(format!("{version} {uid} {generation} {} ", script::takes_url(scope, &step.spec.template)?))
}

/// An entry's text, and its fingerprints.
fn entry(entries: &str, index: usize) -> Option<(&str, [u64; 3])> {
    let text = entries.get(index * ENTRY..(index + 1) * ENTRY)?;
    let print = |place: usize| u64::from_str_radix(text.get(place * DIGITS..(place + 1) * DIGITS)?, 16).ok();
    Some((text, [print(0)?, print(1)?, print(2)?]))
}

fn own_pods(scope: &Scope, step: &Step) -> Option<Query<Box<RawValue>>> {
    let query = || scope.managed(POD.cast()).label(label::STEP, step.name()).fields(Pod::IDENTITY);
    is_label_value(step.name()).then(query)
}

fn texts(query: Option<Query<Box<RawValue>>>) -> Result<Texts> {
    let texts = query.map(|query| query.list()).transpose()?.unwrap_or_default();
    Ok(texts.into_iter().map(|text| (fingerprint(text.get()), text)).collect())
}

fn decode_pod(text: &RawValue) -> Result<Meta> {
    Ok(serde_json::from_str::<Head>(text.get())?.metadata)
}

fn fingerprint(text: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

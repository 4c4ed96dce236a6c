//! What a scenario does without faults: the yardstick of the other runs, and the map of where faults can go.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use anyhow::{Result, ensure};
use tenon_devcluster::Revision;

use super::{
    fault::{Class, Fault, Place},
    proxy::Write,
    scenarios::{SET_UP, Script},
    state::{Aliases, State},
};

/// One run.
#[derive(Default)]
pub(super) struct Record {
    /// The state at the end of each stage.
    pub(super) states: Vec<State>,
    pub(super) writes: Vec<Write>,
    /// The name in each watch event, by stage and resource.
    pub(super) events: BTreeMap<(&'static str, String), Vec<String>>,
}

/// How many objects of each `resource/name` the host made or deleted in each stage.
type Tally = BTreeMap<(&'static str, String), usize>;

fn tally(writes: &[Write], counts: impl Fn(&Write) -> bool) -> Tally {
    let (mut aliases, mut seen, mut tally) = (Aliases::default(), BTreeSet::new(), Tally::new());
    writes.iter().for_each(|write| aliases.add_name(&write.name, &write.generate_name));
    for write in writes.iter().filter(|write| counts(write) && seen.insert(&write.uid)) {
        let key = format!("{}/{}", write.id.resource, aliases.apply(&write.name));
        *tally.entry((write.id.stage, key)).or_default() += 1;
    }
    tally
}

fn ensure_within(what: &str, found: Tally, planned: &Tally) -> Result<()> {
    for (place @ (stage, key), count) in &found {
        let planned = planned.get(place).copied().unwrap_or_default();
        ensure!(*count <= planned, "{key} was {what} {count} time(s) in the stage {stage}, not {planned}");
    }
    Ok(())
}

impl Record {
    /// Fails if `writes` made or deleted something that this run did not, even if that was mended later.
    /// The objects with the UIDs in `forfeit` do not count.
    pub(super) fn ensure_covers(&self, script: &Script, writes: &[Write], forfeit: &[String]) -> Result<()> {
        let creates = |write: &Write| write.has_created && !forfeit.contains(&write.uid);
        ensure_within("created", tally(writes, creates), &tally(&self.writes, creates))?;

        let deletes = |write: &Write| write.id.method == "delete" && !forfeit.contains(&write.uid);
        let mut planned = tally(&self.writes, deletes);
        // The host may get ahead of the garbage collector.
        for (stage, pair) in script.stages.iter().skip(1).zip(self.states.windows(2)) {
            for key in pair[0].living().difference(&pair[1].living()) {
                planned.entry((stage, (*key).into())).or_insert(1);
            }
        }
        ensure_within("deleted", tally(writes, deletes), &planned)
    }

    /// Forgets the writes and events that another fault-free run did not have. They depend on timing.
    pub(super) fn places_shared_with(&self, other: &Self) -> Self {
        let (mut writes, mut events) = (self.writes.clone(), self.events.clone());
        writes.retain(|write| {
            write.id.stage != SET_UP && other.writes.iter().any(|theirs| theirs.id == write.id)
        });
        events.retain(|place, _| other.events.contains_key(place));
        Self { states: Vec::new(), writes, events }
    }

    /// Every fault of a class that this run has a place for.
    pub(super) fn faults(&self, script: &Script, class: Class) -> Vec<Fault> {
        let writes = |fits: &dyn Fn(&Write) -> bool| -> Vec<_> {
            self.writes
                .iter()
                .filter(|write| fits(write))
                .map(|write| Place::Write(write.id.clone()))
                .collect()
        };
        let events = || self.events.keys().map(|(stage, resource)| Place::Event(stage, resource.clone()));
        let stages = |fits: &dyn Fn(&Write) -> bool| -> Vec<_> {
            let has_one =
                |stage: &&&str| self.writes.iter().any(|write| write.id.stage == **stage && fits(write));
            script.stages.iter().filter(has_one).map(|stage| Place::Writes(stage)).collect()
        };
        let first_events = || {
            let mut seen = BTreeSet::new();
            let in_order =
                script.stages.iter().flat_map(|stage| self.events.keys().filter(move |key| key.0 == *stage));
            in_order
                .filter(move |key| seen.insert(&key.1))
                .map(|(stage, resource)| Place::Event(stage, resource.clone()))
        };
        let watches = |fits: &dyn Fn(&[String]) -> bool| -> Vec<_> {
            let fitting = self.events.iter().filter(|(_, names)| fits(names));
            let resources: BTreeSet<_> = fitting.map(|((_, resource), _)| resource.clone()).collect();
            resources.into_iter().map(Place::Watch).collect()
        };
        let opens_its_stage = |write: &Write| {
            let first = self.writes.iter().find(|first| first.id.stage == write.id.stage);
            first.is_some_and(|first| first.id == write.id)
        };
        let places = match class {
            Class::Kill | Class::Lose => writes(&|_| true),
            Class::Race => {
                stages(&|write| matches!(&*write.id.method, "patch" | "put") && !write.has_created)
            }
            Class::Refuse(409) | Class::Throttle => stages(&|_| true),
            Class::Refuse(_) => stages(&|_| true).into_iter().chain(first_events()).collect(),
            Class::Restart => writes(&opens_its_stage),
            Class::Recreate => writes(&|write| write.id.stage == script.stages[0]),
            Class::Stall | Class::Expire => events().collect(),
            Class::Delay => watches(&|_| true),
            Class::Skip => watches(&|names| BTreeSet::from_iter(names).len() < names.len()),
            Class::Restore if !script.can_go_back => Vec::new(),
            Class::Restore => {
                let lost = stages(&|write| write.id.stage != script.stages[0]);
                let both = |stage| [Revision::Rewound, Revision::Bumped].map(|it| Place::History(stage, it));
                lost.iter().filter_map(Place::stage).flat_map(both).collect()
            }
            Class::Pair => self.pairs(script),
        };
        places.into_iter().map(|place| Fault { class, place }).collect()
    }

    /// One place for each two classes, within one stage. It is picked by its name, so that a run can be repeated.
    fn pairs(&self, script: &Script) -> Vec<Place> {
        let mut pairs = Vec::new();
        for of_writes in [Class::Kill, Class::Lose, Class::Throttle] {
            for of_watches in [Class::Delay, Class::Expire] {
                let (writes, watches) = (self.faults(script, of_writes), self.faults(script, of_watches));
                let all = writes.iter().flat_map(|write| watches.iter().map(move |watch| [write, watch]));
                let meeting = all.filter(|[write, watch]| {
                    write.place.is_sure()
                        && watch.place.stage().is_none_or(|it| Some(it) == write.place.stage())
                });
                let rank = |[write, watch]: &[&Fault; 2]| {
                    BuildHasherDefault::<DefaultHasher>::default().hash_one(format!("{write}{watch}"))
                };
                pairs.extend(
                    meeting.min_by_key(rank).map(|pair| Place::Both(Box::new(pair.map(Fault::clone)))),
                );
            }
        }
        pairs
    }
}

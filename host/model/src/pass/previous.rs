//! What one pass leaves for the next, for a guest that reacts to changes rather than to states.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use serde_json::json;

use super::{Answer, Pass};
use crate::{
    Grant, Key, Object, Overrun, Query, Source,
    plan::{Plan, Target},
    write::Outcomes,
};

/// Every object holds its note for as long as it exists.
const MAX_NOTE_BYTES: usize = 1 << 20;

/// The last plan for an object, if that left a note.
#[derive(Clone, Debug, Default)]
pub struct Previous {
    /// The guest's own text.
    pub note: Arc<str>,
    /// Whether all of its writes took effect.
    pub is_complete: bool,
    /// Whether it is time for the wake-up or the retry that followed from it.
    pub is_due: bool,
    /// Whether the object is to be met as at a start, as after a swap or a pause.
    pub is_new: bool,
    /// The wake-up that it asked for.
    pub wake_at: Option<u64>,
    /// Why it asked for a retry.
    pub retry: Option<String>,
    /// For each of its steps before the first that did not succeed, the object as the step left it, if it changed it.
    pub replies: Vec<Option<Arc<Object>>>,
    /// What has happened since.
    pub since: Since,
}

/// Where [`Pass::changes`] come from.
#[derive(Clone, Debug, Default)]
pub enum Since {
    /// Nothing is known.
    #[default]
    Unknown,
    /// From comparing with this.
    Seen(Arc<Seen>),
    /// From a recording.
    Recorded(Vec<Difference>),
}

/// What a pass was shown, and what its writes made. The objects are the cache's own, so keeping them costs little.
#[derive(Debug)]
pub struct Seen {
    grant: Arc<Grant>,
    primary: Option<Arc<Object>>,
    answers: Vec<(Query, Answer)>,
    written: HashMap<Target, Arc<Object>>,
}

/// One change to an object.
#[derive(Clone, Debug)]
pub struct Difference {
    /// Its kind's alias.
    pub kind: String,
    /// `None` if it was in no answer.
    pub before: Option<Arc<Object>>,
    /// `None` if it has left the answers.
    pub after: Option<Arc<Object>>,
}

/// As the last pass read it, as that pass's writes left it, and as it is now.
type Versions = [Option<Arc<Object>>; 3];

/// By the position of the kind, and by key.
type Changed = BTreeMap<(usize, Key), Versions>;

fn is_same(one: &Option<Arc<Object>>, other: &Option<Arc<Object>>) -> bool {
    let [one, other] = [one, other].map(|it| it.as_ref().map(|it| (it.version(), it.uid())));
    one == other
}

impl Seen {
    /// One of its sources, as `grant` numbers its kinds. In a trial, that may be the other revision's.
    fn source(&self, source: &Source, grant: &Grant) -> Option<Source> {
        let of = self.grant.kind(source);
        let source = grant.source(&of.alias, source.cluster.as_deref()).ok()?;
        let kind = grant.kind(&source);
        (kind.of() == of.of() && kind.is_readable()).then_some(source)
    }

    fn answers<'a>(&'a self, grant: &'a Grant) -> impl Iterator<Item = (Query, &'a Answer)> {
        self.answers.iter().filter_map(|(query, answer)| {
            Some((Query { source: self.source(&query.source, grant)?, filter: query.filter.clone() }, answer))
        })
    }
}

impl Pass {
    /// The last plan's note and what came of that plan, as JSON.
    pub fn previous(&mut self) -> Result<Option<String>, Overrun> {
        let told = self.input.previous.as_ref().map(
            |it| json!({"note": &*it.note, "complete": it.is_complete, "due": it.is_due, "new": it.is_new}),
        );
        told.map(|it| self.hand_out_text(it.to_string())).transpose()
    }

    /// See [`Previous::replies`].
    pub fn replies(&mut self) -> Result<Vec<Option<Arc<Object>>>, Overrun> {
        let replies = self.input.previous.as_ref().map(|it| it.replies.clone()).unwrap_or_default();
        replies.iter().flatten().try_for_each(|object| self.hand_out_earlier(object))?;
        Ok(replies)
    }

    /// Leaves a note for the next pass.
    pub fn remember(&mut self, note: String) -> Result<(), Overrun> {
        Overrun::check(note.len(), MAX_NOTE_BYTES, "bytes in a note")?;
        self.draft.note = Some(note.into());
        Ok(())
    }

    /// Says that the reconcile goes on in the next pass.
    pub fn leave_unfinished(&mut self) {
        self.draft.is_unfinished = true;
    }

    /// Asks to be called again. In a trial, that gives a revision a plan of its own where the note is the other's.
    pub fn ask_to_start_over(&mut self) {
        self.draft.starts_over = true;
    }

    /// Prepares for the second call, if the guest has asked for one.
    pub(crate) fn start_over(&mut self) -> bool {
        let (true, Some(previous)) = (self.draft.starts_over, &mut self.input.previous) else { return false };
        previous.note = std::mem::take(&mut self.draft).note.unwrap_or_default();
        self.telemetry.samples = Default::default();
        true
    }

    /// Has the last plan's reads, wake-up and retry stand.
    pub fn skip(&mut self) -> Result<(), Overrun> {
        self.draft.is_skipped = true;
        let Some(Previous { wake_at, retry, .. }) = self.input.previous.clone() else { return Ok(()) };
        wake_at.into_iter().for_each(|time| self.wake_at(time));
        self.draft.retry.extend(retry);
        self.read_again().map(drop)
    }

    /// How the reconciled object, and those that the last pass read, have changed since: first by that pass's own
    /// writes, and then by others. `None` if that is not known.
    pub fn changes(&mut self) -> Result<Option<Vec<Difference>>, Overrun> {
        let differences = match self.input.previous.as_ref().map(|it| &it.since) {
            Some(Since::Recorded(differences)) => Some(differences.clone()),
            _ => self.read_again()?.map(|changed| self.differences(changed)),
        };
        let objects = differences.iter().flatten().flat_map(|it| [&it.before, &it.after]);
        objects.flatten().try_for_each(|object| self.hand_out_earlier(object))?;
        self.changes.clone_from(&differences);
        Ok(differences)
    }

    /// The answer that [`Self::changes`] gave.
    pub fn changes_told(&self) -> Option<&[Difference]> {
        self.changes.as_deref()
    }

    fn differences(&self, changed: Changed) -> Vec<Difference> {
        let each = changed.into_iter().flat_map(|((kind, _), [read, written, now])| {
            let (kind, written) = (&self.grant.manifest.kinds[kind].alias, written.or(read.clone()));
            let steps = [(read, written.clone()), (written, now)].into_iter();
            let steps = steps.filter(|(before, after)| !is_same(before, after));
            steps.map(|(before, after)| Difference { kind: kind.clone(), before, after })
        });
        each.collect()
    }

    /// Asks the last pass's queries again, and returns the objects that may differ.
    fn read_again(&mut self) -> Result<Option<Changed>, Overrun> {
        let since = self.input.previous.as_ref().map(|it| it.since.clone());
        let (Some(Since::Seen(seen)), Some(primary), grant) =
            (since, self.primary_target(), self.grant.clone())
        else {
            return Ok(None);
        };
        let (mut changed, mut is_comparable) = (Changed::new(), true);
        let mut note = |source: &Source, key: &Key, versions: Versions| {
            if source.cluster.is_none() && (versions[1].is_some() || !is_same(&versions[0], &versions[2])) {
                // An object may have left one answer and be in another.
                let known = changed.entry((source.kind, key.clone())).or_default();
                known.iter_mut().zip(versions).for_each(|(known, version)| *known = known.take().or(version));
            }
        };
        for (target, object) in &seen.written {
            let source = seen.source(&target.source, &grant);
            source.inspect(|source| note(source, &target.key, [None, Some(object.clone()), None]));
        }
        note(&primary.source, &primary.key, [seen.primary.clone(), None, self.primary().cloned()]);
        for (query, before) in seen.answers(&grant) {
            match (before, self.inherit(&query)?) {
                (Ok(before), Ok(after)) => {
                    let mut all: HashMap<&Key, Versions> = HashMap::new();
                    for (side, objects) in [(0, before), (2, &after)] {
                        objects
                            .iter()
                            .for_each(|it| all.entry(it.key()).or_default()[side] = Some(it.clone()));
                    }
                    all.into_iter().for_each(|(key, versions)| note(&query.source, key, versions));
                }
                (before, after) => is_comparable &= before.is_ok() == after.is_ok(),
            }
        }
        Ok(is_comparable.then_some(changed))
    }

    /// What the next pass is told of `plan`, if that has a note.
    pub(crate) fn leave(&self, plan: &Plan, outcomes: &Outcomes) -> Option<Previous> {
        let note = plan.note.clone()?;
        let answers = match self.input.previous.as_ref().map(|it| &it.since) {
            Some(Since::Seen(seen)) if plan.is_skipped => {
                let earlier = seen.answers(&self.grant).map(|(query, _)| query);
                let earlier =
                    earlier.filter_map(|query| Some((query.clone(), self.answer_to(&query)?.clone())));
                earlier.collect()
            }
            _ => self.own_answers().map(|(query, answer)| (query.clone(), answer.clone())).collect(),
        };
        let written =
            outcomes.changes(plan).filter_map(|(step, it)| Some((step.target.clone(), it.after.clone()?)));
        let (grant, primary) = (self.grant.clone(), self.primary().cloned());
        Some(Previous {
            note,
            is_complete: outcomes.is_complete(),
            is_due: false,
            is_new: false,
            wake_at: plan.wake_at,
            retry: plan.retry.clone(),
            replies: outcomes.replies().collect(),
            since: Since::Seen(Arc::new(Seen { grant, primary, answers, written: written.collect() })),
        })
    }
}

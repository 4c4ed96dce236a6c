//! What one pass leaves for the next, for a guest that reacts to changes rather than to states.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use serde_json::json;

use super::{Answer, Pass};
use crate::{Grant, Key, Object, Overrun, Query, Source, plan::Plan};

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
    /// The wake-up that it asked for.
    pub wake_at: Option<u64>,
    /// Why it asked for a retry.
    pub retry: Option<String>,
    /// `None` where there is nothing to compare with, as after a swap.
    pub seen: Option<Arc<Seen>>,
}

/// What a pass was shown. The objects are the cache's own, so keeping them costs little.
#[derive(Debug)]
pub struct Seen {
    grant: Arc<Grant>,
    primary: Option<Arc<Object>>,
    answers: Vec<(Query, Answer)>,
}

/// An object that is not as the last pass saw it.
#[derive(Debug, PartialEq, Eq)]
pub struct Difference {
    /// Its kind's alias.
    pub kind: String,
    /// As JSON, unless it was in no answer.
    pub before: Option<String>,
    /// As JSON, unless it has left the answers.
    pub after: Option<String>,
}

type Versions = [Option<Arc<Object>>; 2];

/// By the position of the kind, and by key.
type Changed = BTreeMap<(usize, Key), Versions>;

impl Seen {
    /// That of a pass which read nothing but the reconciled object.
    pub fn only(grant: Arc<Grant>, primary: Option<Arc<Object>>) -> Self {
        Self { grant, primary, answers: Vec::new() }
    }

    /// Its queries as `grant` numbers their kinds. In a trial, it may be the other revision's.
    fn answers<'a>(&'a self, grant: &'a Grant) -> impl Iterator<Item = (Query, &'a Answer)> {
        self.answers.iter().filter_map(|(query, answer)| {
            let of = self.grant.kind(&query.source);
            let source = grant.source(&of.alias, query.source.cluster.as_deref()).ok()?;
            let kind = grant.kind(&source);
            (kind.of() == of.of() && kind.is_readable())
                .then(|| (Query { source, filter: query.filter.clone() }, answer))
        })
    }
}

impl Pass {
    /// The last plan's note and what came of that plan, as JSON.
    pub fn previous(&mut self) -> Result<Option<String>, Overrun> {
        let told = self.input.previous.as_ref().map(|previous| {
            json!({"note": &*previous.note, "complete": previous.is_complete, "due": previous.is_due})
        });
        told.map(|it| self.hand_out_text(it.to_string())).transpose()
    }

    /// Leaves a note for the next pass.
    pub fn remember(&mut self, note: String) -> Result<(), Overrun> {
        Overrun::check(note.len(), MAX_NOTE_BYTES, "bytes in a note")?;
        self.draft.note = Some(note.into());
        Ok(())
    }

    /// Has the last plan's reads, wake-up and retry stand.
    pub fn skip(&mut self) -> Result<(), Overrun> {
        self.draft.is_skipped = true;
        let Some(Previous { wake_at, retry, .. }) = self.input.previous.clone() else { return Ok(()) };
        wake_at.into_iter().for_each(|time| self.wake_at(time));
        self.draft.retry.extend(retry);
        self.read_again().map(drop)
    }

    /// How the reconciled object, and those that the last pass read, have changed since. `None` if that is not known.
    pub fn changes(&mut self) -> Result<Option<Vec<Difference>>, Overrun> {
        let Some(changed) = self.read_again()? else { return Ok(None) };
        let mut differences = Vec::new();
        for ((source, _), versions) in changed {
            let [before, after] = versions.map(|object| object.map(|it| it.shown().to_owned()));
            self.hand_out([&before, &after].into_iter().flatten().map(String::len).sum())?;
            differences.push(Difference {
                kind: self.grant.manifest.kinds[source].alias.clone(),
                before,
                after,
            });
        }
        Ok(Some(differences))
    }

    /// Asks the last pass's queries again, and returns the objects that differ.
    fn read_again(&mut self) -> Result<Option<Changed>, Overrun> {
        let seen = self.input.previous.as_ref().and_then(|it| it.seen.clone());
        let (Some(seen), Some(primary), grant) = (seen, self.primary_target(), self.grant.clone()) else {
            return Ok(None);
        };
        let (mut changed, mut is_comparable) = (BTreeMap::new(), true);
        let identity = |it: &Option<Arc<Object>>| it.as_ref().map(|it| (it.version(), it.uid().to_owned()));
        let mut note = |source: &Source, key: &Key, versions: Versions| {
            if source.cluster.is_none() && identity(&versions[0]) != identity(&versions[1]) {
                // An object may have left one answer and be in another.
                let known: &mut Versions = changed.entry((source.kind, key.clone())).or_default();
                known.iter_mut().zip(versions).for_each(|(known, version)| *known = known.take().or(version));
            }
        };
        note(&primary.source, &primary.key, [seen.primary.clone(), self.primary().cloned()]);
        for (query, before) in seen.answers(&grant) {
            match (before, self.inherit(&query)?) {
                (Ok(before), Ok(after)) => {
                    let mut all: HashMap<&Key, Versions> = HashMap::new();
                    for (side, objects) in [before, &after].into_iter().enumerate() {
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
    pub(crate) fn leave(&self, plan: &Plan, is_complete: bool) -> Option<Previous> {
        let note = plan.note.clone()?;
        let answers = match self.input.previous.as_ref().and_then(|it| it.seen.as_ref()) {
            Some(seen) if plan.is_skipped => {
                let queries = seen.answers(&self.grant).map(|(query, _)| query);
                queries.filter_map(|query| Some((query.clone(), self.answer_to(&query)?.clone()))).collect()
            }
            _ => self.own_answers().map(|(query, answer)| (query.clone(), answer.clone())).collect(),
        };
        let seen =
            Some(Arc::new(Seen { grant: self.grant.clone(), primary: self.primary().cloned(), answers }));
        Some(Previous {
            note,
            is_complete,
            is_due: false,
            wake_at: plan.wake_at,
            retry: plan.retry.clone(),
            seen,
        })
    }
}

//! What a pass was told of the one before it. Objects are positions among the recording's.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tenon_model::{
    Object,
    pass::{Difference, Pass, Previous, Since},
};

use super::{parts::Nanos, reads::Stored};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LastPlan {
    note: String,
    complete: bool,
    due: bool,
    new: bool,
    wake_at: Option<Nanos>,
    retry: Option<String>,
    replies: Vec<Option<usize>>,
    changes: Option<Vec<Change>>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Change {
    kind: String,
    before: Option<usize>,
    after: Option<usize>,
}

impl LastPlan {
    pub(super) fn of(pass: &Pass, mut store: impl FnMut(&Arc<Object>) -> usize) -> Option<Self> {
        let previous = pass.input().previous.as_ref()?;
        let mut position = |object: &Option<Arc<Object>>| object.as_ref().map(&mut store);
        let replies = previous.replies.iter().map(&mut position).collect();
        let change = |it: &Difference| Change {
            kind: it.kind.clone(),
            before: position(&it.before),
            after: position(&it.after),
        };
        Some(Self {
            note: previous.note.to_string(),
            complete: previous.is_complete,
            due: previous.is_due,
            new: previous.is_new,
            wake_at: previous.wake_at.map(Nanos),
            retry: previous.retry.clone(),
            replies,
            changes: pass.changes_told().map(|all| all.iter().map(change).collect()),
        })
    }

    pub(super) fn previous(&self, objects: &[Stored]) -> Previous {
        let object = |position: &Option<usize>| Some(objects.get((*position)?)?.0.clone());
        let difference = |it: &Change| Difference {
            kind: it.kind.clone(),
            before: object(&it.before),
            after: object(&it.after),
        };
        Previous {
            note: self.note.as_str().into(),
            is_complete: self.complete,
            is_due: self.due,
            is_new: self.new,
            wake_at: self.wake_at.as_ref().map(|time| time.0),
            retry: self.retry.clone(),
            replies: self.replies.iter().map(object).collect(),
            since: self
                .changes
                .as_ref()
                .map_or(Since::Unknown, |all| Since::Recorded(all.iter().map(difference).collect())),
        }
    }
}

//! The net change of each object, under the reconciled object whose passes made it.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};
use tenon_model::{Object, secrets::Secrets};
use tenon_preview::{Action, Change, Conclusion, Consequences, Reference};

use super::{
    Forecast,
    rounds::Rounds,
    workloads,
    world::{Aspect, Entry},
};

/// Stands for a value that only the real write will show.
const ASSIGNED: &str = "(assigned by the API server)";

impl Rounds {
    /// Adds what has happened since the last report.
    pub(super) fn report(&mut self, forecast: &mut Forecast, when_resumed: bool) {
        let mut changes = BTreeMap::<_, Vec<_>>::new();
        let state = self.context.world.lock();
        let made =
            state.entries.values().flat_map(|it| it.now.iter().filter(|_| it.is_new()).chain(&it.passing));
        let new_uids: HashSet<_> = made.map(|object| object.uid()).filter(|uid| !uid.is_empty()).collect();
        let mut entries: Vec<_> = state.entries.iter().collect();
        entries.sort_by_key(|(_, entry)| entry.marks.order);
        for (at, entry) in entries {
            let Some(author) = entry.marks.authors.first() else { continue };
            let activities =
                || entry.marks.authors.iter().filter_map(|job| self.records.get(job)?.activity.as_deref());
            let secrets = activities().map(|it| it.secrets.to_hide()).collect();
            let net = NetChange { at, entry, secrets, new_uids: &new_uids };
            changes.entry(author.clone()).or_default().extend(net.changes());
        }
        drop(state);

        for (job, record) in self.records.iter_mut().filter(|(_, record)| record.has_had_pass()) {
            let is_new = !std::mem::replace(&mut record.is_counted, true);
            let preview = record.activity.take().and_then(|activity| {
                let mut preview = activity.preview;
                let never_settles = self.unsettled.contains(job);
                let net = changes.remove(job).unwrap_or_default();
                // Writes that undo each other add up to nothing, so the last ones stand for them.
                if !never_settles || !net.is_empty() {
                    preview.changes = net;
                }
                let lacks_replies = !preview.withheld_calls.is_empty() || !preview.failed_calls.is_empty();
                preview.result = match preview.result {
                    _ if never_settles => Conclusion::Failed,
                    result @ (Conclusion::Failed | Conclusion::Inconclusive) => result,
                    _ if lacks_replies => Conclusion::Inconclusive,
                    _ if preview.changes.is_empty() && preview.failed_steps.is_empty() => return None,
                    _ => Conclusion::Changed,
                };
                let outlook = &mut preview.outlook;
                (outlook.never_settles, outlook.when_resumed) = (never_settles, when_resumed);
                outlook.waits_for = record.waits_for.clone();
                Some(preview)
            });
            if preview.is_none() && is_new {
                forecast.unchanged += 1;
                forecast.waiting.for_workloads += usize::from(!record.waits_for.is_empty());
                forecast.waiting.for_timers += usize::from(record.has_timer || self.unsettled.contains(job));
            }
            forecast.previews.extend(preview);
        }
    }
}

struct NetChange<'a> {
    at: &'a Reference,
    entry: &'a Entry,
    secrets: Secrets<'a>,
    new_uids: &'a HashSet<&'a str>,
}

impl NetChange<'_> {
    fn changes(&self) -> Vec<Change> {
        let Entry { start, now, passing, marks, .. } = self.entry;
        let deletion =
            || self.change(if marks.is_evicted { Action::Evict } else { Action::Delete }, Aspect::Deletion);
        let mut changes = Vec::new();
        if let Some(start) = start {
            match now.as_ref().filter(|now| now.uid() == start.uid()) {
                Some(now) if start.is_deleting() || !now.is_deleting() => {
                    return self.between(Some(start), now);
                }
                _ => changes.push(deletion()),
            }
        }
        let is_made = |it: &&_| start.as_ref().is_none_or(|start| start.uid() != Object::uid(it));
        if let Some(made) = now.as_deref().or(passing.as_deref()).filter(is_made) {
            changes.extend(self.between(None, made));
            changes.extend(now.as_ref().is_none_or(|now| now.is_deleting()).then(deletion));
        }
        changes
    }

    fn change(&self, action: Action, aspect: Aspect) -> Change {
        let consequences = self.entry.marks.consequences.get(&aspect).cloned().unwrap_or_default();
        Change {
            subresource: (aspect == Aspect::Status).then(|| "status".into()),
            unguarded: self.entry.is_unknown && action != Action::Create,
            forecast: Consequences {
                doubt: consequences.doubt.as_ref().map(|it| self.secrets.text(it)),
                ..consequences
            },
            ..Change::new(action, self.at.clone())
        }
    }

    /// The change to the object, and that to its status.
    fn between(&self, before: Option<&Object>, after: &Object) -> Vec<Change> {
        let (mut old, mut new) = (before.map(Object::value).unwrap_or_default(), after.value());
        let mut change =
            self.change(if before.is_some() { Action::Change } else { Action::Create }, Aspect::Content);
        change.forecast.restarts_pods = before.is_some() && workloads::restarts_pods(&self.at.of, &old, &new);
        for pointer in workloads::allocated_pointers(&self.at.of, &new) {
            let value = new.pointer_mut(&pointer).filter(|value| self.entry.marks.allocated.contains(value));
            value.into_iter().for_each(|value| *value = ASSIGNED.into());
        }
        self.hide_new_uids(&mut new);
        let [old_status, new_status] = [&mut old, &mut new]
            .map(|it| json!({"status": it.as_object_mut().and_then(|it| it.remove("status"))}));
        let status = self.entry.marks.has_written_status.then(|| self.change(Action::Change, Aspect::Status));
        let status = status.map(|change| change.with_fields(old_status, new_status, &self.secrets));
        let both = [change.with_fields(old, new, &self.secrets)].into_iter().chain(status);
        both.filter(|it| {
            !it.fields.is_empty() || it.action == Action::Create || (it.unguarded && it.subresource.is_none())
        })
        .collect()
    }

    fn hide_new_uids(&self, value: &mut Value) {
        match value {
            Value::String(text) if self.new_uids.contains(text.as_str()) => *text = ASSIGNED.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_new_uids(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.hide_new_uids(member)),
            _ => {}
        }
    }
}

//! Summarising a finished pass for the journal. This runs in every pass, so its work is bounded.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use tenon_engine::{Follower, Report};
use tenon_model::secrets::{REDACTED, Secrets};
use tenon_model::{
    Decision, Grant, Key, Object, PassError, Query, Source,
    http::{Response, SendError},
    pass::{self, Answer, Level, Log},
    plan::{self, Plan, Target},
    printable,
    write::{self, Outcomes},
};
use tenon_preview::{Change, Event, Reference};

use crate::{
    Call, LogLine, ObjectVersion, Outcome, Pass, Read, Role, Shadow, Step, Truncated,
    journal::{Effect, JournalEntry},
};

/// The size of the largest entry.
const ENTRY_BYTES: usize = 16 << 10;
/// Items of each of an entry's lists.
const ITEMS: usize = 32;
/// Objects of each answer.
const OBJECTS: usize = 8;
/// Bytes of one text.
const TEXT_BYTES: usize = 500;
/// Writes to more than this are not compared field by field.
const COMPARED_BYTES: usize = 32 << 10;
/// Searching text for the values of more Secrets than this would take too long, so no text is kept.
const SEARCHED_BYTES: usize = 64 << 10;

impl<T> Truncated<T> {
    fn of(total: usize, items: impl Iterator<Item = T>) -> Self {
        Self { items: items.take(ITEMS).collect(), total }
    }
}

/// Makes a guest's text fit to keep. `None` keeps none.
struct Redactor<'a>(Option<Secrets<'a>>);

impl Redactor<'_> {
    fn text(&self, text: &str) -> String {
        // Cutting comes last, or it could leave the start of a value unrecognised.
        self.0.as_ref().map_or_else(|| REDACTED.into(), |secrets| printable(&secrets.text(text), TEXT_BYTES))
    }

    fn error(&self, error: &PassError) -> PassError {
        error.cause.with(self.text(&error.message))
    }

    fn read(&self, report: &Report<'_>, (query, answer): (&Query, &Answer)) -> Read {
        let objects = answer.as_deref().unwrap_or_default();
        let seen = objects.iter().take(OBJECTS);
        let seen = seen.map(|it| ObjectVersion {
            key: it.key().to_string(),
            resource_version: it.version().to_string(),
        });
        let query = match &self.0 {
            Some(secrets) => printable(&secrets.name(&query.summary(report.grant)), TEXT_BYTES),
            None => format!("read {}", report.grant.kind(&query.source).kind),
        };
        let error = answer.as_ref().err().map(|error| self.text(&error.to_string()));
        Read { query, objects: Truncated::of(objects.len(), seen), error }
    }

    fn call(&self, (request, reply): &tenon_model::http::Call) -> Call {
        let status = reply.as_ref().ok().map(|reply| reply.status);
        let Some(secrets) = &self.0 else {
            let error = reply.is_err().then(|| REDACTED.into());
            return Call { method: printable(&request.method, 7), url: REDACTED.into(), status, error };
        };
        let (call, cut) =
            (tenon_preview::Call::of(request, reply.as_ref().err(), secrets), |text: String| {
                printable(&text, TEXT_BYTES)
            });
        Call { method: cut(call.method), url: cut(call.url), status, error: call.error.map(cut) }
    }

    fn step(
        &self,
        grant: &Grant,
        is_predicted: bool,
        (step, outcome): (&plan::Step, &write::Outcome),
    ) -> Step {
        let (outcome, resource_version, error) = match outcome {
            write::Outcome::Unchanged => (Outcome::Unchanged, None, None),
            write::Outcome::Changed(written) | write::Outcome::Replaced(written) => {
                let reply = written.after.as_ref().filter(|_| !is_predicted);
                (Outcome::Written, reply.map(|object| object.version().to_string()), None)
            }
            write::Outcome::Skipped => (Outcome::Skipped, None, None),
            write::Outcome::Kept(_) => (Outcome::Kept, None, None),
            write::Outcome::Held => (Outcome::Held, None, None),
            write::Outcome::Deferred => (Outcome::Deferred, None, None),
            write::Outcome::Conflict => (Outcome::Conflict, None, None),
            write::Outcome::Failed(error) => {
                let text = format!("{} {}: {}", error.code, error.reason, self.text(&error.message));
                (Outcome::Failed, None, Some(text))
            }
        };
        Step {
            verb: step.verb().into(),
            object: Reference::to(grant, &step.target),
            outcome,
            resource_version,
            error,
        }
    }

    fn calls(&self, pass: Option<&pass::Pass>) -> Truncated<Call> {
        let calls = pass.map_or(&[][..], pass::Pass::calls);
        Truncated::of(calls.len(), calls.iter().map(|call| self.call(call)))
    }

    fn steps(&self, grant: &Grant, plan: &Plan, outcomes: &Outcomes, is_predicted: bool) -> Truncated<Step> {
        let is_idle = |outcome: &write::Outcome| matches!(outcome, write::Outcome::Unchanged);
        let steps = plan.steps.iter().zip(&outcomes.steps);
        let steps = steps.filter(|(_, outcome)| plan.steps.len() <= ITEMS || !is_idle(outcome));
        Truncated::of(plan.steps.len(), steps.map(|step| self.step(grant, is_predicted, step)))
    }

    fn changes(&self, grant: &Grant, plan: &Plan, outcomes: &Outcomes) -> Truncated<Change> {
        let objects =
            outcomes.changes(plan).flat_map(|(_, written)| written.before.iter().chain(&written.after));
        let is_small = objects.map(|object| object.text().len()).sum::<usize>() <= COMPARED_BYTES;
        let changes = match self.0.as_ref().filter(|_| is_small) {
            Some(secrets) => tenon_preview::changes(grant, plan, outcomes, secrets),
            None => Vec::new(),
        };
        let total = if changes.is_empty() { outcomes.changes(plan).count() } else { changes.len() };
        Truncated::of(total, changes.into_iter())
    }

    fn shadow(&self, Follower { decision, is_candidate, .. }: Follower<'_>, revision: &str) -> Shadow {
        let (grant, outcomes, nothing) = (decision.pass.grant(), decision.predict(), Plan::default());
        let plan = decision.plan.as_ref().unwrap_or(&nothing);
        Shadow {
            role: if is_candidate { Role::Candidate } else { Role::Active },
            revision: revision.into(),
            version: printable(&grant.manifest.version, 100),
            calls: self.calls(Some(&decision.pass)),
            steps: self.steps(grant, plan, &outcomes, true),
            changes: self.changes(grant, plan, &outcomes),
            error: decision.result(&outcomes).error().map(|error| self.error(error)),
        }
    }

    fn line(&self, log: &Log) -> LogLine {
        let text = log
            .fields
            .iter()
            .fold(log.message.clone(), |text, (name, value)| text + " " + name + "=" + value);
        let level = match log.level {
            Level::Trace => "trace",
            Level::Debug => "debug",
            Level::Info => "info",
            Level::Warn => "warn",
            Level::Error => "error",
        };
        LogLine { level: level.into(), text: self.text(&text) }
    }
}

/// The entry for a pass, with JSON of at most [`ENTRY_BYTES`]. `revision` names a module's digest and its grant.
pub(crate) fn of(report: &Report<'_>, revision: impl Fn(&str, &Grant) -> Arc<str>) -> JournalEntry {
    let entry = describe(report, revision);
    let decisions = report.decision.into_iter().chain(report.follower.map(|follower| follower.decision));
    let mut calls = decisions.flat_map(|decision| decision.pass.calls());
    let has_called = calls.any(|(request, reply)| {
        !request.is_safe()
            && matches!(reply, Ok(Response { status: 200..300, .. }) | Err(SendError::Withheld))
    });
    let parts =
        || entry.shadow.iter().map(|it| (&it.changes, &it.error)).chain([(&entry.changes, &entry.error)]);
    let effect = if has_called || parts().any(|(changes, _)| changes.total > 0) {
        Effect::Wrote
    } else if parts().any(|(_, error)| error.is_some()) {
        Effect::Failed
    } else {
        Effect::Idle
    };
    JournalEntry { json: fit(entry), effect }
}

/// Leaves out the changed fields, and then more and more of each list, until the entry is small enough.
fn fit(mut entry: Pass) -> Box<[u8]> {
    let mut items = ITEMS;
    loop {
        let json = serde_json::to_vec(&entry).unwrap_or_default();
        if json.len() <= ENTRY_BYTES || items == 0 {
            // A copy, because shrinking in place would leave a hole behind every entry.
            return json.as_slice().into();
        }
        if entry.changes.items.is_empty() && entry.shadow.iter().all(|it| it.changes.items.is_empty()) {
            items /= 2;
        }
        entry.changes.items.clear();
        entry.reads.items.truncate(items);
        entry.children.items.truncate(items);
        entry.calls.items.truncate(items);
        entry.steps.items.truncate(items);
        entry.events.items.truncate(items);
        entry.log.items.drain(..entry.log.items.len().saturating_sub(items));
        if let Some(shadow) = &mut entry.shadow {
            shadow.changes.items.clear();
            shadow.calls.items.truncate(items);
            shadow.steps.items.truncate(items);
        }
    }
}

/// The Secrets that either revision knew, since one may have copied what only the other still reads.
fn known_secrets<'a>(report: &Report<'a>, no_plan: &'a Plan) -> Secrets<'a> {
    let decisions = report.decision.into_iter().chain(report.follower.map(|it| it.decision));
    let of = |it: &'a Decision| it.pass.known_secrets(it.plan.as_ref().unwrap_or(no_plan));
    decisions.map(of).collect()
}

fn children(report: &Report<'_>, parent: &Object) -> Truncated<Reference> {
    let (is_child, mut all) = (|it: &Object| it.controller() == Some(parent.uid()), BTreeSet::new());
    let name = |source: &Source, key: &Key| {
        Reference::to(report.grant, &Target { source: source.clone(), key: key.clone() })
    };
    for (query, answer) in report.pass().into_iter().flat_map(pass::Pass::answers) {
        let found = answer.as_deref().unwrap_or_default().iter().filter(|it| is_child(it));
        all.extend(found.map(|child| name(&query.source, child.key())));
    }
    let writes = report.written().filter(|_| !report.dry_run).into_iter();
    for (step, written) in writes.flat_map(|(plan, outcomes)| outcomes.changes(plan)) {
        let target = Reference::to(report.grant, &step.target);
        match &written.after {
            Some(after) if is_child(after) => all.insert(target),
            None if !written.request.is_deletion() => continue,
            _ => all.remove(&target),
        };
    }
    Truncated::of(all.len(), all.into_iter())
}

fn describe(report: &Report<'_>, revision: impl Fn(&str, &Grant) -> Arc<str>) -> Pass {
    let nothing = (Plan::default(), Outcomes::default());
    let (plan, outcomes) = report.written().unwrap_or((&nothing.0, &nothing.1));
    let secrets = known_secrets(report, &nothing.0);
    let redactor = Redactor(Some(secrets).filter(|secrets| secrets.bytes() <= SEARCHED_BYTES));

    let answers = || report.pass().into_iter().flat_map(pass::Pass::answers);
    let mut reads = Truncated::of(answers().count(), answers().map(|answer| redactor.read(report, answer)));
    reads.items.sort_unstable_by(|a, b| a.query.cmp(&b.query));
    let events = outcomes.events(plan).map(|event| Event {
        r#type: if event.warning { "Warning" } else { "Normal" }.into(),
        reason: redactor.0.as_ref().map_or_else(|| REDACTED.into(), |secrets| secrets.name(&event.reason)),
        message: redactor.text(&event.message),
    });
    let logs = report.pass().map_or(&[][..], |pass| &pass.telemetry.logs);
    let subject = report.pass().and_then(|pass| pass.input().subject.as_ref()?.object.as_ref());
    let now = Timestamp::now();
    Pass {
        at: now.checked_sub(report.started.elapsed()).unwrap_or(now),
        seconds: (report.ended - report.started).as_secs_f64(),
        revision: revision(report.digest, report.grant).to_string(),
        version: printable(&report.grant.manifest.version, 100),
        dry_run: report.dry_run,
        woken_by: report.woken_by.iter().map(ToString::to_string).collect(),
        resource_version: subject.map(|object| object.version().to_string()),
        reads,
        children: subject.map(|parent| children(report, parent)).unwrap_or_default(),
        calls: redactor.calls(report.pass()),
        steps: redactor.steps(report.grant, plan, outcomes, report.dry_run),
        changes: redactor.changes(report.grant, plan, outcomes),
        events: Truncated::of(outcomes.events(plan).count(), events),
        log: Truncated::of(
            logs.len(),
            logs[logs.len().saturating_sub(ITEMS)..].iter().map(|log| redactor.line(log)),
        ),
        result: report.result.as_str().into(),
        error: report.result.error().map(|error| redactor.error(error)),
        next_in_seconds: report.next_in.map(|wait| wait.as_secs_f64()),
        shadow: report.follower.map(|it| redactor.shadow(it, &revision(it.digest, it.decision.pass.grant()))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_large_shadow_is_cut_to_the_size_of_an_entry() {
        let call = json!({"method": "GET", "url": "x".repeat(TEXT_BYTES), "error": "y".repeat(TEXT_BYTES)});
        let (none, calls) =
            (json!({"items": [], "total": 0}), json!({"items": vec![call; ITEMS], "total": ITEMS}));
        let shadow = json!({
            "role": "candidate", "revision": "b", "version": "2", "calls": calls, "steps": none, "changes": none,
        });
        let pass = json!({
            "at": "2026-01-01T00:00:00Z", "seconds": 0, "revision": "a", "version": "1", "dryRun": false,
            "wokenBy": [], "result": "done", "shadow": shadow,
            "reads": none, "calls": none, "steps": none, "changes": none, "events": none, "log": none,
        });
        let json = fit(serde_json::from_value(pass).unwrap());
        let kept = serde_json::from_slice::<Pass>(&json).unwrap().shadow.unwrap().calls;
        assert!(json.len() <= ENTRY_BYTES);
        assert_eq!((kept.items.len(), kept.total), (8, ITEMS));
    }
}

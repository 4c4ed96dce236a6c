//! Carrying out one step.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::{Value, json};

use super::{
    Api, ApiError, Outcome, Reason, Reply, Request, Written, applied,
    apply::Applier,
    lower::{Lowered, guarded, lower},
    outcome::Ending,
    owners::Owners,
    undeclared::general_path,
};
use crate::{
    Grant, Object, json,
    plan::{Change, Known, Step},
};

/// Deletions to send for one step, while the object changes in ways that do not matter to it.
const DELETE_ATTEMPTS: usize = 4;

pub(super) struct Writer<'a, A> {
    pub(super) grant: &'a Grant,
    pub(super) api: &'a A,
    pub(super) owners: &'a Owners<'a>,
    pub(super) parent: Option<&'a Object>,
    pub(super) step: &'a Step,
}

fn ending(outcome: Outcome, left_as: Known) -> Ending {
    Ending { outcome, left_as, unknown_fields: BTreeSet::new(), is_early: false }
}

impl<A: Api> Writer<'_, A> {
    pub(super) async fn run(&self, mut known: Known) -> Ending {
        if !matches!(known, Known::Unread) {
            return self.attempt(known).await;
        }
        // Only the object can say whether it is kept.
        let (target, is_delete) = (&self.step.target, matches!(self.step.change, Change::Delete(_)));
        if (is_delete || matches!(self.step.change, Change::Evict)) && !A::IS_REHEARSAL {
            let must_try = is_delete && !self.grant.kind(&target.source).is_readable();
            let found =
                if must_try { self.api.try_deletion(target).await } else { self.api.refresh(target).await };
            match found {
                Ok(Some(live)) if live.is_kept() => return ending(Outcome::Kept(live.uid().into()), known),
                Ok(Some(live)) if !must_try => known = Known::Present(live),
                // Evicting needs no right to read.
                Err(error) if error.code != 403 => return ending(Outcome::Failed(error), known),
                _ => {}
            }
        }
        Ending { left_as: Known::Unread, ..self.attempt(known).await }
    }

    async fn attempt(&self, mut known: Known) -> Ending {
        let (api, step, kind) = (self.api, self.step, self.grant.kind(&self.step.target.source));
        let mut attempts = 0;
        loop {
            let request = match lower(step, &known, self.parent) {
                Lowered::Send(request) => request,
                Lowered::Nothing(unknown_fields) => {
                    return Ending { unknown_fields, ..ending(Outcome::Unchanged, known) };
                }
                Lowered::End(Outcome::Failed(error)) if matches!(&known, Known::Present(live) if !kind.selector.matches(live)) =>
                {
                    return ending(self.hidden(error), known);
                }
                Lowered::End(outcome) => return ending(outcome, known),
            };
            let before = if let Known::Present(object) = &known { Some(object.clone()) } else { None };
            if let Some(outcome) = self.owners.objection(api, step, before.as_deref()).await {
                return ending(outcome, known);
            }
            let reply = match (&request, &step.change) {
                (Request::Apply(body), Change::Apply { object: desired, .. }) => {
                    Applier {
                        api,
                        target: &step.target,
                        desired,
                        definition: step.definition.as_deref(),
                        body: body.clone(),
                        live: before.clone(),
                    }
                    .send()
                    .await
                }
                _ => api.write(&step.target, before.as_ref(), &request).await,
            };
            let error = match reply {
                Ok(reply) => {
                    // A deletion that was sent again was made for a version that the pass never saw.
                    let is_unseen = request.is_deletion() && attempts > 0;
                    let mut ending = self.succeeded(Written { request, before, after: None }, reply).await;
                    if is_unseen && matches!(ending.left_as, Known::Present(_)) {
                        ending.left_as = Known::Outdated;
                    }
                    return ending;
                }
                Err(error) => error,
            };
            attempts += 1;
            let is_missing = error.code == 404 && !step.makes();
            if !is_missing && error.code != 409 {
                return ending(Outcome::Failed(error), known);
            }
            if !kind.is_readable() && before.is_none() {
                // A create also gets a 409 when it loses a race to update a quota.
                let is_done = is_missing || error.reason == Reason::AlreadyExists;
                return ending(if is_done { Outcome::Unchanged } else { Outcome::Conflict }, known);
            }
            // Fetching the object lets the next pass start at once, instead of racing the watch.
            let is_it = |live: &Object| before.as_ref().is_none_or(|before| before.uid() == live.uid());
            match api.refresh(&step.target).await {
                Err(_) => return ending(Outcome::Failed(error), known),
                Ok(None) if is_missing || request.is_deletion() => {
                    return ending(Outcome::Unchanged, Known::Absent);
                }
                Ok(Some(live)) if is_missing && is_it(&live) => return ending(Outcome::Failed(error), known),
                // A deletion names a version only so that it cannot pass a new mark or a new controller.
                Ok(Some(live))
                    if request.is_deletion()
                        && attempts < DELETE_ATTEMPTS
                        && !matches!(step.change, Change::Delete(how) if how.is_exact)
                        && before.as_ref().is_some_and(|before| {
                            is_it(&live)
                                && before.version() != live.version()
                                && before.controller() == live.controller()
                        }) =>
                {
                    known = Known::Present(live);
                }
                // The kind's selector hides this object from every pass, so another one would not help.
                Ok(Some(live)) if step.makes() && before.is_none() && !kind.selector.matches(&live) => {
                    if matches!(request, Request::Create(_)) {
                        let error = ApiError { message: "it already exists".into(), ..error };
                        return ending(self.hidden(error), known);
                    }
                    known = Known::Present(live);
                }
                Ok(_) => return ending(Outcome::Conflict, known),
            }
        }
    }

    /// A failure because of an object that the policy takes to be absent.
    fn hidden(&self, error: ApiError) -> Outcome {
        let selector = &self.grant.kind(&self.step.target.source).selector;
        let message = format!(
            "{error}; the policy cannot see it, because its labels do not match the kind's selector, {selector}"
        );
        Outcome::Failed(ApiError { message, ..error })
    }

    async fn succeeded(&self, mut written: Written, reply: Reply) -> Ending {
        let target = &self.step.target;
        let (object, unknown_fields) = match reply {
            Reply::Gone => return ending(Outcome::Changed(written.into()), Known::Absent),
            Reply::Accepted => {
                if self.grant.kind(&target.source).is_readable() {
                    // The write stands whether or not this succeeds; the watch then tells the rest.
                    written.after = self.api.refresh(target).await.ok().flatten();
                }
                return ending(Outcome::Changed(written.into()), Known::Outdated);
            }
            Reply::Object { object, unknown_fields } => {
                (object, unknown_fields.iter().map(|path| general_path(path)).collect())
            }
        };
        let is_same = written.before.as_ref().is_some_and(|before| before.text() == object.text());
        let is_early =
            !self.step.expects_unknown(&unknown_fields) || self.step.status_was_ignored(&written, &object);
        let object = if is_early { object } else { self.accept_differences(object).await };
        written.after = Some(object.clone());
        Ending {
            outcome: if is_same { Outcome::Unchanged } else { Outcome::Changed(written.into()) },
            left_as: Known::Present(object),
            unknown_fields,
            is_early,
        }
    }

    /// Notes on an applied object how the API server's copy differs from what was sent.
    async fn accept_differences(&self, object: Arc<Object>) -> Arc<Object> {
        let Self { api, step, .. } = *self;
        if let Change::Apply { object: desired, .. } = &step.change
            && let Some(acceptance) = applied::acceptance(desired, &object, step.definition.as_deref())
            // If this is lost, the next pass applies again and comes back here.
            && let Ok(Reply::Object { object, .. }) =
                api.write(&step.target, Some(&object), &guarded(acceptance, None, &object)).await
        {
            return object;
        }
        object
    }
}

impl Step {
    /// Whether a new status had no effect, although the kind is not known to have a subresource for it.
    fn status_was_ignored(&self, written: &Written, after: &Object) -> bool {
        let definition = self.definition.as_deref().filter(|it| !it.has_status);
        let Some(body) =
            written.request.body().filter(|it| definition.is_some() && it.get("status").is_some())
        else {
            return false;
        };
        let before = written.before.as_ref().and_then(|it| it.field::<Value>("/status"));
        let mut expected = json!({"status": before});
        json::merge(&mut expected, &json!({"status": body["status"]}));
        self.schema().map(|schema| schema.prune(&mut expected));
        after.field("/status") == before && !json::same(&expected["status"], &before.unwrap_or_default())
    }

    /// Whether the kind's schema, as the host has it, agrees that these fields are unknown.
    fn expects_unknown(&self, paths: &BTreeSet<String>) -> bool {
        let mut paths =
            paths.iter().filter(|path| !path.split('.').any(|name| name == "metadata")).peekable();
        let Some(schema) = paths.peek().and(self.schema()) else { return true };
        let mut body = match &self.change {
            Change::Apply { object: body, .. } | Change::Patch { patch: body, .. } => body.clone(),
            Change::SetStatus { status, .. } => json!({"status": status}),
            _ => return true,
        };
        let expected = schema.prune(&mut body);
        paths.all(|path| expected.contains(path))
    }
}

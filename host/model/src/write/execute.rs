//! Running a plan's steps: each once its predecessors have succeeded, several at a time.

use std::collections::BTreeSet;

use futures::{StreamExt, stream::FuturesUnordered};

use super::{
    Api, ApiError, Outcome, Outcomes, Reply, Request, Written, applied, fallback,
    lower::{Lowered, guarded, lower},
    verbatim,
};
use crate::{
    Grant,
    plan::{Change, Known, Plan, Step},
};

/// Requests in flight for one plan. Passes run side by side too, so this need not be large.
const WIDTH: usize = 8;

/// Carries out a plan. A failed step stops only the steps that come after it. Nothing is ever sent twice.
pub async fn execute(grant: &Grant, plan: &Plan, api: &impl Api) -> Outcomes {
    let steps = &plan.steps;
    let mut waiting_for: Vec<usize> = steps.iter().map(|step| step.after.len()).collect();
    let mut followers = vec![Vec::new(); steps.len()];
    for (index, step) in steps.iter().enumerate() {
        step.after.iter().for_each(|earlier| followers[*earlier].push(index));
    }
    let mut ready: BTreeSet<usize> = (0..steps.len()).filter(|index| waiting_for[*index] == 0).collect();
    let mut outcomes = vec![Outcome::Skipped; steps.len()];
    let mut left_as = vec![Known::Unread; steps.len()];
    let mut running = FuturesUnordered::new();
    loop {
        while running.len() < WIDTH
            && let Some(index) = ready.pop_first()
        {
            let step = &steps[index];
            // A guarded write's reply is the only newer version that the pass can vouch for.
            let known = match (step.previous.map(|previous| &left_as[previous]), &step.known) {
                (None | Some(Known::Unread), own) | (_, own @ Known::Unread) => own.clone(),
                (Some(carried), _) => carried.clone(),
            };
            running.push(async move { (index, Writer { grant, api, step }.run(known).await) });
        }
        let Some((index, (outcome, known))) = running.next().await else { break };
        if matches!(outcome, Outcome::Unchanged | Outcome::Changed(_)) {
            for follower in &followers[index] {
                waiting_for[*follower] -= 1;
                if waiting_for[*follower] == 0 {
                    ready.insert(*follower);
                }
            }
        }
        (outcomes[index], left_as[index]) = (outcome, known);
    }
    let mut outcomes = Outcomes(outcomes);
    let last_left = |index: usize| {
        let earlier = std::iter::successors(steps[index].previous, |previous| steps[*previous].previous);
        let mut versions = earlier.map(|previous| &left_as[previous]);
        versions.find(|known| !matches!(known, Known::Unread)).unwrap_or(&steps[index].known).clone()
    };
    if let Some((index, step)) = fallback::replacement(grant, plan, &outcomes, last_left) {
        outcomes.0[index] = match (Writer { grant, api, step: &step }).run(step.known.clone()).await.0 {
            Outcome::Changed(written) => Outcome::Replaced(written),
            Outcome::Unchanged => Outcome::Skipped,
            failed => failed,
        };
    }
    outcomes
}

struct Writer<'a, A> {
    grant: &'a Grant,
    api: &'a A,
    step: &'a Step,
}

impl<A: Api> Writer<'_, A> {
    /// Returns how the step ended, and what a later step may assume about its target.
    async fn run(&self, mut known: Known) -> (Outcome, Known) {
        let kind = self.grant.kind(&self.step.target.source);
        loop {
            let request = match lower(&self.step.change, &known) {
                Lowered::Nothing => return (Outcome::Unchanged, known),
                Lowered::Outdated => return (Outcome::Conflict, known),
                Lowered::NotOurs(why) => return (Outcome::Failed(ApiError::new(409, "NotOurs", why)), known),
                Lowered::Send(request) => request,
            };
            let before = if let Known::Present(object) = &known { Some(object.clone()) } else { None };
            let error = match self.api.write(&self.step.target, before.as_ref(), &request).await {
                Ok(reply) => {
                    return self.succeeded(Written { request, before, after: None }, reply, &known).await;
                }
                Err(error) => error,
            };
            let makes = matches!(request, Request::Apply(_) | Request::Create(_));
            let is_missing = error.code == 404 && !makes;
            if !is_missing && error.code != 409 {
                return (Outcome::Failed(error), known);
            }
            if !kind.is_readable() {
                // A create also gets a 409 when it loses a race to update a quota.
                let is_done = is_missing || error.reason == "AlreadyExists";
                return (if is_done { Outcome::Unchanged } else { Outcome::Conflict }, known);
            }
            // Fetching the object lets the next pass start at once, instead of racing the watch.
            match self.api.refresh(&self.step.target).await {
                Err(_) => return (Outcome::Failed(error), known),
                Ok(None) if is_missing => return (Outcome::Unchanged, Known::Absent),
                Ok(Some(live))
                    if is_missing && before.as_ref().is_none_or(|before| before.uid() == live.uid()) =>
                {
                    return (Outcome::Failed(error), known);
                }
                // The kind's selector hides this object from every pass, so another one would not help.
                Ok(Some(live)) if makes && before.is_none() && !kind.selector.matches(&live) => {
                    if matches!(request, Request::Create(_)) {
                        return (Outcome::Failed(error), known);
                    }
                    known = Known::Present(live);
                }
                Ok(_) => return (Outcome::Conflict, known),
            }
        }
    }

    async fn succeeded(&self, mut written: Written, reply: Reply, known: &Known) -> (Outcome, Known) {
        let target = &self.step.target;
        let was_guarded = !matches!(known, Known::Unread);
        let left_as = match reply {
            Reply::Gone => Known::Absent,
            Reply::Accepted => {
                if self.grant.kind(&target.source).is_readable() {
                    // The write stands whether or not this succeeds; the watch then tells the rest.
                    written.after = self.api.refresh(target).await.ok().flatten();
                }
                Known::Outdated
            }
            Reply::Object(mut object) => {
                let is_same = written.before.as_ref().is_some_and(|before| before.text() == object.text());
                if let Change::Apply { object: desired, .. } = &self.step.change
                    && !verbatim::holds(object.text(), desired)
                    && let Some(acceptance) = applied::normalization(desired, &object.value())
                    // If this is lost, the next pass applies again and comes back here.
                    && let Ok(Reply::Object(accepted)) =
                        self.api.write(target, Some(&object), &guarded(acceptance, None, &object)).await
                {
                    object = accepted;
                }
                if is_same {
                    return (Outcome::Unchanged, Known::Present(object));
                }
                written.after = Some(object.clone());
                // A delete is guarded by UID only, so its reply may hold changes that the pass never saw.
                let unseen = matches!(written.request, Request::Delete { .. })
                    && written
                        .before
                        .as_ref()
                        .is_some_and(|before| before.finalizers() != object.finalizers());
                if unseen { Known::Outdated } else { Known::Present(object) }
            }
        };
        (Outcome::Changed(Box::new(written)), if was_guarded { left_as } else { Known::Unread })
    }
}

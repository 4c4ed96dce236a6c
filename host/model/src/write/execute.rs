//! Running a plan's steps: each once its predecessors have succeeded, several at a time.

use std::collections::BTreeSet;

use futures::{StreamExt, stream::FuturesUnordered};

use super::{Api, Outcome, Outcomes, fallback, owners::Owners, step::Writer};
use crate::{
    Grant,
    plan::{Known, Plan},
    secrets::Secrets,
};

/// Requests in flight for one plan. Passes run side by side too, so this need not be large.
const WIDTH: usize = 8;

/// Carries out a plan. A failed step stops only the steps that come after it. Nothing that may have taken
/// effect is sent twice.
pub async fn execute(grant: &Grant, plan: &Plan, api: &impl Api) -> Outcomes {
    let (steps, owners, parent) =
        (&plan.steps, &Owners::new(grant, plan.parent.as_ref()), plan.parent.as_deref());
    let mut waiting_for: Vec<usize> = steps.iter().map(|step| step.after.len()).collect();
    let mut followers = vec![Vec::new(); steps.len()];
    for (index, step) in steps.iter().enumerate() {
        step.after.iter().for_each(|earlier| followers[*earlier].push(index));
    }
    let mut ready: BTreeSet<usize> = (0..steps.len()).filter(|index| waiting_for[*index] == 0).collect();
    let (mut outcomes, secrets) = (Outcomes::all_skipped(plan), Secrets::of_plan(grant, plan));
    let mut left_as = vec![Known::Unread; steps.len()];
    // An object that was cut to one alias's fields cannot stand in for what another holds.
    let carry = |from: usize, left: &Known, to: usize| {
        let [had, needs] = [from, to].map(|index| &grant.kind(&steps[index].target.source).fields);
        match (left, &steps[to].known) {
            _ if had.is_none() || had == needs => left.clone(),
            (Known::Present(left), Known::Present(own)) if left.version() == own.version() => {
                steps[to].known.clone()
            }
            (Known::Present(_), _) => Known::Outdated,
            _ => left.clone(),
        }
    };
    let mut running = FuturesUnordered::new();
    loop {
        while running.len() < WIDTH
            && let Some(index) = ready.pop_first()
        {
            let step = &steps[index];
            // A guarded write's reply is the only newer version that the pass can vouch for.
            let known =
                match (step.previous.map(|previous| carry(previous, &left_as[previous], index)), &step.known)
                {
                    (None | Some(Known::Unread), own) | (_, own @ Known::Unread) => own.clone(),
                    (Some(carried), _) => carried,
                };
            running
                .push(async move { (index, Writer { grant, api, owners, parent, step }.run(known).await) });
        }
        let Some((index, mut ending)) = running.next().await else { break };
        if ending.outcome.is_success() {
            for follower in &followers[index] {
                waiting_for[*follower] -= 1;
                if waiting_for[*follower] == 0 {
                    ready.insert(*follower);
                }
            }
        }
        outcomes.note(grant, plan, &secrets, index, &mut ending);
        left_as[index] = ending.left_as;
    }

    let last_left = |index: usize| {
        let earlier = std::iter::successors(steps[index].previous, |previous| steps[*previous].previous);
        let mut versions = earlier.map(|previous| carry(previous, &left_as[previous], index));
        versions.find(|known| !matches!(known, Known::Unread)).unwrap_or_else(|| steps[index].known.clone())
    };
    if let Some((index, step)) = fallback::replacement(grant, plan, &outcomes, last_left) {
        let mut ending = Writer { grant, api, owners, parent, step: &step }.run(step.known.clone()).await;
        ending.outcome = match ending.outcome {
            Outcome::Changed(written) => Outcome::Replaced(written),
            Outcome::Unchanged => Outcome::Skipped,
            failed => failed,
        };
        outcomes.note(grant, plan, &secrets, index, &mut ending);
    }
    outcomes
}

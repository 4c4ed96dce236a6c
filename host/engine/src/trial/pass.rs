//! One pass of a trial: who leads, and having the other one decide too.

use std::{sync::Arc, time::Duration};

use tenon_model::{
    Decision,
    json::digest,
    pass::{Input, Subject, View},
};

use super::{
    Comparison, Trial,
    calls::CallGuard,
    follower::{FollowerView, Observed},
    stage::{Finding, ObjectResult},
    suspicion::QUIET,
};
use crate::{Revision, decision::fresh_input, queue::Job, reader::Reader};

pub(crate) struct TrialPass<'a> {
    pub(super) trial: &'a Trial,
    pub(super) job: &'a Job,
    pub(crate) lead: &'a Arc<Revision>,
    pub(crate) follower: &'a Arc<Revision>,
    pub(crate) candidate_leads: bool,
    is_in_share: bool,
    round: usize,
}

/// The follower's watches are down, or the trial is over.
struct Unavailable;

/// Whether the object with this UID is among the first `percent`. A larger share includes every smaller one.
pub(super) fn is_in_share(uid: &str, percent: u8) -> bool {
    u32::from_str_radix(&digest(uid.into())[..8], 16).is_ok_and(|hash| hash % 100 < percent.into())
}

impl Trial {
    /// `None` once the candidate is rejected.
    pub(crate) fn pass<'a>(&'a self, active: &'a Arc<Revision>, job: &'a Job) -> Option<TrialPass<'a>> {
        let object =
            || [&self.candidate, active].into_iter().find_map(|revision| revision.subject(job)?.object);
        let is_in_share = match self.percent {
            0 => false,
            100.. => true,
            percent => object().is_some_and(|object| is_in_share(object.uid(), percent)),
        };
        let stage = self.stage.lock();
        let (candidate_leads, round) = (is_in_share && !stage.taken_back.contains_key(job), stage.round);
        let (lead, follower) =
            if candidate_leads { (&self.candidate, active) } else { (active, &self.candidate) };
        (!self.is_rejected()).then_some(TrialPass {
            trial: self,
            job,
            lead,
            follower,
            candidate_leads,
            is_in_share,
            round,
        })
    }
}

impl TrialPass<'_> {
    /// An object that only the follower's watch shows has not been deleted, unless the lead has seen it before.
    pub(crate) fn is_for_lead(&self, subject: &Subject, has_seen_object: bool) -> bool {
        subject.object.is_some()
            || has_seen_object
            || self.follower.subject(self.job).is_none_or(|it| it.object.is_none())
    }

    /// What the lead sees. A candidate's calls that change things are sent only while it is allowed them.
    pub(crate) fn view(&self, reader: Arc<Reader>, input: &Input) -> Arc<dyn View> {
        if !self.candidate_leads {
            return reader;
        }
        let active = (self.follower.clone(), self.follower_input(input));
        Arc::new(CallGuard::new(reader, active, self.trial.rollout.clone()))
    }

    /// For an object that is gone, or that gets no passes.
    pub(crate) fn forget(&self) {
        self.finish(None);
    }

    pub(super) fn finish(&self, result: Option<ObjectResult>) {
        self.trial.stage.lock().finish(self.job, self.round, result);
    }

    /// How soon the object must have another pass for the stage to go on.
    pub(crate) fn retry_in(&self) -> Option<Duration> {
        let stage = self.trial.stage.lock();
        let taken_back = stage.taken_back.get(self.job);
        if self.is_in_share && self.candidate_leads == taken_back.is_some() {
            return Some(Duration::ZERO);
        }
        (stage.stuck.contains_key(self.job) || taken_back.is_some_and(Option::is_some)).then_some(QUIET)
    }

    /// For an object that the lead makes no pass over.
    pub(crate) async fn without_lead(&self) {
        let subject = self
            .follower
            .subject(self.job)
            .filter(|it| it.object.as_deref().is_some_and(|it| !it.is_paused()));
        let Some((subject, input)) = subject.zip(fresh_input().ok()) else { return self.forget() };
        match self.follow(Some(Input { subject: Some(subject), ..input }), Observed::default()).await {
            Ok(followed) => self.judge(None, followed).into_iter().for_each(|it| self.conclude(&it)),
            Err(Unavailable) => self.miss(),
        }
    }

    /// Has the follower decide too. Returns `None` if the lead's plan must not be carried out.
    pub(crate) async fn compare(&self, lead: &Decision) -> Option<Comparison> {
        match self.follow(self.follower_input(lead.pass.input()), Observed::of(&lead.pass)).await {
            // An outage says nothing about a canary. Its pass is made again once the watches are back.
            _ if self.candidate_leads && !self.lead.is_synced() => None,
            Ok(followed) => self.judge(Some(lead), followed),
            Err(Unavailable) if self.candidate_leads => None,
            Err(Unavailable) => {
                self.miss();
                Some(Comparison::default())
            }
        }
    }

    /// The lead's input, with the follower's subject at the very version that the lead had.
    fn follower_input(&self, input: &Input) -> Option<Input> {
        let (led, mut subject) = (input.subject.as_ref()?, self.follower.subject(self.job)?);
        let primary = |revision: &Revision, subject: &Subject| {
            let grant = &revision.spec.grant;
            let kind = grant.kind(&grant.manifest.primary_source(subject.controller));
            (kind.of(), kind.selector.clone(), kind.fields.clone())
        };
        if primary(self.follower, &subject) == primary(self.lead, led) {
            subject.object = led.object.clone();
        }
        let controller = &self.follower.spec.grant.manifest.controllers[subject.controller];
        let is_claimed =
            subject.object.as_ref().map_or(led.object.is_none(), |object| controller.claims(object));
        is_claimed.then(|| Input { subject: Some(subject), ..input.clone() })
    }

    /// The follower's decision, if it has an `input` to decide on.
    async fn follow(
        &self,
        input: Option<Input>,
        observed: Observed,
    ) -> Result<Option<Decision>, Unavailable> {
        let Some(input) = input else { return Ok(None) };
        let rollout = &self.trial.rollout;
        let decide = async {
            let _turn = rollout.followers.acquire().await;
            FollowerView::decide(self.follower, input, self.lead, observed).await
        };
        let decision = rollout.rejected.run_until_cancelled(decide).await;
        decision.filter(|_| self.follower.is_synced()).map(Some).ok_or(Unavailable)
    }

    fn miss(&self) {
        self.trial.stage.lock().has_gaps = true;
        self.finish(Some(ObjectResult { finding: Finding::Inconclusive, is_led: false, is_sample: false }));
    }
}

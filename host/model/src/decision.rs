//! The half of a pass that changes nothing: asking a guest for its plan, and checking the answer.

use futures::future::BoxFuture;
use jiff::Timestamp;

use crate::{
    FailureCause, Key, PassError, PassResult,
    http::{Incoming, Response, SendError},
    pass::Pass,
    plan::Plan,
    write::{self, Api, Outcomes},
};

/// A call into a guest. The pass comes back however the call ends, with its reads and its log.
pub type GuestCall<'a, T> = BoxFuture<'a, (Pass, Result<T, PassError>)>;

/// A policy's code: a compiled module in the sandbox, or native code in a test.
pub trait Guest: Send + Sync {
    /// Calls the `reconcile` export.
    fn reconcile<'a>(&'a self, pass: Pass, controller: &'a str, key: &'a Key) -> GuestCall<'a, ()>;

    /// Calls the `server` export.
    fn handle(&self, pass: Pass, _: Incoming) -> GuestCall<'_, Response> {
        Box::pin(async { (pass, Err(FailureCause::Error.with("serves no HTTP requests"))) })
    }

    /// Whether it has a `server` export.
    fn serves(&self) -> bool {
        false
    }

    /// `sha256:` and the hash of the module. Native code has none.
    fn digest(&self) -> &str {
        ""
    }

    /// How many of one policy's calls may run at once.
    fn max_concurrency(&self) -> usize {
        usize::MAX
    }
}

/// A closure reconciles by calling the pass directly.
impl<F: Fn(&mut Pass) -> Result<(), PassError> + Send + Sync> Guest for F {
    fn reconcile<'a>(&'a self, mut pass: Pass, _: &'a str, _: &'a Key) -> GuestCall<'a, ()> {
        let ran = self(&mut pass);
        Box::pin(async { (pass, ran) })
    }
}

/// What a guest made of one object. None of its text holds the value of a Secret.
pub struct Decision {
    /// Its input, reads, calls and log.
    pub pass: Pass,
    /// The checked plan, or why there is none.
    pub plan: Result<Plan, PassError>,
}

impl Decision {
    /// Has `guest` reconcile the subject of `pass`.
    pub async fn make(guest: &dyn Guest, pass: Pass) -> Self {
        let Some(subject) = &pass.input().subject else {
            return Self::finish(pass, Err(FailureCause::Host.with("there is no object to reconcile")));
        };
        let (manifest, index, key) = (pass.grant().manifest.clone(), subject.controller, subject.key.clone());
        let call = |pass| guest.reconcile(pass, &manifest.controllers[index].name, &key);
        let (mut pass, mut ran) = call(pass).await;
        if ran.is_ok() && pass.start_over() {
            (pass, ran) = call(pass).await;
        }
        Self::finish(pass, ran)
    }

    /// Checks the plan of a guest that has returned, and hides the values of Secrets in all that it said.
    pub fn finish(mut pass: Pass, ran: Result<(), PassError>) -> Self {
        let refused = |refusal| FailureCause::Refused.with(format_args!("plan refused: {refusal}"));
        let mut plan = ran.and_then(|()| pass.finish().map_err(refused));
        pass.redact(&mut plan);
        Self { pass, plan }
    }

    /// Carries out the plan, if there is one.
    pub async fn execute(&self, api: &impl Api) -> Outcomes {
        match &self.plan {
            Ok(plan) => write::execute(self.pass.grant(), plan, api).await,
            Err(_) => Outcomes::default(),
        }
    }

    /// What [`Self::execute`] would send, and what would probably come of it.
    pub fn predict(&self) -> Outcomes {
        self.predict_with(&|_, _, _, _| Ok(()), &|_| None)
    }

    /// Like [`Self::predict`], for a caller that knows which writes would be refused, and what selectors hide.
    pub fn predict_with(&self, validate: &write::Validate<'_>, hidden: &write::Hidden<'_>) -> Outcomes {
        let Ok(plan) = &self.plan else { return Outcomes::default() };
        let now = Timestamp::from_second((self.pass.input().now / 1_000_000_000) as i64).unwrap_or_default();
        write::rehearse(self.pass.grant(), plan, &now.to_string(), validate, hidden)
    }

    /// How the pass ends if its plan has these outcomes.
    pub fn result(&self, outcomes: &Outcomes) -> PassResult {
        match &self.plan {
            Ok(plan) => outcomes.result(self.pass.grant(), plan),
            Err(error) => PassResult::Failed(error.clone()),
        }
    }

    /// Whether the guest might have planned otherwise, or not have failed, had all of its calls been sent.
    ///
    /// Any call can fail, so a withheld one is no excuse for a trap, an overrun or a plan beyond the grant.
    pub fn is_cut_short(&self) -> bool {
        self.pass.calls().iter().any(|(_, reply)| *reply == Err(SendError::Withheld))
            && self.plan.as_ref().err().is_none_or(|error| error.cause == FailureCause::Error)
    }
}

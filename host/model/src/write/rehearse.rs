//! Carrying out a plan against nothing.

use std::sync::Arc;

use futures::FutureExt;
use serde_json::Value;

use super::{Api, ApiError, Outcomes, Reason, Reply, Request, execute, predict};
use crate::{
    Grant, Object,
    plan::{Plan, Target},
};

/// Says whether the API server would take a request, given the object before and after it.
pub type Validate<'a> = dyn Fn(&Target, &Request, Option<&Value>, &Value) -> Result<(), ApiError> + Sync + 'a;

/// Gives the object at a target if there is one and its kind's selector hides it.
pub type Hidden<'a> = dyn Fn(&Target) -> Option<Arc<Object>> + Sync + 'a;

/// What a plan would send and, as far as [`predict`] can tell, what would come of it.
pub(crate) fn rehearse(
    grant: &Grant,
    plan: &Plan,
    now: &str,
    validate: &Validate<'_>,
    hidden: &Hidden<'_>,
) -> Outcomes {
    let api = Predictor { grant, now, validate, hidden };
    let mut outcomes = std::pin::pin!(execute(grant, plan, &api));
    // Nothing here waits, but a long plan may yield.
    loop {
        if let Some(outcomes) = outcomes.as_mut().now_or_never() {
            return outcomes;
        }
    }
}

struct Predictor<'a> {
    grant: &'a Grant,
    now: &'a str,
    validate: &'a Validate<'a>,
    hidden: &'a Hidden<'a>,
}

impl Api for Predictor<'_> {
    const IS_REHEARSAL: bool = true;

    async fn write(
        &self,
        target: &Target,
        known: Option<&Arc<Object>>,
        request: &Request,
    ) -> Result<Reply, ApiError> {
        if matches!(request, Request::Create(_) | Request::Apply(_))
            && known.is_none()
            && (self.hidden)(target).is_some()
        {
            return Err(ApiError::new(409, Reason::AlreadyExists, format!("{} already exists", target.key)));
        }
        let before = known.map(|known| known.value());
        let Some(after) = predict(before.clone(), request, self.now) else {
            return Ok(Reply::Gone);
        };
        (self.validate)(target, request, before.as_ref(), &after)?;
        let object = Object::parse(&after.to_string(), &self.grant.kind(&target.source).of());
        object
            .map(|object| Arc::new(object).into())
            .map_err(|error| ApiError::new(422, Reason::Invalid, error.to_string()))
    }

    async fn refresh(&self, target: &Target) -> Result<Option<Arc<Object>>, ApiError> {
        (self.hidden)(target)
            .map(Some)
            .ok_or_else(|| ApiError::new(400, Reason::BadRequest, "a rehearsal gets nothing else"))
    }
}

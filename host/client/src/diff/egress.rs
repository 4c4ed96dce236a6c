//! Which of a module's HTTP calls a diff sends.
//!
//! A call must first pass the policy's own rules, as in the cluster. It then leaves the user's machine, with
//! Secrets read as the user, so it also needs the user's permission: a policy in the cluster cannot give that.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, PoisonError},
};

use futures::future::BoxFuture;
use tenon_engine::Egress;
use tenon_model::http::{Request, Response, SendError};

/// Why a call was not sent, other than that it would change something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocked {
    /// The policy's rules allow a read that the user has not, so it was withheld.
    NeedsPermission,
    /// The user says that it changes nothing, and the policy's rules do not, so it was withheld.
    NotReadOnly,
    /// The policy's rules, or the user's if there is no policy, deny it.
    Denied,
}

pub(super) struct DiffEgress {
    /// The policy's rules, or the user's if there is no policy.
    rules: Arc<dyn Egress>,
    /// What the user has permitted. The first that allows a call sends it.
    permitted: Vec<Arc<dyn Egress>>,
    blocked: Mutex<BTreeSet<Blocked>>,
}

impl DiffEgress {
    pub(super) fn new(user: Arc<dyn Egress>, policy: Option<Arc<dyn Egress>>, trust_policy: bool) -> Self {
        let permitted = [user.clone()].into_iter().chain(policy.clone().filter(|_| trust_policy)).collect();
        Self { rules: policy.unwrap_or(user), permitted, blocked: Mutex::default() }
    }

    pub(super) fn blocked(&self) -> BTreeSet<Blocked> {
        self.blocked.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn note(&self, why: Blocked) {
        self.blocked.lock().unwrap_or_else(PoisonError::into_inner).insert(why);
    }
}

impl Egress for DiffEgress {
    fn allows(&self, namespace: Option<&str>, request: &Request) -> bool {
        self.rules.allows(namespace, request)
    }

    fn is_read_only(&self, request: &Request) -> bool {
        self.rules.is_read_only(request)
    }

    fn send<'a>(
        &'a self,
        namespace: Option<&'a str>,
        _: bool,
        request: Request,
    ) -> BoxFuture<'a, Result<Response, SendError>> {
        if !self.allows(namespace, &request) {
            self.note(Blocked::Denied);
            // This sends nothing, and returns the denial that the module gets in the cluster.
            return self.rules.send(namespace, true, request);
        }
        // A POST is a read only if the policy's rules say so, and also those under which it leaves this machine.
        let mut permitting = self.permitted.iter().filter(|gateway| gateway.allows(namespace, &request));
        if request.is_safe() {
            match permitting.find(|gateway| request.has_safe_method() || gateway.is_read_only(&request)) {
                Some(gateway) => return gateway.send(namespace, true, request),
                None => self.note(Blocked::NeedsPermission),
            }
        } else if permitting.any(|gateway| gateway.is_read_only(&request)) {
            self.note(Blocked::NotReadOnly);
        }
        Box::pin(async { Err(SendError::Withheld) })
    }
}

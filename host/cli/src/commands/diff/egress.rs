//! Keeping an object in the cluster from choosing where the user's machine sends requests and Secrets.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use futures::future::BoxFuture;
use tenon_engine::Egress;
use tenon_model::http::{Request, Response, SendError};

/// Sends what the user's flags allow. What only the policy's rules allow is withheld, unless they are trusted.
pub(super) struct Guarded {
    flags: Arc<dyn Egress>,
    policy: Arc<dyn Egress>,
    is_trusted: bool,
    held_back: AtomicBool,
    denied: AtomicBool,
}

impl Guarded {
    pub(super) fn new(flags: Arc<dyn Egress>, policy: Arc<dyn Egress>, is_trusted: bool) -> Self {
        Self { flags, policy, is_trusted, held_back: false.into(), denied: false.into() }
    }

    /// Whether trusting the policy's rules would have let a call out.
    pub(super) fn has_held_back(&self) -> bool {
        self.held_back.load(Ordering::Relaxed)
    }

    /// Whether there was a call that no rule allows.
    pub(super) fn has_denied(&self) -> bool {
        self.denied.load(Ordering::Relaxed)
    }
}

impl Egress for Guarded {
    fn allows(&self, namespace: Option<&str>, request: &Request) -> bool {
        self.flags.allows(namespace, request) || self.policy.allows(namespace, request)
    }

    fn send<'a>(
        &'a self,
        namespace: Option<&'a str>,
        _: bool,
        request: Request,
    ) -> BoxFuture<'a, Result<Response, SendError>> {
        let gateway = if self.flags.allows(namespace, &request) {
            &self.flags
        } else if !self.policy.allows(namespace, &request) {
            self.denied.store(true, Ordering::Relaxed);
            // It refuses, and says why.
            &self.flags
        } else if self.is_trusted {
            &self.policy
        } else {
            self.held_back.fetch_or(request.is_safe(), Ordering::Relaxed);
            return Box::pin(async { Err(SendError::Withheld) });
        };
        gateway.send(namespace, true, request)
    }
}

//! Answering an HTTP request from the cache.

use std::sync::Arc;

use tenon_model::{
    http::{Incoming, Response},
    pass::Pass,
    printable,
};

use crate::{
    Revision,
    access::Reader,
    decision::{forward_logs, input},
};

impl Revision {
    /// Calls the module's `server` export. It subscribes to nothing, and whatever it plans is dropped.
    pub async fn handle(self: &Arc<Self>, request: Incoming) -> Result<Response, String> {
        let spec = &self.spec;
        let reader = Reader::new(self, None, None);
        let pass = Pass::new(spec.grant.clone(), spec.limits.clone(), input(None)?, Arc::new(reader));
        let about = printable(&format!("{} {}", request.method, request.path), 200);
        let (mut pass, result) = spec.module.handle(pass, request).await;
        forward_logs(&mut pass, &spec.grant.policy, &about);
        result.map_err(|fault| format!("{about}: {fault}"))
    }
}

//! A view of nothing, for calls that must not depend on the cluster.

use futures::future::BoxFuture;

use super::{Answer, View};
use crate::{Query, ReadError, Source, http, plan::Target};

/// Denies every read and call, with this reason.
pub struct Blind(pub &'static str);

impl Blind {
    /// For conversions, which are answered before any watch has synced.
    pub const CONVERSION: Self = Self("a conversion cannot read from the cluster");
}

impl View for Blind {
    fn is_namespaced(&self, _: &Source) -> Option<bool> {
        None
    }

    fn read(&self, _: &Query) -> Answer {
        Err(ReadError::Denied(self.0.into()))
    }

    fn pod_log<'a>(&'a self, _: &'a Target, _: &'a str, _: u32) -> BoxFuture<'a, Result<Vec<u8>, ReadError>> {
        Box::pin(async { Err(ReadError::Denied(self.0.into())) })
    }

    fn send(&self, _: http::Request) -> BoxFuture<'_, Result<http::Response, http::SendError>> {
        Box::pin(async { Err(http::SendError::Denied(self.0.into())) })
    }
}

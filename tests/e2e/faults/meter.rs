//! How much a host is sent, for tests outside the matrix.

use anyhow::Result;
use tenon_tests::{Kind, Launch, Namespace};

use super::proxy::{Proxy, Upstream};

/// A way to the API server that counts the bytes of lists and watches.
pub(crate) struct Meter(Proxy);

impl Meter {
    pub(crate) async fn start(ns: &Namespace) -> Result<Self> {
        Ok(Self(Proxy::start(&ns.cluster, Upstream::new(&ns.cluster)?, None).await?))
    }

    pub(crate) fn route(&self, host: Launch) -> Launch {
        self.0.route(host)
    }

    pub(crate) fn bytes_of(&self, kind: Kind) -> usize {
        self.0.notes().bytes.get(kind.plural).copied().unwrap_or_default()
    }
}

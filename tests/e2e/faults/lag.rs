//! One late watch, for tests outside the matrix.

use anyhow::Result;
use tenon_tests::{Kind, Launch, Namespace};

use super::{
    fault::{Class, Fault, Place},
    proxy::{Proxy, Upstream},
};

/// A way to the API server on which the events of one kind arrive after those of all others.
pub(crate) struct Lag(Proxy);

impl Lag {
    pub(crate) async fn of(ns: &Namespace, kind: Kind) -> Result<Self> {
        let fault = Fault { class: Class::Delay, place: Place::Watch(kind.plural.into()) };
        Ok(Self(Proxy::start(&ns.cluster, Upstream::new(&ns.cluster)?, Some(fault)).await?))
    }

    pub(crate) fn slow(&self, host: Launch) -> Launch {
        host.env("KUBECONFIG", self.0.kubeconfig())
    }

    /// Waits until events have been held back, and none is now.
    pub(crate) async fn until_over(&self) -> Result<()> {
        tenon_tests::eventually("the late events have arrived", async || {
            let notes = self.0.notes();
            anyhow::ensure!(notes.has_hit_watch && notes.is_abreast(), "they have not");
            Ok(())
        })
        .await
    }
}

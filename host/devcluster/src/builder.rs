use futures::future::try_join_all;
use serde_json::Value;

use crate::{ControlPlane, Error};

/// Losing a port is rare, and each attempt picks new ones.
const ATTEMPTS: usize = 5;

/// Configures a [`ControlPlane`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    crds: Vec<Value>,
    nodes: usize,
    controller_manager: bool,
    audit: bool,
    flags: Vec<String>,
}

impl Default for Builder {
    fn default() -> Self {
        Self { crds: Vec::new(), nodes: 0, controller_manager: true, audit: false, flags: Vec::new() }
    }
}

impl ControlPlane {
    /// A builder with no CRDs, no nodes, and the controller manager on.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// Adds CRDs to establish before the controller manager starts. The garbage collector knows these kinds
    /// at once; it can take 45 seconds to notice one that is applied later.
    pub fn crds(mut self, crds: Vec<Value>) -> Self {
        self.crds.extend(crds);
        self
    }

    /// Sets the number of simulated [`nodes`](crate::nodes), named from `node1`. The default is none.
    pub fn nodes(mut self, count: usize) -> Self {
        self.nodes = count;
        self
    }

    /// Sets whether the garbage collector and the controllers of Namespaces, workloads and claims run.
    /// By default they do.
    pub fn controller_manager(mut self, run: bool) -> Self {
        self.controller_manager = run;
        self
    }

    /// Sets whether the API server records every write in [`ControlPlane::audit_log`]. By default it does not.
    pub fn audit(mut self, record: bool) -> Self {
        self.audit = record;
        self
    }

    /// Adds a flag for the API server.
    pub fn api_server_flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Starts the control plane, installing its programs if need be, and returns once all of it works.
    ///
    /// The simulated nodes and the client run on the current Tokio runtime.
    pub async fn start(self) -> Result<ControlPlane, Error> {
        let mut attempt = 1;
        let cluster = loop {
            match ControlPlane::start(self.audit, &self.flags).await {
                Err(error) if error.is_port_taken() && attempt < ATTEMPTS => attempt += 1,
                result => break result?,
            }
        };
        try_join_all(self.crds.iter().map(|crd| cluster.apply(crd))).await?;
        for number in 1..=self.nodes {
            cluster.add_node(&format!("node{number}"), &[]).await?;
        }
        if self.controller_manager {
            cluster.start_controller_manager().await?;
        }
        Ok(cluster)
    }
}

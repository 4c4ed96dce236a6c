//! Graceful scaling of NiFi clusters: a node hands its data to the others before its Pod and disks go.
//!
//! ```text
//! reconcile ─▶ round ─▶ machine     what one node does next; a pure function
//!     │          └────▶ client      NiFi's REST API, at an `endpoint`
//!     └─▶ status, workload          the objects that are read and written
//! ```

mod api;
mod client;
mod decision;
mod endpoint;
mod listing;
mod machine;
mod reconcile;
mod round;
mod settings;
mod status;
mod task;
mod workload;

use tenon_sdk::prelude::*;

use crate::workload::{DISK, DISK_SELECTOR, POD, POD_SELECTOR, SECRET, SERVICE};

fn policy() -> Policy {
    Policy::new("nifi", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("tasks", api::CLUSTER, reconcile::reconcile))
        .uses(api::CLUSTER.can([Can::Status]))
        .uses(POD.can([Can::Read, Can::Delete]).selector(POD_SELECTOR).fields(workload::FIELDS))
        .uses(DISK.can([Can::Read, Can::Delete]).selector(DISK_SELECTOR).fields(workload::FIELDS))
        .uses(SECRET.can([Can::Delete]))
        .uses(SERVICE.can([Can::Delete]))
        .settings::<settings::Settings>()
        .crds(include_str!("../crds.yaml"))
}

tenon_sdk::export!(policy);

#[cfg(test)]
mod tests;

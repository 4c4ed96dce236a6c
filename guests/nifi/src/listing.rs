//! NiFi's own account of its nodes.

use crate::task::spelled;

spelled! {
    /// A node's status in NiFi. Of several nodes at one address, the earliest here is taken for the real one.
    Listed {
        Connected = "CONNECTED",
        Connecting = "CONNECTING",
        Offloading = "OFFLOADING",
        Disconnecting = "DISCONNECTING",
        Disconnected = "DISCONNECTED",
        Offloaded = "OFFLOADED",
    }
}

/// A listed node whose address is one of this cluster's.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) id: i32,
    pub(crate) uuid: String,
    pub(crate) status: Listed,
}

/// The node with this id. One that was rebuilt on empty disks, with other cluster ports, is listed twice.
pub(crate) fn find(members: &[Member], id: i32) -> Option<&Member> {
    members.iter().filter(|member| member.id == id).min_by_key(|member| (member.status, &member.uuid))
}

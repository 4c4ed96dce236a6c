//! The coordinator's rules.

use std::collections::BTreeMap;

use crate::{Node, Reply, Status, rest::Front};

/// Heartbeats that pass before a coordinator that died is replaced.
const ELECTION: u8 = 2;

/// Ways in which a test slows the cluster down or breaks it.
#[derive(Clone, Debug, Default)]
pub struct Quirks {
    /// Nodes stay in `DISCONNECTING`.
    pub linger: bool,
    /// Requests to connect are accepted and ignored, as during a flow election.
    pub ignore_connects: bool,
    /// The most flow files that a node offloads in one heartbeat.
    pub offload_rate: Option<u64>,
    /// The next node to offload misses the change of its status, and never reports the end.
    pub miss_next_offload: bool,
    /// The caller may read but not write.
    pub read_only: bool,
    /// The reply to every PUT and DELETE.
    pub refuse_changes: Option<Reply>,
    /// The reply to everything sent to a node.
    pub replies: BTreeMap<i32, Reply>,
}

/// A cluster. The node with the id 3 has the UUID `u3`, until it is rebuilt.
#[derive(Clone, Debug)]
pub struct Nifi {
    /// What is wrong with it.
    pub quirks: Quirks,
    pub(crate) front: Front,
    pub(crate) nodes: BTreeMap<i32, Node>,
    pub(crate) coordinator: Option<i32>,
    election: u8,
}

impl Nifi {
    /// A cluster with no nodes. They will report themselves as `<name>-<id>-node.<domain>`, on this port.
    pub fn new(name: &str, domain: &str, port: u16) -> Self {
        let front = Front::new(name, domain, port);
        Self { quirks: Quirks::default(), front, nodes: BTreeMap::new(), coordinator: None, election: 0 }
    }

    /// Adds a connected node that holds some data. The first is the coordinator.
    pub fn join(&mut self, id: i32, queued: u64) {
        let node = self.node(id);
        *node = Node::default();
        (node.status, node.running, node.queued) = (Some(Status::Connected), true, queued);
        self.coordinator.get_or_insert(id);
    }

    /// A node. One that is new is stopped, empty and unlisted.
    pub fn node(&mut self, id: i32) -> &mut Node {
        self.nodes.entry(id).or_default()
    }

    /// Every node, listed or not.
    pub fn nodes(&self) -> impl Iterator<Item = (i32, &Node)> {
        self.nodes.iter().map(|(id, node)| (*id, node))
    }

    /// The UUID by which the cluster knows a node.
    pub fn uuid(&self, id: i32) -> String {
        match self.nodes.get(&id).map_or(0, |node| node.rebuilds) {
            0 => format!("u{id}"),
            rebuilds => format!("u{id}-{rebuilds}"),
        }
    }

    /// Makes a node the coordinator.
    pub fn elect(&mut self, id: i32) {
        self.coordinator = Some(id);
    }

    /// One heartbeat: statuses move on, offloading nodes hand data over, and an election proceeds.
    pub fn tick(&mut self) {
        let receiver = self.working().next();
        let mut moved = 0;
        for node in self.nodes.values_mut() {
            node.beat(self.quirks.linger);
            if receiver.is_some() {
                moved += node.hand_over(self.quirks.offload_rate.unwrap_or(u64::MAX));
            }
        }
        if let Some(receiver) = receiver {
            self.node(receiver).queued += moved;
        }
        self.election = self.election.saturating_sub(1);
        if self.coordinator.is_some_and(|id| !self.node(id).is_working()) {
            (self.coordinator, self.election) = (None, ELECTION);
        }
        if self.coordinator.is_none() && self.election == 0 {
            self.coordinator = receiver;
        }
    }

    fn working(&self) -> impl Iterator<Item = i32> {
        self.nodes().filter(|(_, node)| node.is_working()).map(|(id, _)| id)
    }

    /// The outcome of a change to the node `id` that has been made. The coordinator answers once it has told every
    /// node, and it tries a dead one for longer than NiFi waits for that answer.
    fn announce(&self, id: i32) -> Result<(), Reply> {
        let is_dead = |(other, node): (i32, &Node)| other != id && node.status.is_some() && !node.running;
        if self.nodes().any(is_dead) {
            return Err(Reply::new(500, "the coordinator did not answer in time"));
        }
        Ok(())
    }

    /// The refusals that all calls to the node `via` share.
    fn admit(&self, via: i32, changes: bool) -> Result<(), Reply> {
        if let Some(reply) = self.quirks.replies.get(&via) {
            return Err(reply.clone());
        }
        match &self.quirks.refuse_changes {
            _ if !self.nodes.get(&via).is_some_and(Node::is_working) => {
                Err(Reply::new(404, "this node is not connected to a cluster"))
            }
            _ if self.coordinator.is_none() => Err(Reply::new(503, "no coordinator has been elected")),
            _ if changes && self.quirks.read_only => Err(Reply::new(403, "no permission to write")),
            Some(reply) if changes => Err(reply.clone()),
            _ => Ok(()),
        }
    }

    /// The listed nodes, as the node `via` tells them.
    pub fn list(&self, via: i32) -> Result<Vec<(i32, Status)>, Reply> {
        self.admit(via, false)?;
        Ok(self.nodes().filter_map(|(id, node)| Some((id, node.status?))).collect())
    }

    fn listed(&self, via: i32, uuid: &str) -> Result<(i32, Status), Reply> {
        self.admit(via, true)?;
        let found = self.list(via)?.into_iter().find(|(id, _)| self.uuid(*id) == uuid);
        found.ok_or_else(|| Reply::new(404, "no such node"))
    }

    /// Asks for a node to take a status. Returns its id and the status that it has now.
    pub fn update(&mut self, via: i32, uuid: &str, wish: &str) -> Result<(i32, Status), Reply> {
        use Status::*;
        let (id, status) = self.listed(via, uuid)?;
        let connected = self.nodes.values().filter(|node| node.status == Some(Connected)).count();
        let next = match (wish.to_ascii_uppercase().as_str(), status) {
            ("DISCONNECTING", Connected) if connected == 1 => {
                return Err(Reply::new(409, "it is the only connected node"));
            }
            ("DISCONNECTING", _) if self.quirks.linger => Disconnecting,
            ("DISCONNECTING", _) => Disconnected,
            ("OFFLOADING", Offloading | Offloaded) => return Ok((id, status)),
            ("OFFLOADING", Disconnected) => Offloading,
            ("OFFLOADING", _) => return Err(Reply::new(409, "only a disconnected node can be offloaded")),
            ("CONNECTING", _) if !self.quirks.ignore_connects => Connecting,
            _ => return Ok((id, status)),
        };
        self.node(id).set_status(Some(next));
        if next == Offloading && std::mem::take(&mut self.quirks.miss_next_offload) {
            self.node(id).miss_announcement();
        }
        let outcome = self.announce(id);
        if self.coordinator == Some(id) {
            let successor = self.working().next();
            self.coordinator = successor;
        }
        outcome.map(|()| (id, next))
    }

    /// Takes a node off the list.
    pub fn delete(&mut self, via: i32, uuid: &str) -> Result<(), Reply> {
        let (id, Status::Disconnected | Status::Offloaded) = self.listed(via, uuid)? else {
            return Err(Reply::new(409, "only a disconnected or offloaded node can be deleted"));
        };
        self.node(id).status = None;
        self.announce(id)
    }
}

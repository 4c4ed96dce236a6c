//! Pods, disks, entries and the double, with everything that goes wrong among them.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use nifi_double::{Nifi, Quirks, Reply, Status};
use tenon_sdk::prelude::{Result, Timestamp, bail};

use super::nifikop;
use crate::{
    decision::{Cleanup, Next, Node, Pod, Rules},
    round::{Nodes, Round},
    settings::Mode,
    task::{State, Task},
};

/// The node that is added when no wanted one is left to talk to. The storm touches only those below it.
const SPARE: i32 = 5;

#[derive(Clone, Copy, PartialEq)]
enum Disk {
    New,
    /// It has outlived a Pod.
    Used,
    /// It goes with its Pod, and nothing can start on it.
    Doomed,
}

pub(super) struct World {
    pub(super) rules: Rules,
    pub(super) nifi: Nifi,
    pub(super) spec: BTreeSet<i32>,
    pub(super) entries: BTreeMap<i32, Task>,
    pub(super) pods: BTreeMap<i32, Pod>,
    /// The policy remembers nothing, so a restart is some missed passes, or a pass that is cut short.
    pub(super) host_is_down: bool,
    disks: BTreeMap<i32, Disk>,
    random: fastrand::Rng,
    is_stormy: bool,
    steps_without_contact: u32,
}

impl World {
    pub(super) fn new(seed: u64, mode: Mode) -> Self {
        let ids = [0, 1, 2];
        let mut nifi = Nifi::new("demo", "example", 8080);
        ids.iter().for_each(|id| nifi.join(*id, 10));
        Self {
            rules: Rules {
                mode,
                allow_scale_to_zero: false,
                now: Timestamp::UNIX_EPOCH,
                timeout: 300,
                random: 0,
            },
            nifi,
            spec: ids.into(),
            entries: ids.map(|id| (id, Task::bare(State::UpSucceeded))).into(),
            pods: ids.map(|id| (id, Pod::Ready)).into(),
            host_is_down: false,
            disks: ids.map(|id| (id, Disk::New)).into(),
            random: fastrand::Rng::with_seed(seed),
            is_stormy: true,
            steps_without_contact: 0,
        }
    }

    /// True one time in so many, during the storm.
    pub(super) fn fault(&mut self, one_in: u32) -> bool {
        self.is_stormy && self.random.u32(..one_in) == 0
    }

    pub(super) fn disturb(&mut self) {
        let (id, standalone) = (self.random.i32(0..SPARE), self.rules.mode == Mode::Standalone);
        let (on, can_start) = (self.random.u8(..3) == 0, self.can_start(id));
        match self.random.u8(..24) {
            0..=2 => drop(self.spec.insert(id)),
            // NiFiKop deletes every disk of a cluster with no nodes, whatever the policy does.
            3..=5 if standalone || self.spec.len() > 1 => drop(self.spec.remove(&id)),
            6 => self.nifi.node(id).running = false,
            7 | 8 if can_start => self.nifi.node(id).start(),
            9 => drop(self.pods.entry(id).and_modify(|pod| *pod = Pod::Terminating)),
            10 if standalone => self.create_pod(id),
            11 => self.nifi.quirks.linger = on,
            12 => self.nifi.quirks.ignore_connects = on,
            13 => self.nifi.quirks.offload_rate = on.then(|| self.random.u64(..5)),
            14 => self.nifi.quirks.refuse_changes = on.then(|| Reply::new(409, "busy")),
            15 => {
                self.nifi.quirks.replies = on.then(|| (id, Reply::new(500, "broken"))).into_iter().collect()
            }
            16 => self.rules.now += Duration::from_secs(400),
            17 => self.nifi.quirks.miss_next_offload = true,
            _ => {}
        }
        self.host_is_down = if self.host_is_down { !self.fault(4) } else { self.fault(15) };
    }

    /// Ends the faults. The policy never calls a leaving node, so a cluster that has no other needs a new one.
    pub(super) fn calm_down(&mut self) {
        (self.is_stormy, self.host_is_down, self.nifi.quirks) = (false, false, Quirks::default());
        let has_contact = self.nifi.nodes().any(|(id, node)| node.is_working() && self.spec.contains(&id));
        self.steps_without_contact = if has_contact { 0 } else { self.steps_without_contact + 1 };
        if self.steps_without_contact > 10 {
            self.spec.insert(SPARE);
        }
    }

    /// Twenty seconds of Pods starting and stopping, data arriving and heartbeats.
    pub(super) fn advance(&mut self) -> Result<()> {
        self.rules.now += Duration::from_secs(20);
        self.rules.random = self.random.u16(..);
        for id in 0..=SPARE {
            let (is_slow, can_start) = (self.fault(2), self.can_start(id));
            let node = self.nifi.node(id);
            match self.pods.get(&id) {
                _ if is_slow => {}
                None if self.spec.contains(&id) => self.create_pod(id),
                None => {}
                Some(Pod::Terminating) => {
                    node.shut_down();
                    self.pods.remove(&id);
                    self.disks.entry(id).and_modify(|disk| *disk = disk.after_its_pod());
                }
                Some(_) if !node.running && can_start => node.start(),
                Some(_) => drop(self.pods.insert(id, if node.running { Pod::Ready } else { Pod::Unready })),
            }
            if self.disks.get(&id) == Some(&Disk::Doomed) && !self.pods.contains_key(&id) {
                self.delete_disk(id)?;
            }
            let node = self.nifi.node(id);
            node.queued += u64::from(node.is_working());
        }
        self.nifi.tick();
        Ok(())
    }

    fn can_start(&self, id: i32) -> bool {
        self.pods.get(&id).is_some_and(|pod| pod.is_live()) && self.disks.get(&id) != Some(&Disk::Doomed)
    }

    fn create_pod(&mut self, id: i32) {
        if self.pods.contains_key(&id) {
            return;
        }
        self.pods.insert(id, Pod::Unready);
        self.disks.entry(id).or_insert(Disk::New);
        if self.rules.mode == Mode::Beside {
            nifikop::on_pod_created(self, id);
        }
    }

    /// A Pod that has not joined holds nothing itself. What an earlier one left is the disk's.
    pub(super) fn delete_pod(&mut self, id: i32) -> Result<()> {
        let node = self.nifi.node(id);
        if self.pods.get(&id).is_some_and(|pod| pod.is_live()) && node.status.is_some() && node.queued > 0 {
            bail!("the Pod of node {id} was deleted while it held data: {node:?}");
        }
        self.pods.entry(id).and_modify(|pod| *pod = Pod::Terminating);
        Ok(())
    }

    pub(super) fn delete_disk(&mut self, id: i32) -> Result<()> {
        let node = self.nifi.node(id);
        if node.queued > 0 {
            bail!("the disk of node {id} was deleted while it held data: {node:?}");
        }
        if self.pods.contains_key(&id) {
            self.disks.insert(id, Disk::Doomed);
        } else {
            self.disks.remove(&id);
        }
        Ok(())
    }

    pub(super) fn snapshot(&self) -> Nodes {
        let node = |id| {
            let (pod, disk) = (self.pods.get(&id).copied().unwrap_or_default(), self.disks.get(&id));
            let node = Node {
                wanted: self.spec.contains(&id),
                task: self.entries.get(&id).cloned(),
                is_invalid: false,
                marked_ready: pod == Pod::Ready,
                pod,
                has_disk: matches!(disk, Some(Disk::New | Disk::Used)),
                has_used_disk: disk == Some(&Disk::Used),
                has_doomed_disk: disk == Some(&Disk::Doomed),
            };
            (node.wanted || node.task.is_some() || pod != Pod::Gone).then_some((id, node))
        };
        (0..=SPARE).filter_map(node).collect()
    }

    /// Writes in the policy's order: disks, Pods, status. Any write can fail and stop the rest.
    pub(super) fn apply(&mut self, round: &Round) -> Result<()> {
        for (&id, cleanup) in round.decisions.iter().filter_map(|(id, it)| Some((id, it.cleanup?))) {
            if self.fault(6) {
                return Ok(());
            }
            if cleanup == Cleanup::WithDisks {
                self.delete_disk(id)?;
            }
            if self.fault(6) {
                return Ok(());
            }
            self.delete_pod(id)?;
        }
        if self.fault(6) {
            return Ok(());
        }
        for (id, decision) in &round.decisions {
            match &decision.next {
                Next::Keep => {}
                Next::Set(task) => drop(self.entries.insert(*id, task.clone())),
                Next::Drop => drop(self.entries.remove(id)),
            }
        }
        Ok(())
    }

    /// Exactly the wanted nodes have entries and Pods, and are connected.
    pub(super) fn is_settled(&self) -> bool {
        let connected = self.nifi.nodes().filter(|(_, node)| node.status == Some(Status::Connected));
        self.entries.keys().eq(&self.spec)
            && self.pods.keys().eq(&self.spec)
            && connected.map(|(id, _)| id).eq(self.spec.iter().copied())
    }
}

impl Disk {
    fn after_its_pod(self) -> Self {
        if self == Self::New { Self::Used } else { self }
    }
}

//! A cluster's status. It is edited as JSON, so that the fields which NiFiKop keeps there survive.

use tenon_sdk::prelude::*;

use crate::{
    api::parse_id,
    decision::{Next, Pod},
    round::Nodes,
    task::{State, Task},
};

const ENTRIES: &str = "nodesState";
const ACTION: &str = "gracefulActionState";

#[derive(Clone, PartialEq)]
pub(crate) struct Status(pub(crate) Value);

impl Status {
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0[ENTRIES].as_object().into_iter().flatten()
    }

    /// Adds each entry to its node. Returns what is wrong with those that cannot be read.
    pub(crate) fn describe(&self, nodes: &mut Nodes) -> Vec<String> {
        let mut faults = Vec::new();
        for (key, entry) in self.entries() {
            let Some(id) = parse_id(key) else {
                faults.push(format!("status.{ENTRIES} has the key {key:?}, which is not a node id"));
                continue;
            };
            let node = nodes.entry(id).or_default();
            node.task = Task::read(&entry[ACTION]);
            node.marked_ready = entry["podIsReady"] == true;
            node.is_invalid = node.task.is_none();
            if node.is_invalid {
                faults
                    .push(format!("node {id} has the unknown actionState {}", entry[ACTION]["actionState"]));
            }
        }
        faults
    }

    pub(crate) fn update(&mut self, id: i32, next: &Next, now: Timestamp) {
        match next {
            Next::Keep => {}
            Next::Drop => drop(self.0[ENTRIES].as_object_mut().and_then(|all| all.remove(&id.to_string()))),
            Next::Set(task) => {
                let entry = &mut self.0[ENTRIES][id.to_string()];
                if entry.is_null() {
                    *entry = json!({
                        "configurationState": "ConfigInSync",
                        "initClusterNode": false,
                        "podIsReady": false,
                        "creationTime": format!("{now:.0}"),
                    });
                }
                task.write(&mut entry[ACTION]);
            }
        }
    }

    /// Empties a node's `errorMessage`, and returns the pointer to it.
    pub(crate) fn clear_error(&mut self, id: i32) -> String {
        let pointer = format!("/{ENTRIES}/{id}/{ACTION}/errorMessage");
        if let Some(message) = self.0.pointer_mut(&pointer) {
            *message = "".into();
        }
        pointer
    }

    /// Keeps the fields that are NiFiKop's to keep when it runs.
    pub(crate) fn summarize(&mut self, nodes: &Nodes) {
        for (id, node) in nodes.iter().filter(|(_, node)| !node.is_invalid) {
            if let Some(entry) = self.0.get_mut(ENTRIES).and_then(|all| all.get_mut(id.to_string())) {
                entry["podIsReady"] = (node.pod == Pod::Ready).into();
            }
        }
        let wanted: Vec<_> =
            nodes.iter().filter(|(_, node)| node.wanted).map(|(id, _)| id.to_string()).collect();
        let is_up = |id: &String| self.0[ENTRIES][id][ACTION]["actionState"] == State::UpSucceeded.name();
        let state = match self.entries().count() {
            0 if wanted.is_empty() => "NifiClusterNoNodes",
            count if count == wanted.len() && wanted.iter().all(is_up) => "ClusterRunning",
            _ => "ClusterReconciling",
        };
        self.0["state"] = state.into();
    }
}

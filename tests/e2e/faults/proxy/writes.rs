//! The faults of writes.

use std::time::Instant;

use anyhow::Result;
use axum::{
    body::Bytes,
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tenon_tests::{POLICY, text};

use super::{Call, Notes, Relay, hang_up, refusal};
use crate::faults::{
    fault::{Class, Fault, Place, WriteId},
    scenarios::rollouts,
};

/// The finalizer and the annotation of the other writer in a race.
const RIVAL: &str = "example.com/rival";

/// A write that succeeded.
#[derive(Clone, Debug)]
pub(in crate::faults) struct Write {
    pub(in crate::faults) id: WriteId,
    pub(in crate::faults) name: String,
    pub(in crate::faults) generate_name: String,
    pub(in crate::faults) uid: String,
    pub(in crate::faults) has_created: bool,
}

impl Notes {
    /// How often a policy's status is written depends on timing, so those writes are named for what they leave.
    fn next_id(&self, call: &Call, reply: &Value) -> WriteId {
        let progress =
            Some(rollouts::progress(reply)).filter(|it| call.resource == POLICY.plural && !it.is_empty());
        let resource: Vec<_> =
            [&call.resource].into_iter().chain(&call.subresource).chain(&progress).cloned().collect();
        let (method, resource) = (call.method.as_str().to_lowercase(), resource.join("."));
        let is_alike =
            |id: &WriteId| id.stage == self.stage && id.method == method && id.resource == resource;
        let number = 1 + self.writes.iter().filter(|write| is_alike(&write.id)).count();
        WriteId { stage: self.stage, method, resource, number }
    }
}

impl Relay {
    pub(super) async fn write(&self, call: &Call) -> Result<Response> {
        let era = self.notes.borrow().era;
        let _turn = self.turn.lock().await;
        if self.notes.borrow().era != era {
            return Ok(hang_up());
        }
        self.notes.send_modify(|notes| notes.is_writing = true);
        let answer = self.write_in_turn(call).await;
        self.notes.send_modify(|notes| (notes.is_writing, notes.active_at) = (false, Some(Instant::now())));
        self.notes.subscribe().wait_for(|notes| !notes.is_frozen).await?;
        answer
    }

    fn due(&self, id: &WriteId) -> Option<Class> {
        let is_its = |fault: &&Fault| {
            fault.place == Place::Write(id.clone()) || fault.place == Place::Writes(id.stage)
        };
        let fault = self.of_writes.as_ref().filter(is_its)?;
        (!self.notes.borrow().struck.contains(id)).then_some(fault.class)
    }

    async fn write_in_turn(&self, call: &Call) -> Result<Response> {
        let id = self.notes.borrow().next_id(call, &Value::Null);
        let class = self.due(&id);
        // The other faults wait for the attempt that succeeds.
        if matches!(class, Some(Class::Refuse(_) | Class::Race)) {
            self.notes.send_modify(|notes| _ = notes.struck.insert(id.clone()));
        }
        let (code, body) = match class {
            Some(Class::Refuse(code)) => {
                self.notes.send_modify(|notes| notes.has_hit_write = true);
                return Ok(refusal(code));
            }
            Some(Class::Race) if matches!(call.method, Method::PATCH | Method::PUT) => {
                self.race(call).await?
            }
            _ => self.upstream.fetch(call).await?,
        };
        if !code.is_success() {
            return Ok((code, body).into_response());
        }

        let reply: Value = serde_json::from_slice(&body)?;
        let id = self.notes.borrow().next_id(call, &reply);
        let class = self.due(&id);
        // A deletion can be answered with a Status, which has the same fields in another place.
        let about = &reply[if reply["kind"] == "Status" { "details" } else { "metadata" }];
        let [name, generate_name, uid] =
            ["name", "generateName", "uid"].map(|field| text(&about[field]).into());
        let write = Write { id, name, generate_name, uid, has_created: code == StatusCode::CREATED };
        let freezes = matches!(class, Some(Class::Kill | Class::Recreate | Class::Restart));
        let is_lost = freezes || class == Some(Class::Lose);
        self.notes.send_modify(|notes| {
            notes.writes.push(write);
            notes.has_hit_write |= is_lost;
            notes.is_frozen = freezes;
        });
        Ok(if is_lost { hang_up() } else { (code, body).into_response() })
    }

    /// Marks the target as another controller would, sends the write, and takes off what is left of the marks.
    async fn race(&self, call: &Call) -> Result<(StatusCode, Bytes)> {
        let marked = self.edit(call, true).await?;
        let reply = self.upstream.fetch(call).await?;
        if let Some((_, marks)) = marked {
            let left = self.edit(call, false).await?.map(|(before, _)| before).unwrap_or_default();
            self.notes.send_modify(|notes| {
                notes.has_hit_write = true;
                notes.lost_updates.extend((left < marks).then(|| format!("{} {}", call.resource, call.name)));
            });
        }
        Ok(reply)
    }

    /// Adds or removes the rival's marks. Returns how many there were before and after, if the object exists.
    async fn edit(&self, call: &Call, mark: bool) -> Result<Option<(usize, usize)>> {
        let marks = |object: &Value| {
            let metadata = &object["metadata"];
            let finalizers = metadata["finalizers"].as_array().into_iter().flatten();
            finalizers.filter(|name| *name == RIVAL).chain(metadata["annotations"].get(RIVAL)).count()
        };
        while let Some(before) = self.upstream.object(&call.aside(None)).await? {
            let metadata = &before["metadata"];
            let mut finalizers = metadata["finalizers"].as_array().cloned().unwrap_or_default();
            finalizers.retain(|name| name != RIVAL);
            finalizers.extend((mark && metadata["deletionTimestamp"].is_null()).then(|| RIVAL.into()));
            let patch = json!({"metadata": {
                "resourceVersion": metadata["resourceVersion"],
                "finalizers": finalizers,
                "annotations": {RIVAL: mark.then_some("here")},
            }});
            let (code, after) = self.upstream.fetch(&call.aside(Some(patch))).await?;
            if !matches!(code, StatusCode::CONFLICT | StatusCode::NOT_FOUND) {
                anyhow::ensure!(code.is_success(), "the rival's write got {code}");
                return Ok(Some((marks(&before), marks(&serde_json::from_slice(&after)?))));
            }
        }
        Ok(None)
    }
}

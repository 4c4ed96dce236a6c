//! One change to a child, tried after each of the things that can have happened to it before.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{Backup, DEPLOYMENT, Kind, Namespace, eventually, uid};

use crate::{
    player::{Player, object, step, step_with},
    support::CLUSTER,
};

/// Each is the name of a Stunt and of its child.
const PASTS: [&str; 4] = ["untouched", "restored", "restored-unmanaged", "renamed"];

/// A child's story. Objects are given as the fields that [`object`] merges in.
pub(super) struct Story {
    pub(super) kind: Kind,
    /// What an old controller wrote with an Update, for the policy to adopt.
    pub(super) inherited: Option<Value>,
    /// `apply` or `create`.
    pub(super) verb: &'static str,
    pub(super) first: Value,
    /// What someone then does to it.
    pub(super) edit: Option<fn(&mut Value)>,
    /// The values that it comes to have after that edit, by JSON pointer. Null is absent.
    pub(super) after_edit: Value,
    /// What the policy applies next.
    pub(super) second: Value,
    /// The values that it has in the end.
    pub(super) at_end: Value,
}

impl Default for Story {
    fn default() -> Self {
        let [first, after_edit, second, at_end] = [(); 4].map(|()| json!({}));
        Self {
            kind: DEPLOYMENT,
            inherited: None,
            verb: "apply",
            first,
            edit: None,
            after_edit,
            second,
            at_end,
        }
    }
}

impl Story {
    /// Checks it on a child as it was made, on two that were restored from a backup, and under a new name for
    /// the policy. None may be made again, or cost a write at rest.
    pub(super) fn holds(&self, namespace: &str) -> Result<()> {
        CLUSTER.test(namespace, async |ns| {
            let mut player = Player::start(&ns).await?;
            for past in PASTS {
                self.begin(&ns, &player, past).await?;
            }
            self.go_on(&ns, &player, PASTS[0]).await?;

            player.host.stop().await?;
            ns.restore(self.kind, PASTS[1], Backup::Managed).await?;
            ns.restore(self.kind, PASTS[2], Backup::Unmanaged).await?;
            player.resume().await?;
            self.go_on(&ns, &player, PASTS[1]).await?;
            self.go_on(&ns, &player, PASTS[2]).await?;

            player.rename().await?;
            self.go_on(&ns, &player, PASTS[3]).await?;
            player.assert_at_rest(&PASTS).await?;
            for past in PASTS {
                has(&ns.get(self.kind, past).await?, &self.at_end).context(past)?;
            }
            Ok(())
        })
    }

    async fn begin(&self, ns: &Namespace, player: &Player, name: &str) -> Result<()> {
        let first = object(self.kind, name, self.first.clone());
        let mut first_step = step(self.verb, &first);
        if let Some(fields) = &self.inherited {
            ns.create_as("old-controller", self.kind, object(self.kind, name, fields.clone())).await?;
            first_step = step_with(self.verb, &first, "adopt");
        }
        player.play(name, &[first_step]).await.map(drop)
    }

    async fn go_on(&self, ns: &Namespace, player: &Player, name: &str) -> Result<()> {
        let before = ns.get(self.kind, name).await?;
        if let Some(edit) = self.edit {
            ns.edit(self.kind, name, edit).await?;
            let what = format!("{name} has been put right");
            eventually(&what, async || has(&ns.get(self.kind, name).await?, &self.after_edit)).await?;
        }
        player.play(name, &[step("apply", &object(self.kind, name, self.second.clone()))]).await?;
        let after = ns.get(self.kind, name).await?;
        ensure!(uid(&after) == uid(&before), "{name} was made again");
        has(&after, &self.at_end).with_context(|| name.to_owned())
    }
}

fn has(object: &Value, values: &Value) -> Result<()> {
    for (pointer, expected) in values.as_object().into_iter().flatten() {
        let found = object.pointer(pointer).unwrap_or(&Value::Null);
        ensure!(found == expected, "{pointer} is {found}, not {expected}, in {object}");
    }
    Ok(())
}

/// The fields of a Deployment whose Pods have these.
pub(super) fn pod(spec: Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

/// The fields of a Deployment whose one container has these.
pub(super) fn container(mut fields: Value) -> Value {
    fields["name"] = "app".into();
    fields["image"] = fields.get("image").cloned().unwrap_or("app:1".into());
    pod(json!({"containers": [fields]}))
}

/// The spec of a Deployment's Pods.
pub(super) fn pod_of(deployment: &mut Value) -> &mut Value {
    &mut deployment["spec"]["template"]["spec"]
}

/// A container's one port, as the API server stores it.
pub(super) fn http(port: u16) -> Value {
    json!([{"name": "http", "containerPort": port, "protocol": "TCP"}])
}

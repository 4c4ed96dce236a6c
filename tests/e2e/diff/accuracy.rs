//! Random upgrades, each diffed and then carried out: nothing changes that the diff did not name, and all that it
//! named happens. See docs/contributing.md.

use std::{collections::BTreeMap, ops::Range};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use futures::future::try_join_all;
use serde_json::{Value, json};
use tenon_tests::{
    CLAIM, CONFIG_MAP, DEPLOYMENT, JOB, Kind, MutatingWebhook, Namespace, SECRET, SERVICE, eventually, name,
    text,
};

use super::{diff_next, fields};
use crate::{
    histories::{
        chosen_seeds, path,
        shapes::{Role, SHAPES, Shape},
    },
    player::{self, GIZMO, NAMES, Player, step},
    support::{CLUSTER, STUNT},
};

const KINDS: [Kind; 8] = [CLAIM, CONFIG_MAP, DEPLOYMENT, GIZMO, JOB, SECRET, SERVICE, STUNT];
/// Seeds that share a namespace, a host and a diff.
const BATCH: usize = 25;
const STAMP: &str = "example.com/size";

#[test]
fn a_few_random_upgrades_do_what_their_diffs_say() -> Result<()> {
    upgrade("diff-few", 0..12)
}

#[test]
#[ignore = "takes minutes: run `cargo xtask diffs`"]
fn hundreds_of_random_upgrades_do_what_their_diffs_say() -> Result<()> {
    upgrade("diff-many", chosen_seeds()?)
}

fn upgrade(namespace: &str, seeds: Range<u64>) -> Result<()> {
    CLUSTER.test(namespace, async |ns| {
        let mut faults = Vec::new();
        for seeds in Vec::from_iter(seeds).chunks(BATCH) {
            let ns = ns.cluster.namespace(&format!("{namespace}-{}x", seeds[0])).await?;
            faults.extend(batch(&ns, seeds).await.with_context(|| format!("seeds {seeds:?}"))?);
        }
        ensure!(
            faults.is_empty(),
            "{}\n`cargo xtask diffs --seeds N` repeats the seed of sN",
            faults.join("\n")
        );
        Ok(())
    })
}

/// Notes the size of each object's content on it, and gives each Deployment an init container.
fn mutate(object: &Value) -> Vec<Value> {
    let mut annotations = object["metadata"]["annotations"].clone();
    annotations[STAMP] = json!([&object["spec"], &object["data"]]).to_string().len().to_string().into();
    let mut patch = vec![json!({"op": "add", "path": "/metadata/annotations", "value": annotations})];
    if object["kind"] == DEPLOYMENT.name {
        patch.push(json!({"op": "add", "path": "/spec/template/spec/initContainers", "value": [{"name": "mesh", "image": "mesh:1"}]}));
    }
    patch
}

/// One parent, before and after its upgrade.
struct Upgrade {
    name: String,
    steps: Vec<Value>,
    next: Vec<Value>,
    children: Vec<(&'static Shape, String)>,
    rng: Rng,
}

/// Sets or drops each of the policy's fields with this chance.
fn vary(rng: &mut Rng, shape: &Shape, object: &Value, chance: f64) -> Value {
    let mut object = object.clone();
    for slot in shape.slots.iter().filter(|slot| slot.role != Role::Theirs) {
        if rng.f64() < chance {
            path::set(&mut object, &slot.path, slot.values.get(rng.usize(..=slot.values.len())));
        }
    }
    object
}

impl Upgrade {
    fn new(seed: u64) -> Self {
        let (mut rng, name) = (Rng::with_seed(seed), format!("s{seed}"));
        let draw = |rng: &mut Rng, part: &str| {
            let shape = &SHAPES[rng.usize(..SHAPES.len())];
            (shape, vary(rng, shape, &player::object(shape.kind, &format!("{name}-{part}"), json!({})), 0.7))
        };
        let when = |option: &str, other: &Value, object: &Value| json!({"do": "apply", "object": object, option: other});
        let (_, added) = draw(&mut rng, "new");
        let (mut steps, mut next, mut children) = (Vec::new(), vec![step("apply", &added)], Vec::new());
        for part in ["a", "b", "c"] {
            let (shape, old) = draw(&mut rng, part);
            let new = vary(&mut rng, shape, &old, 0.4);
            let later = vary(&mut rng, shape, &new, 0.3);
            next.extend(match rng.u8(..8) {
                0 => vec![step("apply", &old)],
                1 => vec![],
                // These take a second pass.
                2 => vec![when("unless", &added, &old)],
                3 => vec![when("unless", &added, &old), when("if", &added, &new)],
                4 => vec![when("unless", &added, &new), when("if", &added, &later)],
                _ => vec![step("apply", &new)],
            });
            steps.push(step("apply", &old));
            children.push((shape, tenon_tests::name(&old).to_owned()));
        }
        next.push(json!({"do": "prune"}));
        next.extend(rng.bool().then(|| json!({"do": "list"})));
        Self { name, steps, next, children, rng }
    }

    /// What other people do while no host runs.
    async fn meddle(mut self, ns: &Namespace) -> Result<()> {
        for (shape, name) in &self.children {
            let slot = &shape.slots[self.rng.usize(..shape.slots.len())];
            let value = &slot.values[self.rng.usize(..slot.values.len())];
            let child = ns.get(shape.kind, name).await?;
            // The API server refuses some edits, such as a second port of one number, and those change nothing.
            let _refused = match self.rng.u8(..6) {
                0..=2 => ns.edit(shape.kind, name, |object| path::set(object, &slot.path, Some(value))).await,
                3 => {
                    ns.put_as(
                        "someone",
                        shape.kind,
                        name,
                        json!({"metadata": {"labels": {"theirs": "yes", "tier": "b25l"}}}),
                    )
                    .await
                }
                4 if shape.kind.name != CLAIM.name => {
                    let owner = json!({"apiVersion": child["apiVersion"], "kind": child["kind"], "name": name, "uid": child["metadata"]["uid"]});
                    ns.put(
                        CONFIG_MAP,
                        &format!("{name}-dependent"),
                        json!({"metadata": {"ownerReferences": [owner]}}),
                    )
                    .await
                }
                _ => continue,
            };
        }
        Ok(())
    }
}

type Objects = BTreeMap<String, Value>;

fn id(kind: &Value, name: &Value) -> String {
    format!("{} {}", text(kind), text(name))
}

/// Every object that is not being deleted, without what is the API server's, another controller's or the host's own.
async fn content(ns: &Namespace) -> Result<Objects> {
    let mut all = Objects::new();
    for kind in KINDS {
        for mut object in
            ns.list(kind).await?.into_iter().filter(|it| it["metadata"]["deletionTimestamp"].is_null())
        {
            let (key, metadata) = (id(&kind.name.into(), &name(&object).into()), &mut object["metadata"]);
            for field in [
                "name",
                "namespace",
                "uid",
                "resourceVersion",
                "generation",
                "creationTimestamp",
                "managedFields",
            ] {
                metadata[field] = Value::Null;
            }
            if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
                annotations.retain(|name, _| {
                    !name.starts_with("tenon.dev/") && name != "deployment.kubernetes.io/revision"
                });
            }
            for field in
                ["apiVersion", "kind"].into_iter().chain((kind.name != STUNT.name).then_some("status"))
            {
                object[field] = Value::Null;
            }
            all.insert(key, object);
        }
    }
    Ok(all)
}

/// Each way in which the diff's changes are not the difference between `before` and `after`.
fn disagreements(changes: &[&Value], mut before: Objects, mut after: Objects) -> Vec<String> {
    let (mut faults, untouched) = (Vec::new(), [before.clone(), after.clone()]);
    for change in changes {
        let key = id(&change["object"]["kind"], &change["object"]["name"]);
        let exists = untouched.each_ref().map(|all| all.contains_key(&key));
        match (text(&change["action"]), exists) {
            ("delete", [true, false]) => drop(before.remove(&key)),
            ("create", [false, true]) => drop(before.insert(key.clone(), json!({}))),
            ("change", [true, true]) => {}
            (action, _) => {
                faults.push(format!("{key}: the diff says {action}, and whether it exists went {exists:?}"))
            }
        }
        for field in change["fields"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| !text(&it["path"]).contains("tenon.dev/"))
        {
            let sides = [("old", &untouched[0], &mut before), ("new", &untouched[1], &mut after)];
            let [old, new] = sides.map(|(side, whole, rest)| {
                let object = whole.get(&key).unwrap_or(&Value::Null);
                let pointer = fields::pointer(object, text(&field["path"]));
                let real = pointer.as_ref().and_then(|it| object.pointer(it)).cloned().unwrap_or_default();
                pointer.and_then(|it| rest.get_mut(&key)?.pointer_mut(&it)).map(Value::take);
                faults.extend(
                    (!fields::is_as_shown(&field[side], &real))
                        .then(|| format!("{key}: {field} has the {side} value {real}")),
                );
                real
            });
            faults.extend((old == new).then(|| format!("{key}: {field} did not happen")));
        }
    }
    for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
        let [old, new] = [&before, &after].map(|all| all.get(key).cloned().map(fields::without_gaps));
        faults.extend(
            (old != new)
                .then(|| format!("{key}: beyond what the diff names, {} became {}", json!(old), json!(new))),
        );
    }
    faults
}

async fn batch(ns: &Namespace, seeds: &[u64]) -> Result<Vec<String>> {
    let _webhook = MutatingWebhook::start(ns, &["configmaps", "deployments", "gizmos"], mutate).await?;
    eventually("the webhook is called", async || {
        let probe = ns.put(CONFIG_MAP, "probe", json!({})).await?;
        probe["metadata"]["annotations"].get(STAMP).map(drop).context("it is not")
    })
    .await?;
    let (upgrades, mut player) =
        (Vec::from_iter(seeds.iter().map(|seed| Upgrade::new(*seed))), Player::start(ns).await?);
    let names: Vec<_> = upgrades.iter().map(|it| it.name.clone()).collect();
    try_join_all(
        upgrades.iter().map(|it| player.perform(&it.name, json!({"steps": it.steps, "next": it.next}))),
    )
    .await?;
    player.host.until_settled(NAMES[0], &names).await?;
    player.host.stop().await?;
    try_join_all(upgrades.into_iter().map(|upgrade| upgrade.meddle(ns))).await?;

    let (before, diff) = (content(ns).await?, diff_next(ns, &["-o", "json"]).await?.json()?);
    ensure!(content(ns).await? == before, "the diff changed something");
    let passes = diff["passes"].as_array().context("the diff has no passes")?;
    let changes: Vec<_> = passes.iter().filter_map(|pass| pass["changes"].as_array()).flatten().collect();
    ensure!(changes.len() >= seeds.len(), "every upgrade adds a child: {diff}");

    let mut host =
        player::launch(ns, NAMES[0])?.settings(NAMES[0], &json!({"play": "next"}))?.quiet().start().await?;
    host.until_settled(NAMES[0], &names).await?;
    // The garbage collector may be behind the host, and has caught up once it takes a later object.
    for kind in KINDS.into_iter().filter(|kind| kind.name != STUNT.name) {
        ns.until_collected(kind, player::object(kind, "garbage", json!({}))).await?;
    }
    host.until_settled(NAMES[0], &names).await?;
    let faults = disagreements(&changes, before, content(ns).await?);
    let fields: usize = changes.iter().filter_map(|change| change["fields"].as_array()).map(Vec::len).sum();
    println!(
        "seeds {}..={}: {} changes, {fields} fields, {} faults",
        seeds[0],
        seeds[seeds.len() - 1],
        changes.len(),
        faults.len()
    );
    Ok(faults)
}

#[test]
fn the_comparison_finds_what_a_diff_leaves_out_and_what_it_makes_up() {
    let objects =
        |a: u8, b: u8| Objects::from([("K k".into(), json!({"list": [{"name": "x", "a": a}], "b": b}))]);
    let change = json!({"action": "change", "object": {"kind": "K", "name": "k"}, "fields": [{"path": "list[name=x].a", "old": 1, "new": 2}]});
    let faults = [(2, 1), (2, 2), (1, 1), (3, 1)]
        .map(|(a, b)| disagreements(&[&change], objects(1, 1), objects(a, b)).len());
    assert_eq!(faults, [0, 1, 2, 1]);
}

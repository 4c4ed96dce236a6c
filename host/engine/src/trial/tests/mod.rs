//! The rules of a trial, as tables: two revisions, and what becomes of the candidate.

mod canary;
mod losses;
mod metrics;
mod read_only;
mod shadow;

use futures::FutureExt;
use serde_json::{Value, json};
use tenon_model::{
    FailureCause, PassError, http,
    pass::{Intent, Pass, QueryDraft},
};

use super::*;
use crate::{
    Policy, Revisions,
    testing::{Script, World},
};

type Ran = Result<(), PassError>;

fn idle(_: &mut Pass) -> Ran {
    Ok(())
}

fn fail(_: &mut Pass) -> Ran {
    Err(FailureCause::Error.with("broken"))
}

fn put(pass: &mut Pass, kind: &str, name: &str, data: Value) -> Ran {
    pass.step(Intent::Apply(kind.into(), json!({"metadata": {"name": name}, "data": data}).to_string()))
        .unwrap();
    Ok(())
}

fn apply(pass: &mut Pass, name: &str, value: &str) -> Ran {
    put(pass, "ConfigMap", name, json!({"value": value}))
}

fn get(pass: &mut Pass, kind: &str, name: &str) -> Option<Value> {
    let text = pass.get(&QueryDraft { kind: kind.into(), ..QueryDraft::default() }, name).unwrap().unwrap();
    text.map(|text| serde_json::from_str(&text).unwrap())
}

fn remove(pass: &mut Pass, kind: &str, name: &str) -> Ran {
    if get(pass, kind, name).is_some() {
        pass.step(Intent::Delete(kind.into(), name.into())).unwrap();
    }
    Ok(())
}

fn delete(pass: &mut Pass, name: &str) -> Ran {
    remove(pass, "ConfigMap", name)
}

fn call(pass: &mut Pass, method: &str) -> Ran {
    let reply = pass.send(http::Request::new(method.into(), "http://a.test/".into())).now_or_never();
    reply.unwrap().unwrap().map(drop).map_err(|error| FailureCause::Error.with(error))
}

/// The Widget `w`, and the ConfigMaps `a` and `b`.
fn world() -> Arc<World> {
    let world = Arc::<World>::default();
    for (kind, name) in [("Widget", "w"), ("ConfigMap", "a"), ("ConfigMap", "b")] {
        world.put(kind, name, json!({}));
    }
    world
}

fn rules() -> TrialRules {
    TrialRules { progress_deadline: Duration::from_secs(600), ..TrialRules::default() }
}

/// One stage of a trial, and the policy that runs it.
struct Running {
    trial: Arc<Trial>,
    policy: Policy,
}

impl Running {
    /// Has the active revision run alone for a while first.
    async fn start(
        world: &Arc<World>,
        percent: u8,
        rules: TrialRules,
        record: TrialRecord,
        [active, candidate]: [Script; 2],
    ) -> Self {
        let cache = Arc::default();
        let trial = Trial::new(world.revision(&cache, candidate).await, percent, rules, record);
        let active = world.revision(&cache, active).await;
        let mut policy = Policy::start(cache, Revisions { active: active.clone(), trial: None });
        tokio::time::sleep(Duration::from_secs(1)).await;
        world.sent.lock().clear();
        policy.swap(Revisions { active, trial: Some(trial.clone()) });
        Self { trial, policy }
    }

    /// Moves the paused clock on, doing the operator's part of the work.
    async fn after(&self, seconds: u64) -> Tally {
        for _ in 0..seconds {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.trial.check_health();
            self.trial.mark_stored(&self.trial.tally().record);
        }
        self.trial.tally()
    }
}

async fn stage(world: &Arc<World>, percent: u8, rules: TrialRules, scripts: [Script; 2]) -> Tally {
    Running::start(world, percent, rules, TrialRecord::default(), scripts).await.after(40).await
}

/// What a stage with one object shows, in a word.
fn finding(tally: &Tally) -> &'static str {
    match tally {
        Tally { rejection: Some(_), .. } => "rejected",
        Tally { record: TrialRecord { needs_approval: Some(_), .. }, .. } => "needs approval",
        Tally { pending: 1.., .. } | Tally { unhealthy: 1.., .. } => "waits",
        Tally { same: 1, .. } => "same",
        Tally { different: 1, .. } => "different",
        Tally { inconclusive: 1, .. } => "inconclusive",
        _ => "nothing",
    }
}

#[test]
fn shares_nest_and_have_about_their_size() {
    let uids: Vec<_> = (0..2000).map(|number| format!("uid-{number}")).collect();
    let share = |percent| uids.iter().filter(|uid| pass::is_in_share(uid, percent)).collect::<HashSet<_>>();
    assert_eq!((share(0).len(), share(100).len()), (0, 2000));
    assert!((150..250).contains(&share(10).len()) && share(10).is_subset(&share(50)));
}

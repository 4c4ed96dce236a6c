//! What a NiFi cluster does with its members. Real NiFi is held to it by `cargo xtask nifi`, and the double by
//! a unit test.

#[cfg(test)]
mod double;
mod subject;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};

pub(crate) use self::subject::{Answer, Subject};
use self::subject::{LISTING, node_path};

/// The parts that three connected nodes play.
#[derive(Clone, Copy)]
struct Cast {
    coordinator: i32,
    bystander: i32,
    /// The node that things happen to.
    target: i32,
}

/// Runs every check on a cluster of these three connected nodes, and leaves them connected. Some of the data goes.
pub(crate) async fn run(nifi: &mut impl Subject, ids: [i32; 3]) -> Result<usize> {
    let mut passed = 0;
    macro_rules! check {
        ($($name:ident),* $(,)?) => {$(
            let coordinator = nifi.coordinator(ids[0]).await?;
            let others: Vec<_> = ids.into_iter().filter(|id| *id != coordinator).collect();
            let cast = Cast { coordinator, bystander: others[0], target: others[1] };
            $name(nifi, cast).await.context(stringify!($name))?;
            for id in ids {
                nifi.until_listed(id, id, "CONNECTED").await.context(stringify!($name))?;
            }
            eprintln!("checked: {}", stringify!($name).replace('_', " "));
            passed += 1;
        )*};
    }
    check!(
        bad_requests_are_refused,
        changes_out_of_order_are_refused,
        a_disconnected_coordinator_has_a_successor_at_once,
        an_offload_finishes_before_its_node_connects,
        an_unreported_offload_is_reported_when_asked_for_again,
        a_deleted_node_returns_only_when_it_restarts,
        a_dead_node_keeps_its_status_and_fails_the_calls_about_others,
    );
    Ok(passed)
}

#[track_caller]
fn expect(answer: Answer, code: u16) -> Result<()> {
    ensure!(
        answer.code() == Some(code),
        "{}: expected {code}, got {answer:?}",
        std::panic::Location::caller()
    );
    Ok(())
}

async fn bad_requests_are_refused(
    nifi: &mut impl Subject,
    Cast { bystander, target, .. }: Cast,
) -> Result<()> {
    let (path, body) =
        (node_path("unknown"), |uuid| json!({"node": {"nodeId": uuid, "status": "CONNECTING"}}));
    expect(nifi.call(bystander, Method::PUT, &path, &json!({})).await, 400)?;
    expect(nifi.call(bystander, Method::PUT, &path, &body("another")).await, 400)?;
    expect(nifi.call(bystander, Method::PUT, &path, &body("unknown")).await, 404)?;
    expect(nifi.call(bystander, Method::DELETE, &path, &Value::Null).await, 404)?;
    expect(nifi.call(bystander, Method::GET, &path, &Value::Null).await, 500)?;
    expect(nifi.put(bystander, target, "SIDEWAYS").await?, 200)?;
    nifi.ensure_listed(bystander, target, "CONNECTED").await
}

async fn changes_out_of_order_are_refused(nifi: &mut impl Subject, cast: Cast) -> Result<()> {
    let Cast { coordinator, bystander, target } = cast;
    expect(nifi.put(bystander, target, "OFFLOADING").await?, 409)?;
    expect(nifi.delete(bystander, target).await?, 409)?;
    for id in [target, bystander] {
        nifi.ask(coordinator, id, "disconnecting").await?;
        nifi.ensure_listed(coordinator, id, "DISCONNECTED").await?;
    }
    expect(nifi.put(coordinator, coordinator, "DISCONNECTING").await?, 409)?;
    nifi.heartbeats(2).await;
    expect(nifi.call(target, Method::GET, LISTING, &Value::Null).await, 404)?;
    for id in [target, bystander] {
        nifi.ensure_listed(coordinator, id, "DISCONNECTED").await?;
        nifi.ask(coordinator, id, "CONNECTING").await?;
    }
    Ok(())
}

async fn a_disconnected_coordinator_has_a_successor_at_once(
    nifi: &mut impl Subject,
    cast: Cast,
) -> Result<()> {
    let Cast { coordinator, bystander, .. } = cast;
    nifi.ask(bystander, coordinator, "DISCONNECTING").await?;
    nifi.heartbeats(1).await;
    let successor = nifi.members(bystander).await?.into_iter().find(|member| member.is_coordinator);
    ensure!(successor.as_ref().is_some_and(|it| it.id != coordinator), "the coordinator is {successor:?}");
    nifi.ask(bystander, coordinator, "CONNECTING").await
}

async fn an_offload_finishes_before_its_node_connects(nifi: &mut impl Subject, cast: Cast) -> Result<()> {
    let Cast { coordinator, target, .. } = cast;
    begin_slow_offload(nifi, cast).await?;
    nifi.ask(coordinator, target, "CONNECTING").await?;
    nifi.heartbeats(2).await;
    nifi.ensure_listed(coordinator, target, "CONNECTING").await?;
    nifi.set_slow(target, false)?;
    nifi.until_listed(target, target, "CONNECTED").await?;
    let left = nifi.until("its queue is known", async |nifi| nifi.queued(target).await).await?;
    ensure!(left == 0, "it has kept {left} FlowFiles");
    Ok(())
}

async fn an_unreported_offload_is_reported_when_asked_for_again(
    nifi: &mut impl Subject,
    cast: Cast,
) -> Result<()> {
    let Cast { coordinator, target, .. } = cast;
    nifi.load(target).await?;
    nifi.offload_unreported(coordinator, target).await?;
    nifi.ask(coordinator, target, "OFFLOADING").await?;
    nifi.heartbeats(1).await;
    nifi.ensure_listed(coordinator, target, "OFFLOADING").await?;
    nifi.ask(coordinator, target, "DISCONNECTING").await?;
    nifi.ask(coordinator, target, "OFFLOADING").await?;
    nifi.until_listed(coordinator, target, "OFFLOADED").await?;
    nifi.ask(coordinator, target, "CONNECTING").await
}

/// Also what a node answers while it starts.
async fn a_deleted_node_returns_only_when_it_restarts(nifi: &mut impl Subject, cast: Cast) -> Result<()> {
    let Cast { coordinator, target, .. } = cast;
    nifi.disconnect(coordinator, target).await?;
    expect(nifi.delete(coordinator, target).await?, 200)?;
    nifi.heartbeats(3).await;
    let listed = nifi.member(coordinator, target).await?;
    ensure!(listed.is_none(), "it is back as {listed:?}");

    nifi.crash(target);
    nifi.restart(target)?;
    let mut answers = Vec::new();
    nifi.until("it gives a listing", async |nifi| match nifi.glance(target, LISTING).await {
        Answer::Reply(200, _) => Ok(()),
        Answer::Unreachable(cause) => bail!(cause),
        other => {
            answers.push(other);
            bail!("it answers {:?}", answers.last())
        }
    })
    .await?;
    answers.dedup();
    // On a fast machine the hang is over before a glance gives up.
    let is_usual = |answer: &Answer| matches!(answer, Answer::Hung | Answer::Reply(404 | 409, _));
    ensure!(!answers.is_empty() && answers.iter().all(is_usual), "while starting it gave {answers:?}");
    Ok(())
}

/// Also what becomes of its line in the list when it is rebuilt.
async fn a_dead_node_keeps_its_status_and_fails_the_calls_about_others(
    nifi: &mut impl Subject,
    cast: Cast,
) -> Result<()> {
    let Cast { coordinator, bystander, target } = cast;
    begin_slow_offload(nifi, cast).await?;
    nifi.crash(target);
    nifi.set_slow(target, false)?;
    nifi.heartbeats(12).await;
    nifi.ensure_listed(coordinator, target, "OFFLOADING").await?;

    expect(nifi.put(coordinator, bystander, "DISCONNECTING").await?, 500)?;
    nifi.ensure_listed(coordinator, bystander, "DISCONNECTED").await?;
    nifi.heartbeats(1).await;
    nifi.ask(coordinator, bystander, "CONNECTING").await?;

    for wish in ["CONNECTING", "OFFLOADING"] {
        nifi.ask(coordinator, target, wish).await?;
        nifi.heartbeats(6).await;
        nifi.ensure_listed(coordinator, target, wish).await?;
        nifi.until_listed(coordinator, target, "DISCONNECTED").await?;
    }

    let old = nifi.member(coordinator, target).await?.context("it is not listed")?.uuid;
    nifi.rebuild(target)?;
    nifi.until_listed(coordinator, target, "CONNECTED").await?;
    let members = nifi.members(coordinator).await?;
    ensure!(members.len() == 3 && members.iter().all(|member| member.uuid != old), "NiFi lists {members:?}");
    Ok(())
}

async fn begin_slow_offload(nifi: &mut impl Subject, Cast { coordinator, target, .. }: Cast) -> Result<()> {
    nifi.load(target).await?;
    nifi.disconnect(coordinator, target).await?;
    nifi.set_slow(target, true)?;
    nifi.ask(coordinator, target, "OFFLOADING").await?;
    nifi.heartbeats(1).await;
    nifi.ensure_listed(coordinator, target, "OFFLOADING").await
}

//! An API server that says 429, and a host that does not flood it.

mod front;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::http::Method;
use serde_json::json;
use tenon_tests::{EVENT, Host, Kind, POD, files, text};

use self::front::{Front, Seen};
use crate::{
    player::{Player, config_map, object, step},
    support::{CLUSTER, STUNT, numbered, put_widgets, until_all_widgets},
};

const BUDGET: Kind = Kind::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
/// How many Events of one type an object may have in quick succession.
const EVENT_BURST: usize = 25;

/// Checks that each refused request was sent again, and no sooner than it was told.
fn ensure_waited(seen: &[Seen], wait: Duration) -> Result<()> {
    for (index, refused) in seen.iter().enumerate().filter(|(_, request)| request.is_refused) {
        let again = seen[index + 1..].iter().find(|request| request.is_like(refused));
        let waited = again.with_context(|| format!("{refused:?} was given up"))?.at - refused.at;
        ensure!(waited >= wait, "{refused:?} was sent again after {waited:?}");
    }
    Ok(())
}

fn ensure_no_warning(host: &Host) -> Result<()> {
    let log = host.log()?;
    let alarm = log.all().iter().find(|line| !["DEBUG", "INFO"].contains(&text(&line["level"])));
    ensure!(alarm.is_none(), "the host logged {alarm:?}");
    Ok(())
}

#[test]
fn throttled_writes_wait_as_they_are_told_and_fail_no_pass() -> Result<()> {
    const WAIT: Duration = Duration::from_secs(2);
    CLUSTER.test("throttled-writes", async |ns| {
        put_widgets(&ns, &numbered("w", 60), "value").await?;
        // Writes are refused until one has been refused twice, and for a second more.
        let refuses = |request: &Seen, before: &[Seen]| {
            let first = before.iter().find(|it| it.is_refused);
            let second =
                first.and_then(|first| before.iter().find(|it| it.is_refused && it.at >= first.at + WAIT));
            request.method != Method::GET && second.is_none_or(|second| request.at < second.at + WAIT / 2)
        };
        let front = Front::start(&ns.cluster, Some(WAIT.as_secs()), refuses).await?;
        let mut host =
            ns.host(&[files::policy("widget")?])?.env("KUBECONFIG", front.kubeconfig()).start().await?;
        until_all_widgets(&ns).await?;
        host.stop().await?;

        let seen = front.seen();
        ensure_waited(&seen, WAIT)?;
        let refused: Vec<_> = seen.iter().filter(|request| request.is_refused).collect();
        let first_wave = refused.iter().filter(|request| request.at < refused[0].at + WAIT).count();
        let second_wave = refused.len() - first_wave;
        assert!(first_wave <= 16, "{first_wave} writes were sent within the wait");
        assert!(second_wave < first_wave.max(3), "{second_wave} writes followed {first_wave}");
        assert_eq!(ns.list(EVENT).await?.first(), None);
        ensure_no_warning(&host)
    })
}

#[test]
fn a_list_asks_again_for_the_page_that_was_refused_and_so_does_a_diff() -> Result<()> {
    CLUSTER.test("throttled-lists", async |ns| {
        // These fill three pages.
        let names = numbered("w", 110);
        put_widgets(&ns, &names, &"x".repeat(11 << 10)).await?;
        let is_page = |request: &Seen| {
            request.target.contains("/widgets?") && !["", "1"].contains(&request.parameter("limit"))
        };
        let refuses = move |request: &Seen, before: &[Seen]| {
            is_page(request) && !before.iter().any(|it| it.is_like(request))
        };
        let ensure_each_page_came_once = |front: &Front| {
            let pages: Vec<_> = front.seen().into_iter().filter(is_page).collect();
            let firsts = pages.iter().filter(|page| page.parameter("continue").is_empty()).count();
            ensure!(firsts == 2 && pages.len() >= 6, "the pages were {pages:#?}");
            ensure_waited(&pages, Duration::from_secs(1))
        };

        let front = Front::start(&ns.cluster, None, refuses).await?;
        let mut diff = tokio::process::Command::from(Host::command(front.kubeconfig())?);
        diff.arg("diff").arg(files::policy("widget")?).args(["-n", &ns.name]).kill_on_drop(true);
        let diff = diff.output().await?;
        assert_eq!(diff.status.code(), Some(1), "{}", String::from_utf8_lossy(&diff.stderr));
        ensure_each_page_came_once(&front)?;

        let front = Front::start(&ns.cluster, None, refuses).await?;
        let launch = ns.host(&[files::policy("widget")?])?.env("KUBECONFIG", front.kubeconfig());
        let mut host = launch.args(["--dry-run"]).start().await?;
        host.until_settled("widget", &names).await?;
        ensure_each_page_came_once(&front)?;
        ensure_no_warning(&host)
    })
}

#[test]
fn an_eviction_that_a_budget_refuses_is_no_throttling() -> Result<()> {
    CLUSTER.test("throttled-eviction", async |ns| {
        let pod = object(POD, "p", json!({"metadata": {"labels": {"app": "p"}}}));
        ns.put(POD, "p", pod.clone()).await?;
        ns.until(POD, "p", |pod| pod["status"]["phase"] == "Running").await?;
        // No controller keeps its status, so the API server says 429 with `Retry-After: 10`.
        ns.put(BUDGET, "b", json!({"spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "p"}}}}))
            .await?;
        let mut player = Player::start(&ns).await?;
        player.ask("evicts", json!({"steps": [step("evict", &pod)]})).await?;
        player
            .host
            .until("a pass has ended", |log| log.about("pass ended", "evicts").next().cloned())
            .await?;
        player.play("other", &[step("apply", &config_map("c"))]).await?;
        player.host.stop().await?;

        // No pass has waited to send its eviction again.
        let writes = ns.writes()?;
        let refused = writes.iter().filter(|it| it.resource == "pods/eviction" && it.code == 429).count();
        assert!((1..=player.host.log()?.about("pass", "evicts").count()).contains(&refused), "{writes:#?}");
        ns.delete(BUDGET, "b").await?;
        player.resume().await?;
        ns.until_gone(POD, "p").await
    })
}

#[test]
fn an_object_gets_only_a_burst_of_events_of_each_type() -> Result<()> {
    CLUSTER.test("throttled-events", async |ns| {
        let mut host = ns.host(&[files::fixture("treadmill")?])?.start().await?;
        let say = async |name: &str, verb: &str, what: usize| {
            ns.put(STUNT, name, json!({"spec": {"act": {verb: format!("Reason{what}")}}})).await
        };
        for number in 0..EVENT_BURST + 5 {
            let passes = host.log()?.lines("pass ended").count();
            say("noisy", "emit", number).await?;
            host.until_logged("pass ended", passes + 1).await?;
        }
        say("noisy", "warn", 100).await?;
        say("quiet", "emit", 101).await?;
        ns.until_event("Reason100", "noisy").await?;
        ns.until_event("Reason101", "quiet").await?;
        host.stop().await?;
        assert_eq!(ns.writes()?.iter().filter(|write| write.resource == "events").count(), EVENT_BURST + 2);
        Ok(())
    })
}

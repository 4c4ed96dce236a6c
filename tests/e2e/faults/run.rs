//! One scenario from start to end, in a namespace of its own and behind a proxy of its own.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tenon_tests::{Host, Namespace, text};
use tokio::time::timeout;

use super::{
    fault::{Class, Fault, Place},
    outage::Ticket,
    proxy::{Notes, Proxy, Write},
    reference::Record,
    scenarios::{SET_UP, Scenario, Script},
    site::Site,
    standby,
    state::State,
};

/// Only a failing stage waits this long. A stalled watch takes 55 seconds of it.
const PATIENCE: Duration = Duration::from_secs(240);
/// Reading the state is much of a run's cost. So it waits for the host to be quiet for this long, and for
/// longer while nothing happens or the machine is slow.
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// How long an idle host must have been sent nothing before its state counts as final.
const REST: Duration = Duration::from_millis(500);

pub(super) struct Run {
    script: &'static Script,
    fault: Option<Fault>,
    /// For what happens to the whole control plane, in order.
    tickets: std::vec::IntoIter<Ticket>,
    /// The UIDs of what the host made for a primary that has since been made anew.
    forfeit: Vec<String>,
    /// The host that writes.
    pub(super) host: Host,
    standby: Option<Host>,
    proxy: Proxy,
    scenario: Box<dyn Scenario>,
    pub(super) ns: Namespace,
}

impl Run {
    pub(super) async fn start(
        site: &Site,
        script: &'static Script,
        fault: Option<Fault>,
        tickets: Vec<Ticket>,
    ) -> Result<Self> {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        let ns =
            site.cluster.namespace(&format!("faults-{:05}", RUNS.fetch_add(1, Ordering::Relaxed))).await?;
        let (scenario, tickets) = ((script.prepare)(ns.clone()).await?, tickets.into_iter());
        let proxy = Proxy::start(&site.cluster, site.upstream.clone(), fault.clone()).await?;
        let host = proxy.route(scenario.host()?).start().await?;
        let mut run =
            Self { script, fault, tickets, forfeit: Vec::new(), host, standby: None, proxy, scenario, ns };
        if let Some(tenon) = run.scenario.installation() {
            run.standby = Some(standby::start(tenon, &run.proxy).await?);
            let is_set_up = run.until(async |run| run.scenario.ensure_reached(SET_UP).await).await;
            is_set_up.map_err(|error| run.explain(&error))?;
        }
        Ok(run)
    }

    /// Plays the scenario, and takes the state in which each stage comes to rest.
    pub(super) async fn record(mut self) -> Result<Record> {
        let mut states = Vec::new();
        for stage in self.script.stages {
            states.push(self.record_stage(stage).await.map_err(|error| self.explain(&error))?);
        }
        Ok(self.into_record(states))
    }

    pub(super) async fn record_stage(&mut self, stage: &'static str) -> Result<State> {
        self.begin(stage).await?;
        let mut last = State::default();
        self.until(async |run| {
            run.scenario.ensure_reached(stage).await?;
            run.ensure_at_rest()?;
            let before = std::mem::replace(&mut last, run.state().await?);
            last.ensure_is(&before)
        })
        .await?;
        Ok(last)
    }

    /// Plays the scenario, and holds it to a fault-free run. `None` if there was a fault and it never fired.
    pub(super) async fn check(mut self, reference: &Record) -> Result<Option<Record>> {
        self.follow(reference).await.map_err(|error| self.explain(&error))?;
        Ok(self.proxy.has_fired().then(|| self.into_record(Vec::new())))
    }

    async fn follow(&mut self, reference: &Record) -> Result<()> {
        // A stage begins as soon as the last has reached its state, so that late events cross into it.
        let mut last = None;
        for (stage, expected) in self.script.stages.iter().zip(&reference.states) {
            if self
                .fault
                .as_ref()
                .is_some_and(|it| matches!(it.place, Place::History(lost, _) if lost == *stage))
            {
                self.play_and_lose(stage, last.context("no state comes before the stage")?, expected).await?;
            }
            self.play(stage, expected).await?;
            last = Some(expected);
        }
        self.rest_at(last.context("the scenario has no stage")?).await?;
        self.standby = None;
        self.host.stop().await?;
        let (writes, notes) = (self.writes(), self.proxy.notes());
        ensure!(
            notes.lost_updates.is_empty(),
            "another writer's change to {:?} was lost",
            notes.lost_updates
        );
        self.scenario.ensure_fitting(&writes)?;
        reference.ensure_covers(self.script, &writes, &self.forfeit)
    }

    async fn play(&mut self, stage: &'static str, expected: &State) -> Result<()> {
        self.begin(stage).await?;
        self.until(async |run| run.state().await?.ensure_is(expected)).await
    }

    async fn rest_at(&mut self, expected: &State) -> Result<()> {
        self.until(async |run| {
            run.ensure_at_rest()?;
            run.state().await?.ensure_is(expected)
        })
        .await
    }

    /// Plays a stage between a snapshot and its restore. The host must then leave all as it was `before`.
    async fn play_and_lose(&mut self, stage: &'static str, before: &State, after: &State) -> Result<()> {
        self.rest_at(before).await?;
        self.tickets.next().context("no snapshot is planned")?.attend(async || Ok(())).await?;
        let (writes, watches) = (self.proxy.notes().writes.len(), self.proxy.notes().watches);
        self.play(stage, after).await?;
        let rewind = async || {
            self.proxy.rewind(writes);
            // No fault-free run has this stage, so nothing may be created or deleted in it.
            self.proxy.enter("restored");
            Ok(())
        };
        self.tickets.next().context("no restore is planned")?.attend(rewind).await?;
        let is_back = self.proxy.until(|notes| notes.watches >= watches);
        timeout(PATIENCE, is_back).await.context("the host does not watch again")?;
        self.rest_at(before).await
    }

    fn has(&self, class: Class) -> bool {
        self.fault.iter().flat_map(Fault::parts).any(|part| part.class == class)
    }

    async fn begin(&mut self, stage: &'static str) -> Result<()> {
        self.proxy.enter(stage);
        // Some primaries change only once for each pass, which would leave nothing to skip.
        if self.has(Class::Skip) && stage != self.script.stages[0] {
            let (kind, name) = self.script.primary;
            for value in [Some("set"), None] {
                self.ns
                    .patch(kind, name, json!({"metadata": {"annotations": {"example.com/brief": value}}}))
                    .await?;
            }
        }
        self.scenario.act(stage).await
    }

    /// Waits until `probe` passes, and meanwhile plays out the faults that the proxy cannot by itself.
    async fn until(&mut self, mut probe: impl AsyncFnMut(&Self) -> Result<()>) -> Result<()> {
        let (mut deadline, mut pause, mut cost) = (Instant::now() + PATIENCE, SHORTEST_PAUSE, Duration::ZERO);
        let mut seen = self.proxy.notes().active_at;
        loop {
            let is_stirred = |notes: &Notes| notes.is_frozen || notes.active_at != seen;
            let has_stirred = timeout(pause, self.proxy.until(is_stirred)).await.is_ok();
            if self.proxy.notes().is_frozen {
                self.strike().await?;
                deadline = Instant::now() + PATIENCE;
            }
            self.host.ensure_running()?;
            let (started, writes) = (Instant::now(), self.proxy.notes().writes.len());
            let is_late = started > deadline;
            seen = self.proxy.notes().active_at;
            if (has_stirred || !self.proxy.notes().has_rested_at(writes)) && !is_late {
                pause = SHORTEST_PAUSE.max(cost).min(LONGEST_PAUSE);
                continue;
            }
            match self.scenario.tick().await.and(probe(self).await) {
                Err(error) if is_late => return Err(error),
                // The kinds are read one after another, so a write in between spoils the reading.
                Ok(()) if self.proxy.notes().has_rested_at(writes) => return Ok(()),
                _ => ensure!(!is_late, "the host never stops writing"),
            }
            cost = started.elapsed();
            pause = (pause.max(cost) * 2).min(LONGEST_PAUSE);
        }
    }

    async fn strike(&mut self) -> Result<()> {
        if let Some(ticket) = self.tickets.next() {
            // A starting API server holds requests back instead of refusing them, so it must not start too soon.
            let meet = async || {
                self.proxy.thaw();
                let has_met = self.proxy.until(|notes| notes.unanswered > 0);
                timeout(PATIENCE, has_met).await.context("the host never met the outage")
            };
            return ticket.attend(meet).await;
        }
        self.host.kill().await?;
        self.proxy.thaw();
        if let Some((standby, tenon)) = self.standby.take().zip(self.scenario.installation()) {
            self.host = standby;
            return standby::expire_lease(tenon).await;
        }
        if self.has(Class::Recreate) {
            self.recreate().await?;
        }
        self.host = self.proxy.route(self.scenario.host()?).start().await?;
        Ok(())
    }

    /// With no host to release it, the primary goes only if its finalizers are taken off by force.
    async fn recreate(&mut self) -> Result<()> {
        let (kind, name) = self.script.primary;
        let old = self.ns.patch(kind, name, json!({"metadata": {"finalizers": null}})).await?;
        self.ns.delete(kind, name).await?;
        self.ns.until_gone(kind, name).await?;
        self.scenario.act(self.script.stages[0]).await?;
        let new = self.ns.get(kind, name).await?;
        ensure!(text(&new["metadata"]["uid"]) != text(&old["metadata"]["uid"]), "the primary is the same");
        let notes = self.proxy.notes();
        self.forfeit =
            notes.writes.iter().filter(|write| write.has_created).map(|write| write.uid.clone()).collect();
        Ok(())
    }

    fn ensure_at_rest(&self) -> Result<()> {
        match &*self.proxy.notes() {
            notes if !notes.is_abreast() => bail!("the host has not caught up with its watches"),
            notes if notes.quiet_for() < REST => bail!("the host is still busy"),
            _ => {}
        }
        let policy = self.scenario.installation().map_or(self.script.policy, |tenon| &tenon.work.name);
        ensure!(self.host.log()?.is_idle(policy), "the host is not idle");
        Ok(())
    }

    pub(super) async fn state(&self) -> Result<State> {
        State::read(&self.ns, self.script.kinds, self.scenario.outside().await?, self.scenario.aliases())
            .await
    }

    /// With names that are the same in every run. An operator names its own objects after the policy.
    fn writes(&self) -> Vec<Write> {
        let mut writes = self.proxy.notes().writes.clone();
        writes.iter_mut().for_each(|write| write.name = write.name.replace(&self.ns.name, "<namespace>"));
        writes
    }

    fn into_record(self, states: Vec<State>) -> Record {
        Record { states, writes: self.writes(), events: self.proxy.notes().events.clone() }
    }

    fn explain(&self, error: &anyhow::Error) -> anyhow::Error {
        let notes = self.proxy.notes();
        let writes: Vec<_> =
            notes.writes.iter().map(|write| format!("  {} {}", write.id, write.name)).collect();
        let (stage, writes, log) = (notes.stage, writes.join("\n"), self.host.tail());
        anyhow::anyhow!(
            "after the stage {stage}: {error:#}\nwrites:\n{writes}\nthe end of the host's log:\n{log}"
        )
    }
}

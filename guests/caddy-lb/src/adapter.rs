//! The adapter: a listener for the Service, an upstream for each ready Pod, and the wait for running requests.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::SocketAddr,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tenon_sdk::{
    Error, Step,
    consist::{Adapter, Done, Item, Outcome, Scope},
    k8s::api::core::v1::Service,
    prelude::*,
};

use crate::{Settings, admin::Admin, config};

const STATUS: &str = "tenon.dev/lb-status";

/// The [`STATUS`] annotation. It is also how the start of a drain outlives the pass.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Status {
    #[serde(skip_serializing_if = "Option::is_none")]
    listen: Option<String>,
    active: BTreeSet<String>,
    draining: BTreeMap<String, Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(PartialEq)]
pub(crate) struct Upstream {
    dial: String,
    /// It is out of the listener, and requests are still running on it.
    draining: bool,
}

pub(crate) struct Caddy {
    settings: Settings,
    server: String,
    /// Kept up to date with whatever the pass learns from Caddy.
    status: Status,
}

impl Adapter for Caddy {
    type Employer = Service;
    /// The listener, without its upstreams.
    type EmployerStatus = Value;
    type EmployeeStatus = Upstream;

    const NAME: &str = "caddy-lb";
    const EMPLOYER: Kind<Service> = Kind::builtin();
    const ANNOTATIONS: &[&str] = &[STATUS];

    fn new(scope: &Scope<Self>) -> Result<Self> {
        let status = scope.annotation(STATUS).and_then(|text| serde_json::from_str(text).ok());
        let server = config::server_name(scope.pass.key());
        Ok(Self { settings: scope.pass.settings()?, server, status: status.unwrap_or_default() })
    }

    fn claims(service: &Service) -> bool {
        config::listen_port(service).is_some()
    }

    fn expected_employer(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<Value>>> {
        Ok(vec![Item::new(&self.server, config::listener(&scope.employer, self.settings.bind_address)?)])
    }

    fn current_employer(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<Value>>> {
        let listener = self.admin(scope).listener()?.map(|read| config::with_upstreams(read.config, &[]));
        self.note_listener(listener.as_ref());
        Ok(listener.into_iter().map(|listener| Item::new(&self.server, listener)).collect())
    }

    fn create_employer(&mut self, scope: &Scope<Self>, batch: &[Item<Value>]) -> Result<Done> {
        for item in batch {
            if !self.admin(scope).create(&item.status)? {
                return Ok(Done::none());
            }
            self.note_listener(Some(&item.status));
        }
        Ok(Done::all(batch))
    }

    fn update_employer(&mut self, scope: &Scope<Self>, batch: &[Item<Value>]) -> Result<Done> {
        for item in batch {
            let admin = self.admin(scope);
            let Some(read) = admin.listener()? else { return Ok(Done::none()) };
            if !admin.replace(
                &read,
                "",
                &config::with_upstreams(item.status.clone(), config::upstreams(&read.config)),
            )? {
                return Ok(Done::none());
            }
            self.note_listener(Some(&item.status));
        }
        Ok(Done::all(batch))
    }

    fn delete_employer(&mut self, scope: &Scope<Self>, batch: &[Item<Value>]) -> Result<Done> {
        self.admin(scope).delete()?;
        self.note_listener(None);
        Ok(Done::all(batch))
    }

    fn expected_employees(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<Upstream>>> {
        let mut items = Vec::new();
        for pod in scope.pods()?.iter().filter(|pod| pod.lifecycle_ready) {
            if let Some(address) = config::address(&scope.employer, pod)? {
                items.push(Item::new(&pod.name, Upstream { dial: address.to_string(), draining: false }));
            }
        }
        Ok(items)
    }

    fn current_employees(&mut self, scope: &Scope<Self>) -> Result<Vec<Item<Upstream>>> {
        let listener = self.admin(scope).listener()?.map(|read| read.config).unwrap_or_default();
        let listed = config::upstreams(&listener).iter();
        let listed: BTreeMap<_, _> =
            listed.map(|it| (config::id_of(&self.server, it), config::dial_of(it))).collect();
        let holders: BTreeSet<_> = scope.holders()?.into_iter().collect();
        let draining =
            self.draining(scope, holders.iter().copied().filter(|name| !listed.contains_key(*name)))?;
        self.status.active = listed.keys().cloned().collect();
        self.status.draining.retain(|name, _| draining.iter().any(|item| item.id == *name));
        let items = listed.into_iter().map(|(id, dial)| {
            let item = Item::new(id, Upstream { dial: dial.into(), draining: false });
            // Only a holder has anything to lose, and the others need not be Pods at all.
            if holders.contains(&*item.id) { item } else { item.unnamed() }
        });
        Ok(items.chain(draining).collect())
    }

    fn create_employees(&mut self, scope: &Scope<Self>, batch: &[Item<Upstream>]) -> Result<Done> {
        self.update_employees(scope, batch)
    }

    fn update_employees(&mut self, scope: &Scope<Self>, batch: &[Item<Upstream>]) -> Result<Done> {
        Ok(if self.set_upstreams(scope, batch, true)? { Done::all(batch) } else { Done::none() })
    }

    fn delete_employees(&mut self, scope: &Scope<Self>, batch: &[Item<Upstream>]) -> Result<Done> {
        if !self.set_upstreams(scope, batch, false)? {
            return Ok(Done::none());
        }
        let busy = self.admin(scope).busy(|address| batch.iter().any(|item| item.status.dial == address))?;
        Ok(batch
            .iter()
            .filter(|item| self.has_drained(scope, item, busy.contains(&item.status.dial)))
            .collect())
    }

    fn record_statuses(
        &mut self,
        scope: &Scope<Self>,
        _: &Outcome<Value>,
        _: &Outcome<Upstream>,
    ) -> Result<Option<Step>> {
        self.record(scope, scope.refusal().map(Into::into))
    }

    fn record_error(&mut self, scope: &Scope<Self>, error: &Error) -> Result<Option<Step>> {
        self.record(scope, Some(format!("{error:#}")))
    }

    fn retry_interval(&self) -> Option<Duration> {
        Some(Duration::from_secs(1))
    }

    fn resync_interval(&self) -> Option<Duration> {
        Some(Duration::from_secs(self.settings.resync_seconds.into()))
    }
}

impl Caddy {
    fn admin<'a>(&'a self, scope: &'a Scope<Self>) -> Admin<'a> {
        Admin { pass: scope.pass, url: &self.settings.admin_url, server: &self.server }
    }

    fn note_listener(&mut self, listener: Option<&Value>) {
        self.status.listen = listener.and_then(|listener| listener["listen"][0].as_str()).map(Into::into);
    }

    fn record(&mut self, scope: &Scope<Self>, error: Option<String>) -> Result<Option<Step>> {
        self.status.error = error;
        scope.annotate(STATUS, &serde_json::to_string(&self.status)?).map(Some)
    }

    /// Puts a batch in the list or takes it out, in one write, since each write reloads all of Caddy.
    fn set_upstreams(
        &mut self,
        scope: &Scope<Self>,
        batch: &[Item<Upstream>],
        present: bool,
    ) -> Result<bool> {
        let admin = self.admin(scope);
        let Some(read) = admin.listener()? else { return Ok(!present) };
        let ids: BTreeSet<_> = batch.iter().map(|item| &item.id).collect();
        let old = config::upstreams(&read.config);
        let mut new: Vec<_> =
            old.iter().filter(|it| !ids.contains(&config::id_of(&self.server, it))).cloned().collect();
        if present {
            new.extend(batch.iter().map(|item| config::upstream(&self.server, &item.id, &item.status.dial)));
        } else if new.len() == old.len() {
            return Ok(true);
        }
        new.sort_by(|a, b| a["@id"].as_str().cmp(&b["@id"].as_str()));
        let active = new.iter().map(|upstream| config::id_of(&self.server, upstream)).collect();
        if !admin.replace(&read, config::UPSTREAMS, &new.into())? {
            return Ok(false);
        }
        self.status.active = active;
        self.status.draining.retain(|name, _| !self.status.active.contains(name));
        Ok(true)
    }

    /// Those of the Pods, all out of the list, that still have requests running.
    fn draining<'n>(
        &self,
        scope: &Scope<Self>,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<Vec<Item<Upstream>>> {
        let pods = names.filter_map(|name| scope.pod(name).transpose()).collect::<Result<Vec<_>>>()?;
        if pods.is_empty() {
            return Ok(Vec::new());
        }
        // If the Service no longer tells the port, any request to the Pod counts.
        let serves = |pod, address: &str| match config::address(&scope.employer, pod) {
            Ok(Some(own)) => address.parse() == Ok(own),
            _ => address.parse::<SocketAddr>().is_ok_and(|address| Some(address.ip()) == pod.ip),
        };
        let busy = self.admin(scope).busy(|address| pods.iter().any(|pod| serves(pod, address)))?;
        let items = pods.iter().filter_map(|pod| {
            let dial = busy.iter().find(|address| serves(pod, address))?.clone();
            Some(Item::new(&pod.name, Upstream { dial, draining: true }))
        });
        Ok(items.collect())
    }

    fn has_drained(&mut self, scope: &Scope<Self>, item: &Item<Upstream>, is_busy: bool) -> bool {
        if !is_busy || item.name.is_none() {
            self.status.draining.remove(&item.id);
            return true;
        }
        // The start stays on record until the finalizer has gone, so a failed write does not restart the wait.
        let (now, timeout) = (scope.pass.now(), self.settings.drain_timeout_seconds);
        let start = *self.status.draining.entry(item.id.clone()).or_insert(now);
        let timed_out = now.duration_since(start).as_secs() >= timeout.into();
        if timed_out {
            scope.warn(
                "DrainTimedOut",
                &format!("Pod {} still has requests running after {timeout} s", item.id),
            );
        }
        timed_out
    }
}

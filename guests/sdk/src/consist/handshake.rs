//! The marks on Pods. The key says "wait for this backend", and the finalizer "it may be sending traffic here".

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::json;

use super::{
    Adapter, Outcome, Scope,
    expectations::Expectations,
    names::{self, EXPECTATIONS},
    scope::employee_name,
    sync::SYNC_EMPLOYEES_FAILED,
};
use crate::{Failure, Step};

pub(super) const KEY_FAILED: &str = "EnsureExpectedFinalizerFailed";
/// Pods that one pass can name in Warnings, well below the host's limit on Events. It reports the others.
const MOST_NAMED: usize = 200;

pub(super) struct Handshake<'a, A: Adapter> {
    scope: &'a Scope<'a, A>,
    key: String,
    selected: BTreeSet<String>,
    /// Why each Pod's write failed in the previous pass.
    causes: BTreeMap<String, Failure>,
    /// Every write to a Pod.
    pub(super) steps: Vec<Step>,
    /// Whether some Pod could not be given its due.
    pub(super) incomplete: bool,
}

impl<'a, A: Adapter> Handshake<'a, A> {
    pub(super) fn new(scope: &'a Scope<'a, A>, selected: Vec<String>) -> Result<Self> {
        selected.iter().try_for_each(|name| scope.locate(name).map(drop))?;
        let (pass, kind) = (scope.pass, scope.pod_kind());
        let failures = pass.last_failures().into_iter().filter(|failure| failure.kind == kind.alias);
        Ok(Self {
            scope,
            key: names::key(
                A::EMPLOYER.name(),
                pass.key().namespace.as_deref().unwrap_or_default(),
                pass.name(),
            ),
            selected: selected.into_iter().collect(),
            causes: failures.map(|it| (employee_name(&it.name, it.cluster.as_deref()), it)).collect(),
            steps: Vec::new(),
            incomplete: false,
        })
    }

    /// Puts the key on selected Pods, and takes it off all others.
    pub(super) fn set_keys(&mut self) -> Result<()> {
        let scope = self.scope;
        let mut malformed = Vec::new();
        for (name, marks) in scope.marks()? {
            let is_selected = self.selected.contains(name);
            if is_selected && marks.terminating {
                continue;
            }
            match Expectations::parse(&marks.expectations) {
                Ok(mut expectations) => {
                    if expectations.set(&self.key, is_selected.then_some(&scope.finalizer)) {
                        let patch =
                            json!({"metadata": {"annotations": {EXPECTATIONS: expectations.to_string()}}});
                        let plan = |pod: &str| scope.pass.patch(scope.pod_kind(), pod, &patch);
                        self.write(name, KEY_FAILED, "update the expected finalizers", plan)?;
                    }
                }
                Err(error) if is_selected || marks.expectations.contains(&format!("\"{}\"", self.key)) => {
                    malformed.push(format!("Pod {name}: {error:#}"));
                }
                Err(_) => {}
            }
        }
        for message in malformed.iter().take(MOST_NAMED) {
            scope.warn(KEY_FAILED, message);
        }
        if let Some(first) = malformed.first() {
            scope.pass.retry(first);
            self.incomplete = true;
        }
        Ok(())
    }

    /// Holds the ready Pods that are in the backend, and releases the rest, except where an item failed.
    pub(super) fn set_finalizers(&mut self, outcome: &Outcome<A::EmployeeStatus>) -> Result<()> {
        let scope = self.scope;
        let (pass, kind, finalizer) = (scope.pass, scope.pod_kind(), &scope.finalizer);
        let in_place: BTreeSet<_> = outcome.in_place().filter_map(|item| item.name.as_ref()).collect();
        let failed: BTreeSet<_> = outcome.failed().filter_map(|item| item.name.as_ref()).collect();
        for (name, marks) in scope.marks()? {
            let in_use = in_place.contains(name)
                && !marks.terminating
                && scope.pod(name)?.is_some_and(|pod| pod.lifecycle_ready);
            if in_use && !marks.has_finalizer {
                let plan = |pod: &str| Ok(pass.add_finalizer(kind, pod, finalizer));
                self.write(name, SYNC_EMPLOYEES_FAILED, "add the finalizer", plan)?;
            } else if !in_use && marks.has_finalizer && !failed.contains(name) {
                let is_a_namesakes = !self.selected.contains(name)
                    && Expectations::parse(&marks.expectations)
                        .is_ok_and(|it| it.is_shared(&self.key, finalizer));
                if !is_a_namesakes {
                    let plan = |pod: &str| Ok(pass.remove_finalizer(kind, pod, finalizer));
                    self.write(name, SYNC_EMPLOYEES_FAILED, "remove the finalizer", plan)?;
                }
            }
        }
        Ok(())
    }

    /// The records that are switched on. They list what Pods have, so a write shows in them one pass later.
    pub(super) fn records(&self) -> Result<BTreeMap<&'static str, String>> {
        let mut records = BTreeMap::new();
        if self.scope.options.record_expected {
            let has_key = |text| Expectations::parse(text).is_ok_and(|it| it.has(&self.key));
            let keyed = self.scope.marks()?.iter().filter(|(_, marks)| has_key(&marks.expectations));
            records
                .insert(names::EXPECTED_RECORD, keyed.map(|(name, _)| &**name).collect::<Vec<_>>().join(","));
        }
        if self.scope.options.record_lifecycle {
            records.insert(names::LIFECYCLE_RECORD, self.scope.holders()?.join(","));
        }
        Ok(records)
    }

    fn write(
        &mut self,
        name: &str,
        reason: &str,
        what: &str,
        plan: impl FnOnce(&str) -> Result<Step>,
    ) -> Result<()> {
        let (pod, cluster) = self.scope.locate(name)?;
        let step = cluster.into_iter().fold(plan(pod)?, Step::cluster);
        let (problem, cause) = (format!("Pod {name}: could not {what}"), self.causes.get(name));
        // No reply, or a busy server, says nothing of the write itself.
        if let Some(Failure { message, .. }) = cause.filter(|it| !matches!(it.code, 0 | 429 | 504)) {
            self.scope.refusal.get_or_init(|| format!("{problem}: {message}"));
        }
        if self.steps.len() < MOST_NAMED {
            self.scope.warn_if_failed(&step, reason, &problem, cause.map(|it| &*it.message));
        }
        self.steps.push(step);
        Ok(())
    }
}

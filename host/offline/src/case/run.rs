//! Playing one case.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Context, Result};
use futures::executor::block_on;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_model::{PassError, PassResult, Type, http::SendError};
use tenon_sandbox::Module;
use tenon_sim::{Mistake, Patience, Simulation};

use super::{
    compare::{self, Snapshot},
    format::{Case, Expect, Expected, Step},
    plan,
    replies::Reply,
    request::Request,
};
use crate::render;

const PATIENCE: Patience = Patience { passes: 200, timers: 10_000 };
/// Lines of a failed pass's log that are shown.
const LOG_LINES: usize = 30;

#[derive(Default)]
pub(super) struct Findings {
    /// Empty if the case passed.
    pub(super) details: Vec<String>,
    /// The place of each expectation that does not hold, and what would.
    pub(super) actual: Vec<(String, Value)>,
    /// Whether something is wrong that no update mends.
    pub(super) is_broken: bool,
}

struct Failure {
    subject: String,
    message: String,
    log: Vec<String>,
}

struct Run {
    simulation: Simulation,
    unanswered: Arc<Mutex<BTreeSet<String>>>,
    has_reconciled: bool,
    findings: Findings,
}

/// An error is the case's own. What the policy does wrong is a finding.
pub(super) fn case(module: &Module, case: &Case) -> Result<Findings> {
    let (origin, settings) = &case.settings;
    let grant = block_on(case.objects.grant(module, settings)).with_context(|| origin.clone())?;
    let simulation = render::simulate(module, grant, &case.objects, &case.namespace, case.now)?;
    let mut run =
        Run { simulation, unanswered: Arc::default(), has_reconciled: false, findings: Findings::default() };
    run.answer(&case.http);
    let start = compare::snapshot(&run.simulation);
    let mut goes_on = case.expect.as_ref().is_none_or(|expect| run.check(expect, &start, true));
    for step in &case.steps {
        goes_on = goes_on && run.step(step, module, case)?;
    }
    for call in std::mem::take(&mut *run.unanswered.clone().lock()) {
        run.fail(format!("no reply under http fits {call}"));
    }
    if !run.has_reconciled && run.simulation.passes().is_empty() {
        run.fail(format!("the case has no primary object: {}", render::primaries(run.simulation.grant())));
    }
    Ok(run.findings)
}

impl Run {
    fn fail(&mut self, problem: String) {
        self.findings.details.push(problem);
        self.findings.is_broken = true;
    }

    /// Notes a mistake, and says whether there was none.
    fn succeeds(&mut self, line: usize, result: Result<(), Mistake>) -> bool {
        result.map_err(|mistake| self.fail(format!("line {line}: {mistake}"))).is_ok()
    }

    fn settles(&mut self, line: usize) -> bool {
        let result = self.simulation.try_settle(PATIENCE);
        self.succeeds(line, result)
    }

    fn answer(&mut self, replies: &[Reply]) {
        let (replies, unanswered) = (replies.to_vec(), self.unanswered.clone());
        self.simulation.on_http(move |request| {
            replies.iter().find_map(|reply| reply.to(request)).unwrap_or_else(|| {
                unanswered.lock().insert(format!("{} {}", request.method, request.url));
                Err(SendError::Denied("the case has no reply for it".into()))
            })
        });
    }

    /// Says whether the case can go on.
    fn step(&mut self, step: &Step, module: &Module, case: &Case) -> Result<bool> {
        let namespace = &case.namespace;
        if !self.settles(step.line) {
            return Ok(false);
        }
        let before = compare::snapshot(&self.simulation);
        if let Some(replies) = &step.http {
            self.answer(replies);
        }
        if let Some((origin, settings)) = &step.settings {
            self.simulation
                .swap(block_on(case.objects.grant(module, settings)).with_context(|| origin.clone())?);
        }
        let advanced = step.advance.map_or(Ok(()), |by| self.simulation.try_advance(by, PATIENCE));
        if !self.succeeds(step.line, advanced) {
            return Ok(false);
        }
        step.put.put(&self.simulation, namespace)?;
        // The object may be one that the policy should have made.
        let patches = step.patch.iter().map(|(name, patch)| (name, Some(patch)));
        for ((kind, key), patch) in patches.chain(step.delete.iter().map(|name| (name, None))) {
            let result = match patch {
                Some(patch) => self.simulation.try_patch(kind, key, patch.clone()),
                None => self.simulation.try_delete(kind, key),
            };
            if !self.succeeds(step.line, result) {
                return Ok(false);
            }
        }
        let mut expect = step.expect.as_ref();
        if let Some(request) = &step.request {
            if !self.send(request, step, namespace) {
                return Ok(false);
            }
            expect = expect.filter(|expect| expect.plan.is_some() || expect.settled.is_some());
        }
        Ok(expect.is_none_or(|expect| self.check(expect, &before, step.request.is_none())))
    }

    /// Sends a step's request to the webhooks, and says whether the case can go on.
    fn send(&mut self, request: &Request, Step { line, expect, .. }: &Step, namespace: &str) -> bool {
        self.has_reconciled = true;
        let expect = expect.as_ref();
        let answer = request.send(&mut self.simulation, namespace).map_err(|mistake| mistake.to_string());
        let (failure, refused) =
            (expect.and_then(|it| it.failure.as_ref()), expect.and_then(|it| it.refused.as_ref()));
        let problem = match (answer, failure) {
            (Err(message), Some(text)) if message.contains(text) => return true,
            (Err(message), _) => message,
            (Ok(_), Some(text)) => format!("no webhook fails with {text:?}"),
            (Ok(answer), None) => {
                if let Some(expected) = expect.and_then(|it| it.warnings.as_ref()) {
                    self.compare("the list of warnings", expected, &json!(answer.warnings));
                }
                if let Some(expected) = expect.and_then(|it| it.converted.as_ref()) {
                    self.compare(
                        "the converted object",
                        expected,
                        &compare::converted(&expected.value, &answer.converted),
                    );
                }
                match (answer.refusal, refused) {
                    (None, None) => return true,
                    (Some(reason), Some(text)) if reason.contains(text) => return true,
                    (Some(reason), _) => format!("the request is refused: {reason}"),
                    (None, Some(text)) => format!("the request is admitted, and not refused with {text:?}"),
                }
            }
        };
        self.fail(format!("line {line}: {problem}"));
        false
    }

    /// Says whether the case can go on. In a step with a request, `failure` is about that and not about passes.
    fn check(&mut self, expect: &Expect, before: &Snapshot, may_fail: bool) -> bool {
        let failure = expect.failure.as_ref().filter(|_| may_fail);
        let mut failures = Vec::new();
        if expect.plan.is_some() || expect.settled.is_none() {
            let entries = self.plan(&mut failures);
            expect.plan.iter().for_each(|expected| self.compare("the plan", expected, &entries));
        }
        let mut decisive = 0;
        if let Some(expected) = &expect.settled {
            if !self.settles(expected.line) {
                return false;
            }
            let state = compare::snapshot(&self.simulation);
            let mut names = expected.value.as_object().into_iter().flat_map(|objects| objects.keys());
            if let Some(problem) = names.find_map(|name| self.misnomer(name, [before, &state])) {
                self.fail(format!("line {}: {problem}", expected.line));
                return false;
            }
            let actual = match &expected.value {
                Value::Object(objects) => compare::settled(objects, &state),
                _ => compare::changed(before, &state),
            };
            self.compare("the settled state", expected, &actual);
            decisive = failures.len();
            failures.extend(self.lasting_failures());
        }

        let is_expected = |it: &Failure| failure.is_some_and(|text| it.message.contains(text));
        if let (Some(text), false) = (failure, failures[decisive..].iter().any(is_expected)) {
            self.fail(format!("line {}: no pass fails with {text:?}", expect.line));
        }
        let mut shown = BTreeSet::new();
        for Failure { subject, message, log } in failures.iter().filter(|failure| !is_expected(failure)) {
            if shown.insert((subject, message)) {
                self.fail(format!("line {}: the pass over {subject} fails: {message}", expect.line));
                let last = &log[log.len().saturating_sub(LOG_LINES)..];
                self.findings.details.extend(last.iter().map(|line| format!("  log: {line}")));
            }
        }
        true
    }

    /// Why no object could have this name. Expecting such an object to be absent would check nothing.
    fn misnomer(&self, name: &str, snapshots: [&Snapshot; 2]) -> Option<String> {
        let (kind, key) = name.split_once(' ').unwrap_or((name, ""));
        let declared = self.simulation.grant().manifest.kinds.iter().map(|known| known.of());
        let stored = snapshots
            .iter()
            .flat_map(|it| it.values())
            .filter_map(|it| Some(Type::new(it["apiVersion"].as_str()?, it["kind"].as_str()?)));
        let namesakes = declared.chain(stored).filter(|of| of.kind == kind);
        let scopes: Vec<_> = namesakes.map(|of| self.simulation.is_namespaced(&of)).collect();
        let Some(is_namespaced) = scopes.first() else {
            return Some(format!("{name}: neither the module nor the case has the kind {kind}"));
        };
        let form = if *is_namespaced { "namespace/name" } else { "name" };
        (!scopes.contains(&key.contains('/'))).then(|| format!("{name}: expected {kind} {form}"))
    }

    fn plan(&mut self, failures: &mut Vec<Failure>) -> Value {
        let mut entries = Vec::new();
        for decision in self.simulation.decide_all(|pass| pass) {
            self.has_reconciled = true;
            let (grant, outcomes) = (self.simulation.grant(), self.simulation.predict(&decision));
            entries.extend(plan::entries(&decision, &outcomes));
            let log = render::log_lines(&decision.pass.telemetry.logs);
            if let (PassResult::Failed(PassError { message, .. }), Some(about)) =
                (decision.result(&outcomes), &decision.pass.input().subject)
            {
                let subject = subject(&about.key, &grant.manifest.controllers[about.controller].name);
                failures.push(Failure { subject, message, log });
            }
        }
        entries.into()
    }

    /// Those of each object's latest pass.
    fn lasting_failures(&self) -> Vec<Failure> {
        let passes = self.simulation.passes().iter();
        let latest: BTreeMap<_, _> =
            passes.map(|pass| (subject(&pass.key, &pass.controller), pass)).collect();
        let failed = latest.into_iter().filter_map(|(subject, pass)| {
            Some(Failure { subject, message: pass.error.clone()?, log: render::log_lines(&pass.logs) })
        });
        failed.collect()
    }

    fn compare(&mut self, what: &str, Expected { line, pointer, value }: &Expected, actual: &Value) {
        let actual = compare::as_read(actual);
        if *value == actual {
            return;
        }
        // An empty mapping would be read as an expectation that is still to be filled in.
        self.findings.is_broken |= actual == json!({});
        let state = if value.is_null() { "is not filled in" } else { "differs (- expected, + actual)" };
        self.findings.details.push(format!("line {line}: {what} {state}"));
        self.findings.details.extend(compare::diff(value, &actual));
        self.findings.actual.push((pointer.clone(), actual));
    }
}

fn subject(key: &impl std::fmt::Display, controller: &str) -> String {
    format!("{key} (controller {controller})")
}

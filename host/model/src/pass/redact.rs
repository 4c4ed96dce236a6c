//! Hiding the values of Secrets where a pass's text leaves it.

use serde_json::Value;

use super::Pass;
use crate::{
    PassError,
    plan::Plan,
    secrets::{Secrets, written_secrets},
};

impl Pass {
    /// The Secrets that it has read, and that its plan writes.
    pub fn known_secrets<'a>(&'a self, plan: &'a Plan) -> Secrets<'a> {
        let read = self.secrets().map(|secret| &**secret).collect();
        let mut secrets = Secrets::among(read, written_secrets(&self.grant, &plan.steps));
        secrets.may_have_copied = self.has_sought_secrets();
        secrets
    }

    /// Hides them in the failure, the reason for a retry, Events, log lines, spans and metrics. Whatever shows any of
    /// these later need not look again. The objects that the plan writes stay as they are.
    pub(crate) fn redact(&mut self, result: &mut Result<Plan, PassError>) {
        let (mut telemetry, drafted) = (std::mem::take(&mut self.telemetry), self.drafted_secrets());
        let read = self.revealed_secrets().map(|secret| &**secret).collect();
        let secrets = match result {
            Ok(Plan { steps, events, retry, .. }) => {
                let secrets = Secrets::among(read, written_secrets(&self.grant, steps));
                secrets.texts(retry);
                for event in events {
                    event.reason = secrets.name(&event.reason);
                    event.component = event.component.as_deref().map(|name| secrets.name(name));
                    secrets.texts(event.annotations.values_mut().chain([&mut event.message]));
                }
                secrets
            }
            Err(PassError { message, .. }) => {
                let secrets = Secrets::among(read, drafted.iter().collect());
                secrets.texts([message]);
                secrets
            }
        };
        let lines = telemetry.logs.iter_mut().map(|line| (&mut line.message, &mut line.fields));
        let spans = telemetry.spans.iter_mut().map(|span| (&mut span.name, &mut span.fields));
        for (text, fields) in lines.chain(spans) {
            secrets.texts([text]);
            for (name, value) in fields {
                (*name, *value) = (secrets.name(name), secrets.text(value));
            }
        }
        for sample in &mut telemetry.samples.kept {
            secrets.texts(sample.labels.iter_mut().map(|(_, value)| value).chain([&mut sample.help]));
        }
        self.telemetry = telemetry;
    }

    /// The bodies of the writes to Secrets that never became a plan.
    fn drafted_secrets(&self) -> Vec<Value> {
        let bodies = self.draft.steps.iter().filter_map(|planned| {
            let (_, alias, _, body) = planned.intent.parts();
            self.grant.source(alias?, None).is_ok_and(|source| self.is_secret(&source)).then_some(body)
        });
        bodies.filter_map(|body| serde_json::from_str(body).ok()).collect()
    }
}

//! The stand-in for the host's imports: each forwards to the pass that the harness is running.
#![expect(clippy::panic, reason = "what would trap a module should fail its test")]

pub(crate) mod helpers;

use std::cell::RefCell;

use tenon_model::{Overrun, pass::Pass};

thread_local! {
    static PASS: RefCell<Option<Pass>> = const { RefCell::new(None) };
}

/// Runs guest code with `pass` answering its calls.
pub(crate) fn enter<T>(pass: Pass, guest: impl FnOnce() -> T) -> (Pass, T) {
    PASS.set(Some(pass));
    let result = guest();
    (PASS.take().expect("only this function takes the pass"), result)
}

fn host<T>(call: impl FnOnce(&mut Pass) -> Result<T, Overrun>) -> T {
    let result =
        PASS.with_borrow_mut(|pass| call(pass.as_mut().expect("host calls work only inside a pass")));
    result.unwrap_or_else(|overrun| panic!("the policy {overrun}"))
}

pub(crate) struct Key {
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
}

impl Key {
    fn model(&self) -> tenon_model::Key {
        tenon_model::Key::new(self.namespace.as_deref(), &self.name)
    }
}

pub(crate) mod context {
    use super::{Pass, host};

    pub(crate) fn object() -> Option<String> {
        host(Pass::object)
    }
    pub(crate) fn selected() -> bool {
        host(|pass| Ok(pass.selected()))
    }
    pub(crate) fn settings() -> String {
        host(Pass::settings)
    }
    pub(crate) fn now() -> u64 {
        host(|pass| Ok(pass.input().now))
    }
    pub(crate) fn random(length: u32) -> Vec<u8> {
        host(|pass| pass.random(length))
    }
    pub(crate) fn last_failures() -> String {
        host(Pass::last_failures)
    }
    pub(crate) fn previous() -> Option<String> {
        host(Pass::previous)
    }
    pub(crate) fn clusters() -> Vec<String> {
        host(|pass| Ok(pass.clusters()))
    }
}

pub(crate) mod cache {
    pub(crate) use tenon_model::ReadError;
    use tenon_model::{Facet, pass::QueryDraft};

    use super::{RefCell, host};

    pub(crate) struct Query(RefCell<QueryDraft>);

    impl Query {
        pub(crate) fn new(kind: &str) -> Self {
            Self(RefCell::new(QueryDraft { kind: kind.into(), ..QueryDraft::default() }))
        }
        pub(crate) fn in_namespace(&self, namespace: &str) {
            self.0.borrow_mut().namespace = Some(Some(namespace.into()));
        }
        pub(crate) fn all_namespaces(&self) {
            self.0.borrow_mut().namespace = Some(None);
        }
        pub(crate) fn labels(&self, selector: &str) {
            self.0.borrow_mut().labels.push(selector.into());
        }
        pub(crate) fn controlled_by(&self, uid: &str) {
            self.0.borrow_mut().equals.push((Facet::Controller, uid.into()));
        }
        pub(crate) fn where_equals(&self, pointer: &str, value: &str) {
            self.0.borrow_mut().equals.push((Facet::Field(pointer.into()), value.into()));
        }
        pub(crate) fn fields(&self, pointers: &[String]) {
            self.0.borrow_mut().fields.get_or_insert_default().extend_from_slice(pointers);
        }
        pub(crate) fn cluster(&self, name: &str) {
            self.0.borrow_mut().cluster = Some(name.into());
        }
        pub(crate) fn get(&self, name: &str) -> Result<Option<String>, ReadError> {
            host(|pass| pass.get(&self.0.borrow(), name))
        }
        pub(crate) fn list(&self) -> Result<Vec<String>, ReadError> {
            host(|pass| pass.list(&self.0.borrow()))
        }
    }

    pub(crate) struct Difference {
        pub(crate) before: Option<String>,
        pub(crate) after: Option<String>,
    }

    pub(crate) fn changes() -> Option<Vec<Difference>> {
        let each = host(super::Pass::changes)?.into_iter().map(|it| {
            let [before, after] = [it.before, it.after].map(|object| object.map(|it| it.shown().to_owned()));
            Difference { before, after }
        });
        Some(each.collect())
    }

    pub(crate) fn kind_name(kind: &str) -> Option<String> {
        host(|pass| Ok(pass.kind_name(kind)))
    }

    pub(crate) fn has_status(kind: &str) -> Option<bool> {
        host(|pass| Ok(pass.has_status(kind)))
    }

    pub(crate) fn is_namespaced(kind: &str) -> Option<bool> {
        host(|pass| Ok(pass.is_kind_namespaced(kind)))
    }

    pub(crate) fn is_applied(kind: &str, desired: &str) -> Result<bool, ReadError> {
        host(|pass| pass.is_applied(kind, desired))
    }
}

pub(crate) mod updates {
    use tenon_model::ReadError;
    pub(crate) use tenon_model::pass::{Check, Strategy};

    use super::{host, plan::Step};

    pub(crate) struct Progress {
        pub(crate) steps: Vec<Step>,
        pub(crate) waiting: Option<String>,
    }

    pub(crate) fn update(kind: &str, object: &str, strategy: Strategy) -> Result<Option<Step>, ReadError> {
        Ok(host(|pass| pass.update(kind, object.into(), strategy))?.map(Step))
    }
    pub(crate) fn obstacle(kind: &str, object: &str, checks: &[Check]) -> Result<Option<String>, ReadError> {
        host(|pass| pass.obstacle(kind, object.into(), checks))
    }
    pub(crate) fn roll(
        kind: &str,
        objects: &[String],
        strategy: Strategy,
        checks: &[Check],
    ) -> Result<Progress, ReadError> {
        let progress = host(|pass| pass.roll(kind, objects.to_vec(), strategy, checks))?;
        Ok(Progress { steps: progress.steps.into_iter().map(Step).collect(), waiting: progress.waiting })
    }
}

/// A native test has no companion.
pub mod companion {
    pub fn describe() -> Option<String> {
        None
    }
    pub fn post(_: &str, _: &str) -> Option<(u16, String)> {
        None
    }
}

pub(crate) mod logs {
    pub(crate) fn read(
        kind: &str,
        pod: &str,
        container: &str,
        limit: u32,
    ) -> Result<Vec<u8>, tenon_model::ReadError> {
        super::host(|pass| super::at_once(pass.pod_log(kind, pod, container, limit)))
    }
}

pub(crate) mod plan {
    use tenon_model::pass::{Intent, StepOption};
    pub(crate) use tenon_model::plan::Propagation;

    use super::{Key, host};

    pub(crate) struct Step(pub(super) usize);

    impl Step {
        fn refine(&self, option: StepOption) {
            host(|pass| pass.refine(self.0, option));
        }
        pub(crate) fn after(&self, earlier: &Step) {
            self.refine(StepOption::After(earlier.0));
        }
        pub(crate) fn unowned(&self) {
            self.refine(StepOption::Unowned);
        }
        pub(crate) fn adopt(&self) {
            self.refine(StepOption::Adopt);
        }
        pub(crate) fn unguarded(&self) {
            self.refine(StepOption::Unguarded);
        }
        pub(crate) fn subresource(&self, name: &str) {
            self.refine(StepOption::Subresource(name.into()));
        }
        pub(crate) fn grace_period(&self, seconds: u32) {
            self.refine(StepOption::GracePeriod(seconds));
        }
        pub(crate) fn propagation(&self, policy: Propagation) {
            self.refine(StepOption::Propagation(policy));
        }
        pub(crate) fn cluster(&self, name: &str) {
            self.refine(StepOption::Cluster(name.into()));
        }
        pub(crate) fn otherwise(&self, status: &str) {
            self.refine(StepOption::Otherwise(status.into()));
        }
        pub(crate) fn error_at(&self, pointer: &str) {
            self.refine(StepOption::ErrorAt(pointer.into()));
        }
    }

    fn step(intent: Intent) -> Step {
        Step(host(|pass| pass.step(intent)))
    }
    pub(crate) fn apply(kind: &str, object: &str) -> Step {
        step(Intent::Apply(kind.into(), object.into()))
    }
    pub(crate) fn create(kind: &str, object: &str) -> Step {
        step(Intent::Create(kind.into(), object.into()))
    }
    pub(crate) fn patch(kind: &str, target: &Key, patch: &str) -> Step {
        step(Intent::Patch(kind.into(), target.model(), patch.into()))
    }
    pub(crate) fn delete(kind: &str, target: &Key) -> Step {
        step(Intent::Delete(kind.into(), target.model()))
    }
    pub(crate) fn evict(kind: &str, target: &Key) -> Step {
        step(Intent::Evict(kind.into(), target.model()))
    }
    pub(crate) fn add_finalizer(kind: &str, target: &Key, name: &str) -> Step {
        step(Intent::AddFinalizer(kind.into(), target.model(), name.into()))
    }
    pub(crate) fn remove_finalizer(kind: &str, target: &Key, name: &str) -> Step {
        step(Intent::RemoveFinalizer(kind.into(), target.model(), name.into()))
    }
    pub(crate) fn set_status(status: &str) -> Step {
        step(Intent::SetStatus(status.into()))
    }

    pub(crate) fn remember(note: &str) {
        host(|pass| pass.remember(note.into()));
    }
    pub(crate) fn skip() {
        host(super::Pass::skip);
    }

    pub(crate) struct Event(usize);

    impl Event {
        fn change(&self, change: impl FnOnce(&mut tenon_model::plan::Event)) {
            host(|pass| pass.event(self.0, 0, change));
        }
        pub(crate) fn warning(&self) {
            self.change(|event| event.warning = true);
        }
        pub(crate) fn annotate(&self, key: &str, value: &str) {
            self.change(|event| drop(event.annotations.insert(key.into(), value.into())));
        }
        pub(crate) fn component(&self, name: &str) {
            self.change(|event| event.component = Some(name.into()));
        }
        pub(crate) fn if_changed(&self, step: &Step) {
            self.change(|event| event.if_changed.push(step.0));
        }
        pub(crate) fn if_failed(&self, step: &Step) {
            self.change(|event| event.if_failed.push(step.0));
        }
    }

    pub(crate) fn emit(reason: &str, message: &str) -> Event {
        Event(host(|pass| pass.emit(reason.into(), message.into())))
    }
    pub(crate) fn wake_at(time: u64) {
        host(|pass| {
            pass.wake_at(time);
            Ok(())
        });
    }
    pub(crate) fn retry(reason: &str) {
        host(|pass| pass.retry(reason.into()));
    }
}

pub(crate) mod http {
    use tenon_model::http::{self, Auth, Trust};
    pub(crate) use tenon_model::http::{Response, SendError};

    use super::{RefCell, host};

    pub(crate) struct Request(RefCell<http::Request>);

    impl Request {
        pub(crate) fn new(method: &str, url: &str) -> Self {
            Self(RefCell::new(http::Request::new(method.into(), url.into())))
        }
        pub(crate) fn header(&self, name: &str, value: &str) {
            self.0.borrow_mut().headers.push((name.into(), value.into()));
        }
        pub(crate) fn body(&self, bytes: &[u8]) {
            self.0.borrow_mut().body = bytes.into();
        }
        pub(crate) fn timeout(&self, milliseconds: u32) {
            self.0.borrow_mut().timeout = Some(std::time::Duration::from_millis(milliseconds.into()));
        }
        pub(crate) fn client_certificate(&self, secret: &str) {
            let request = &mut *self.0.borrow_mut();
            (request.client_certificate, request.certificate_keys) = (Some(secret.into()), None);
        }
        pub(crate) fn bearer_token(&self, secret: &str) {
            self.0.borrow_mut().auth = Some(Auth::Bearer(secret.into()));
        }
        pub(crate) fn basic_auth(&self, secret: &str) {
            self.0.borrow_mut().auth = Some(Auth::Basic(secret.into()));
        }
        pub(crate) fn form_login(&self, secret: &str, url: &str) {
            self.0.borrow_mut().auth = Some(Auth::FormLogin { secret: secret.into(), url: url.into() });
        }
        pub(crate) fn client_certificate_keys(&self, secret: &str, certificate_key: &str, private_key: &str) {
            self.client_certificate(secret);
            self.0.borrow_mut().certificate_keys = Some([certificate_key.into(), private_key.into()]);
        }
        pub(crate) fn basic_auth_keys(&self, secret: &str, username_key: &str, password_key: &str) {
            let [secret, username_key, password_key] = [secret, username_key, password_key].map(Into::into);
            self.0.borrow_mut().auth = Some(Auth::BasicKeys { secret, username_key, password_key });
        }
        pub(crate) fn authorization(&self, scheme: &str, secret: &str, key: &str) {
            let [scheme, secret, key] = [scheme, secret, key].map(Into::into);
            self.0.borrow_mut().auth = Some(Auth::Header { scheme, secret, key });
        }
        pub(crate) fn trust_pem(&self, certificates: &str) {
            self.0.borrow_mut().trust = Some(Trust::Pem(certificates.into()));
        }
        pub(crate) fn trust_secret(&self, name: &str, key: &str) {
            self.0.borrow_mut().trust = Some(Trust::Secret { name: name.into(), key: key.into() });
        }
        pub(crate) fn trust_config_map(&self, name: &str, key: &str) {
            self.0.borrow_mut().trust = Some(Trust::ConfigMap { name: name.into(), key: key.into() });
        }
        pub(crate) fn trust_system(&self) {
            self.0.borrow_mut().trust = Some(Trust::System);
        }
        pub(crate) fn send(&self) -> Result<Response, SendError> {
            host(|pass| super::at_once(pass.send(self.0.borrow().clone())))
        }
    }
}

pub(crate) mod metrics {
    use tenon_model::pass::{MetricKind, Sample};

    use super::{host, plan::Step};

    fn measure(
        kind: MetricKind,
        [name, help]: [&str; 2],
        labels: &[(String, String)],
        value: f64,
        step: Option<&Step>,
    ) {
        let (name, help, labels, if_changed) =
            (name.into(), help.into(), labels.into(), step.map(|step| step.0));
        host(|pass| pass.measure(Sample { kind, name, help, labels, value, if_changed }));
    }
    pub(crate) fn count(
        name: &str,
        help: &str,
        labels: &[(String, String)],
        amount: f64,
        step: Option<&Step>,
    ) {
        measure(MetricKind::Counter, [name, help], labels, amount, step);
    }
    pub(crate) fn gauge(name: &str, help: &str, labels: &[(String, String)], value: f64) {
        measure(MetricKind::Gauge, [name, help], labels, value, None);
    }
}

pub(crate) mod telemetry {
    pub(crate) use tenon_model::pass::Level;

    use super::{PASS, host};

    pub(crate) fn log(level: Level, message: &str, fields: &[(String, String)]) {
        host(|pass| pass.telemetry.log(level, message.into(), fields.into()));
    }

    pub(crate) struct Span(usize);

    impl Span {
        pub(crate) fn new(name: &str, fields: &[(String, String)]) -> Self {
            Self(host(|pass| pass.telemetry.open(name.into(), fields.into())))
        }
    }

    impl Drop for Span {
        fn drop(&mut self) {
            PASS.with_borrow_mut(|pass| pass.as_mut().map(|pass| pass.telemetry.close(self.0)));
        }
    }
}

/// The simulator answers every call without waiting.
fn at_once<T>(call: impl Future<Output = T>) -> T {
    futures::FutureExt::now_or_never(call).expect("the simulator does not wait")
}

//! The admission hook that gives a Pod its employers' keys before it is stored.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Adapter,
    expectations::Expectations,
    lifecycle_finalizer,
    names::{self, EXPECTATIONS},
    pod::POD,
    scope::Head,
};
use crate::{
    Admission, Operation, Pass, ReadError, Webhook,
    http::{Incoming, Response},
};

/// Answers the adapter's mutating webhook, which is at `/<adapter's name>`, for [`crate::Policy::serve`].
///
/// A new Pod gets the key of each of [`Adapter::employers_for`], so that it cannot count as available before
/// its first pass. A Pod whose annotation is malformed is refused. Every other request is allowed unchanged.
pub fn webhook<A: Adapter>(_: &Pass, incoming: Incoming) -> Result<Response> {
    let webhook = declaration::<A>();
    if webhook.is_at(&incoming.path) {
        webhook.answer(&incoming.body)
    } else {
        Ok(Response::text(404, "not found\n"))
    }
}

pub(super) fn declaration<A: Adapter>() -> Webhook {
    Webhook::mutating(A::NAME, POD, add_keys::<A>).operations([Operation::Create]).selector(names::OPTED_IN)
}

fn add_keys<A: Adapter>(pass: &Pass, request: &mut Admission<Value>) -> Result<()> {
    if request.dry_run {
        return Ok(());
    }
    let (namespace, pod) = (pass.key().namespace.as_deref().unwrap_or_default(), &mut request.object);
    match Expectations::parse(pod["metadata"]["annotations"][EXPECTATIONS].as_str().unwrap_or_default()) {
        Ok(mut expectations) => {
            for name in A::employers_for(pass, namespace, pod)? {
                let key = names::key(A::EMPLOYER.name(), namespace, &name);
                expectations.set(&key, Some(&lifecycle_finalizer(&name)));
            }
            pod["metadata"]["annotations"][EXPECTATIONS] = expectations.to_string().into();
        }
        Err(error) => request.refuse(format!("{error:#}")),
    }
    Ok(())
}

/// The claimed employers in a namespace whose selector matches `pod`.
pub(super) fn selecting<A: Adapter>(pass: &Pass, namespace: &str, pod: &Value) -> Result<Vec<String>> {
    let employers =
        match pass.query(A::EMPLOYER.cast::<Value>()).in_namespace(namespace).selector(A::SELECTOR).list() {
            // The hook may be registered for more namespaces than the policy has.
            Err(ReadError::Denied(_)) => Vec::new(),
            employers => employers?,
        };
    // A malformed employer is reported by its own pass, and must not keep Pods from being created.
    let name_if_selecting = |object: &Value| {
        let head = Head::deserialize(object).ok()?;
        let labels = head.selector().ok().filter(|labels| !labels.is_empty())?;
        let selects = labels.iter().all(|(key, value)| pod["metadata"]["labels"][key] == **value)
            && head.metadata.deletion_timestamp.is_none()
            && A::claims(&A::Employer::deserialize(object).ok()?);
        head.metadata.name.filter(|_| selects)
    };
    Ok(employers.iter().filter_map(name_if_selecting).collect())
}

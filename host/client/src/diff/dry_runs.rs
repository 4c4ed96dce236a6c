//! Who makes the dry runs. A write that the API server would forbid the user is not even tried.

use std::collections::HashMap;

use futures::{future::BoxFuture, lock::Mutex};
use tenon_cluster::{Connection, Right, Served};
use tenon_engine::{DryRun, DryRuns, Unchecked};
use tenon_model::{Type, write::Request};
use tenon_preview::Reference;

pub(super) struct Examiner {
    user: Connection,
    /// Acts as the policy's account. What that is forbidden, the policy is.
    account: Option<Connection>,
    members: HashMap<String, Connection>,
    /// Kinds that the API server would judge by a CRD which is about to change.
    redefined: Vec<Type>,
    known: Mutex<Known>,
}

/// What has been asked about each cluster.
#[derive(Default)]
struct Known {
    kinds: HashMap<(Option<String>, Type), Option<Served>>,
    rights: HashMap<(Option<String>, Right), bool>,
}

impl Examiner {
    pub(super) fn new(
        user: Connection,
        account: Option<Connection>,
        members: HashMap<String, Connection>,
        redefined: Vec<Type>,
    ) -> Self {
        Self { user, account, members, redefined, known: Mutex::default() }
    }

    /// Why the user cannot try a request, if they cannot.
    async fn obstacle(
        &self,
        connection: &Connection,
        at: &Reference,
        request: &Request,
    ) -> Option<Unchecked> {
        let (cluster, mut known) = (at.cluster.as_deref().map(String::from), self.known.lock().await);
        let kind = (cluster.clone(), at.of.clone());
        if !known.kinds.contains_key(&kind) {
            let Ok(served) = connection.served(&at.of).await else { return Some(Unchecked::NoAnswer) };
            known.kinds.insert(kind.clone(), served);
        }
        let served = known.kinds[&kind].clone()?;
        let (subresource, verbs): (_, &[_]) = match request {
            Request::Apply(body) if body["metadata"]["uid"].is_null() => (None, &["create", "patch"]),
            Request::Apply(_) => (None, &["patch"]),
            Request::Create(_) => (None, &["create"]),
            Request::Patch { subresource, .. } => {
                (subresource.clone().filter(|it| it != "status" || served.has_status), &["patch"])
            }
            Request::Delete { .. } => (None, &["delete"]),
            Request::Evict { .. } => (Some("eviction".into()), &["create"]),
        };
        for verb in verbs {
            let mut has_it = false;
            // A right in all namespaces saves asking about each.
            for namespace in [None, at.key.namespace.as_deref().map(String::from)] {
                let right = Right {
                    group: at.of.group().into(),
                    resource: served.plural.clone(),
                    subresource: subresource.clone(),
                    verb,
                    namespace,
                };
                let right = (cluster.clone(), right);
                if !has_it && !known.rights.contains_key(&right) {
                    let Ok(answer) = connection.may(&right.1).await else { return Some(Unchecked::NoAnswer) };
                    known.rights.insert(right.clone(), answer);
                }
                has_it = has_it || known.rights[&right];
            }
            if !has_it {
                return Some(Unchecked::NoRight);
            }
        }
        None
    }
}

impl DryRuns for Examiner {
    fn make<'a>(
        &'a self,
        at: &'a Reference,
        manager: &'a str,
        request: &'a Request,
    ) -> BoxFuture<'a, DryRun> {
        Box::pin(async move {
            let (connection, is_account) =
                match (at.cluster.as_deref().and_then(|it| self.members.get(it)), &self.account) {
                    (Some(member), _) => (member, false),
                    _ if self.redefined.contains(&at.of) && !request.is_deletion() => {
                        return DryRun::NotMade(Unchecked::NewDefinition);
                    }
                    (None, Some(account)) => (account, true),
                    (None, None) => (&self.user, false),
                };
            if !is_account && let Some(why) = self.obstacle(connection, at, request).await {
                return DryRun::NotMade(why);
            }
            connection.dry_run(&at.of, &at.key, manager, request).await
        })
    }
}

//! Confirming that a policy's account exists and holds what its manifest declares.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt};
use tenon_api::{Clusters, Definition, Problem, Reach, Reason};
use tenon_cluster::{Connection, Right};
use tenon_engine::Cluster;
use tenon_model::{Grant, Type, write::ApiError};

use crate::host::Host;

/// Access reviews at once.
const CONCURRENCY: usize = 8;
/// Missing rights that a message lists.
const SHOWN: usize = 6;

/// What a review found.
pub(crate) struct Access {
    pub(crate) clusters: Clusters,
    /// Optional kinds that are not installed, or that the account may not read.
    pub(crate) unshared: Vec<Type>,
    /// By position in the manifest.
    pub(crate) namespaced: Vec<bool>,
    pub(crate) reach: Reach,
}

impl Access {
    /// Whether watches and connections that were opened after the review `earlier` may stay.
    pub(crate) fn is_compatible_with(&self, earlier: &Self) -> bool {
        let ids = |access: &Self| {
            access.clusters.members.iter().map(|(_, it)| it.id().to_owned()).collect::<Vec<_>>()
        };
        self.unshared.iter().all(|of| earlier.unshared.contains(of)) && ids(self) == ids(earlier)
    }
}

/// Connects as a definition's account.
pub(crate) async fn connect(host: &Host, definition: &Definition) -> Result<Clusters, Problem> {
    let (namespace, name) = (&host.namespace, &definition.service_account_name);
    if host.user == format!("system:serviceaccount:{namespace}:{name}") {
        return Err(Problem::new(
            Reason::InvalidSpec,
            format!("spec.serviceAccountName: {name} is the host's own account"),
        ));
    }
    // The API server lets a deleted account be impersonated, with the rights of its bindings.
    if host.namespace().get("ServiceAccount", name).await?.is_none() {
        return Err(Problem::new(
            Reason::AccountMissing,
            format!("the ServiceAccount {namespace}/{name} does not exist"),
        ));
    }
    let account = host.connection.as_service_account(namespace, name);
    host.namespace()
        .clusters(account.map_err(|error| Problem::new(Reason::Forbidden, error))?, &definition.clusters)
        .await
}

/// Rights to optional kinds are optional too: without them, reads are unavailable and writes fail.
pub(super) async fn review(host: &Host, definition: &Definition, grant: &Grant) -> Result<Access, Problem> {
    let clusters = connect(host, definition).await?;
    let (mut unshared, mut namespaced, mut required) = (Vec::new(), Vec::new(), BTreeSet::new());
    let mut installed = BTreeMap::new();
    for kind in &grant.manifest.kinds {
        let of = kind.of();
        let served = match host.connection.served(&of).await {
            Err(_) if kind.optional => None,
            served => served.map_err(Problem::api(format!("look up {of}")))?,
        };
        namespaced.push(served.as_ref().is_none_or(|served| served.namespaced));
        installed.extend(served.clone().map(|served| (of.clone(), served)));
        match served
            .map(|served| tenon_api::rbac::required_rights(&grant.manifest, kind, &served, &grant.namespaces))
        {
            Some(rights) if kind.optional => {
                let reading = rights.into_iter().filter(|right| ["list", "watch"].contains(&right.verb));
                if !missing_rights(&clusters.own, reading.collect()).await?.is_empty() {
                    unshared.push(of);
                }
            }
            Some(rights) => required.extend(rights),
            None if kind.optional => unshared.push(of),
            None => return Err(Problem::new(Reason::KindMissing, format!("{of} is not installed"))),
        }
    }
    let missing = missing_rights(&clusters.own, required).await?;
    if missing.is_empty() {
        return Ok(Access { clusters, unshared, namespaced, reach: Reach::new(grant, &installed) });
    }
    let mut list = missing.iter().take(SHOWN).map(Right::to_string).collect::<Vec<_>>().join(", ");
    if missing.len() > SHOWN {
        list += &format!(" and {} more", missing.len() - SHOWN);
    }
    let account = format!("{}/{}", host.namespace, definition.service_account_name);
    Err(Problem::new(
        Reason::Forbidden,
        format!("the ServiceAccount {account} may not {list} (tenon rbac prints what it needs)"),
    ))
}

async fn missing_rights(account: &Connection, rights: BTreeSet<Right>) -> Result<Vec<Right>, Problem> {
    let ask = |right: Right| async move { Ok((!account.may(&right).await?).then_some(right)) };
    let answers: Result<Vec<_>, ApiError> =
        futures::stream::iter(rights).map(ask).buffered(CONCURRENCY).try_collect().await;
    let answers = answers.map_err(|error| match error.code {
        // A refusal, not an outage: a watch that others share must not go on running as this account.
        403 => Problem::new(Reason::Forbidden, format!("the host cannot act as the account: {error}")),
        _ => Problem::api("review the account's access")(error),
    });
    Ok(answers?.into_iter().flatten().collect())
}

//! What applying the files would make of the objects that a module reads.

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use tenon_api::MODULE_OF_LABEL;
use tenon_engine::{Cluster, DryRun, DryRuns};
use tenon_model::{
    Grant, json,
    write::{Request, edited},
};
use tenon_preview::{Action, Reference, changed_paths};

use super::{
    error::Error,
    files::{Document, Files},
    report::Edit,
};
use crate::error;

/// Objects that are looked up at once.
const CONCURRENCY: usize = 8;
const MANAGER: &str = "tenon-diff";

/// The objects in the files that a policy would see.
pub(super) fn seen_by<'a>(
    files: &'a Files,
    grant: &Grant,
) -> Result<Vec<(&'a Reference, &'a Document)>, Error> {
    let mut seen = Vec::new();
    for (at, document) in &files.0 {
        let kinds =
            || {
                grant.manifest.kinds.iter().filter(|it| {
                    it.is_readable() && it.kind == at.of.kind && it.of().group() == at.of.group()
                })
            };
        let is_within =
            |name: &str| grant.namespaces.is_empty() || grant.namespaces.iter().any(|it| it == name);
        if !at.key.namespace.as_deref().is_none_or(is_within)
            || document.object.label(MODULE_OF_LABEL).is_some()
        {
            continue;
        }
        match kinds().next() {
            Some(_) if kinds().any(|kind| kind.api_version == at.of.api_version) => seen.push((at, document)),
            Some(kind) => {
                return Err(document.invalid(format_args!(
                    "{} reads this kind as {}, and a diff cannot convert it",
                    grant.policy, kind.api_version
                )));
            }
            None => {}
        }
    }
    Ok(seen)
}

/// Those of the objects that would change, each as it would be stored.
pub(super) async fn apply(
    cluster: &dyn Cluster,
    dry_runs: &dyn DryRuns,
    objects: Vec<(&Reference, &Document)>,
) -> Result<Vec<(Edit, Value)>, Error> {
    let each: Vec<_> =
        objects.into_iter().map(|(at, document)| apply_one(cluster, dry_runs, at, document)).collect();
    let edits: Vec<_> = stream::iter(each).buffered(CONCURRENCY).try_collect().await?;
    Ok(edits.into_iter().flatten().collect())
}

async fn apply_one(
    cluster: &dyn Cluster,
    dry_runs: &dyn DryRuns,
    at: &Reference,
    document: &Document,
) -> Result<Option<(Edit, Value)>, Error> {
    let (failed, mut file) = (|| error::Error::api(format!("get the {at}")), document.value.clone());
    file.as_object_mut().map(|members| members.remove("status"));
    let live = cluster.get(&at.of, &at.key).await.map_err(failed())?.map(|live| live.value());
    let (mut after, request) = match &live {
        Some(live) => {
            let after =
                edited(live, &file, &cluster.managed_fields(&at.of, &at.key).await.map_err(failed())?);
            let Some(body) = json::difference(live, &after) else { return Ok(None) };
            (after, Request::Patch { body, subresource: None })
        }
        None => (file.clone(), Request::Create(file)),
    };
    let mut is_checked = true;
    match dry_runs.make(at, MANAGER, &request).await {
        DryRun::Accepted { unknown_fields, .. } if !unknown_fields.is_empty() => {
            return Err(document.invalid(format_args!(
                "a {} has no field {}",
                at.of.kind,
                unknown_fields.join(", ")
            )));
        }
        DryRun::Accepted { object: Some(object), .. } => after = object,
        // Any other refusal may be for want of something else in the files, such as the namespace.
        DryRun::Refused(error) if error.code == 422 || error.code == 400 || live.is_some() => {
            return Err(document.invalid(format_args!("the API server refuses the {at}: {error}")));
        }
        DryRun::Accepted { .. } => {}
        DryRun::Refused(_) | DryRun::NotMade(_) => is_checked = false,
    }
    let paths = live.as_ref().map(|live| changed_paths(live, &after));
    let action = if live.is_some() { Action::Change } else { Action::Create };
    let is_same = paths.as_ref().is_some_and(Vec::is_empty);
    Ok((!is_same)
        .then(|| (Edit { action, object: at.clone(), paths: paths.unwrap_or_default(), is_checked }, after)))
}

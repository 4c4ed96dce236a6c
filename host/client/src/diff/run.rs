//! Finding the policies that a request concerns, and making the diff of each.

use std::collections::BTreeSet;

use tenon_api::{MODULE_OF_LABEL, policy_type};
use tenon_engine::Progress;
use tenon_model::{Key, is_dns_label};
use tenon_preview::Reference;

use super::{
    compare::Comparison,
    crds, edits,
    error::Error,
    files::{Document, Files},
    report::{Diff, Review},
    request::Request,
    roles::{self, RoleChange},
    sources::Sources,
    subject::Subject,
};
use crate::{client::Client, module::Loader, policy::Policy};

/// How many other policies' names are looked up for [`Diff::likely_policy`].
const LOOKUPS: usize = 3;

/// Makes the diffs. Dropping the future stops it.
pub async fn run(
    client: &Client,
    loader: &Loader,
    request: &Request,
    mut progress: impl FnMut(Progress),
) -> Result<Review, Error> {
    let files =
        Files::new(client, &request.files, request.namespace.as_deref().unwrap_or(&client.namespace)).await?;
    let roles = RoleChange::of(client, &files).await?;
    let sources = Sources { client, loader, request, files: &files, roles: &roles };
    let mut unrelated: BTreeSet<_> =
        files.0.iter().filter(|(at, it)| !goes_with_policies(at, it)).map(|(at, _)| at).collect();
    let mut review = Review { policies: Vec::new(), unrelated: Vec::new(), unchecked: Vec::new() };
    let has_others =
        files.0.iter().any(|(at, it)| at.of != policy_type() && it.object.label(MODULE_OF_LABEL).is_none());
    for (name, is_asked_about) in policies(client, request, &files, has_others, &mut review.unchecked).await?
    {
        let diff = async {
            let subject = match (&name, &request.module) {
                (None, Some(module)) => Subject::standalone(module),
                (name, _) => {
                    Subject::find(client, request, &files, name.as_deref().unwrap_or_default()).await?
                }
            };
            let module = sources.next(&subject).await?;
            let definition = subject.definition(request, &module).await?;
            let grant = subject.grant(&sources, &definition, &module).await?;
            for (at, _) in edits::seen_by(&files, &grant)? {
                unrelated.remove(at);
            }
            Comparison { sources: &sources, subject: &subject, module, definition, grant }
                .diff(&mut progress)
                .await
        };
        match diff.await {
            Ok(diff) => review.policies.extend(diff),
            Err(error) if !is_asked_about && !matches!(error, Error::InvalidObject { .. }) => {
                review.unchecked.push(format!("the policy {}: {error}", name.unwrap_or_default()));
            }
            Err(error) => return Err(error),
        }
    }
    review.unrelated = unrelated.into_iter().cloned().collect();
    for diff in review.policies.iter_mut().filter(|diff| diff.rollout.is_none()) {
        diff.likely_policy = likely_policy(client, diff).await;
    }
    Ok(review)
}

/// Whether an object is one of those that a policy is deployed with.
fn goes_with_policies(at: &Reference, document: &Document) -> bool {
    at.of == policy_type()
        || [roles::GROUP, crds::GROUP].contains(&at.of.group())
        || at.of.is_core("ServiceAccount")
        || document.object.label(MODULE_OF_LABEL).is_some()
}

/// Each with whether the request or the files name it. `None` stands for the module alone.
async fn policies(
    client: &Client,
    request: &Request,
    files: &Files,
    has_others: bool,
    unchecked: &mut Vec<String>,
) -> Result<Vec<(Option<String>, bool)>, Error> {
    let named: Vec<String> = files.policies().map(|it| it.object.key().name.to_string()).collect();
    if request.policy.is_some() || request.module.is_some() || request.settings.is_some() {
        return match (&request.policy, &named[..]) {
            (Some(name), _) | (None, [name]) => Ok(vec![(Some(name.clone()), true)]),
            (None, []) if request.module.is_some() => Ok(vec![(None, true)]),
            _ => Err(Error::NotOnePolicy(named.len())),
        };
    }
    let mut all: Vec<_> = named.iter().map(|name| (Some(name.clone()), true)).collect();
    // Any policy in the cluster may read what else the files have.
    if has_others {
        match client.list().await {
            Ok(live) => {
                let is_within = |policy: &&Policy| {
                    let own: Vec<String> = policy.object.field("/spec/namespaces").unwrap_or_default();
                    own.is_empty()
                        || request.namespaces.is_empty()
                        || request.namespaces.iter().any(|name| own.contains(name))
                };
                let others = live
                    .iter()
                    .filter(is_within)
                    .filter(|it| it.status.active.is_some() && !named.iter().any(|name| name == it.name()));
                all.extend(others.map(|policy| (Some(policy.name().into()), false)));
            }
            Err(error) if named.is_empty() => return Err(error.into()),
            Err(error) => unchecked.push(format!("the other policies: {error}")),
        }
    }
    all.sort();
    Ok(all)
}

/// A policy whose mark the diff would replace, or else one that has the module's name.
async fn likely_policy(client: &Client, diff: &Diff) -> Option<String> {
    let (module, changes) = (&diff.report.policy, diff.report.passes.iter().flat_map(|pass| &pass.changes));
    let marks = changes
        .flat_map(|change| &change.fields)
        .filter(|field| field.path.ends_with("tenon.dev/applied\"]"));
    let appliers =
        marks.filter_map(|field| Some(field.old.as_ref()?.as_str()?.rsplit_once(':')?.0.to_owned()));
    let appliers: BTreeSet<_> = appliers.filter(|name| name != module && is_dns_label(name)).collect();
    for name in appliers.into_iter().take(LOOKUPS).chain([module.clone()]) {
        match client.object(&policy_type(), &Key::new(None, &name)).await {
            Ok(Some(_)) => return Some(name),
            Err(error) if error.is_forbidden() && name != *module => return Some(name),
            _ => {}
        }
    }
    None
}

//! Whether a policy's account would have the rights that its module needs.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use tenon_api::rbac::required_rights;
use tenon_cluster::{Connection, Right};
use tenon_model::{Grant, write::ApiError};

use super::{error::Error, files::Files, roles::RoleChange, sources::Sources, subject::Subject};
use crate::{client::Client, error};

/// Access reviews at once.
const CONCURRENCY: usize = 8;

/// What a review of the account found.
#[derive(Default)]
pub(super) struct Access {
    /// The account, as `NAMESPACE/NAME`.
    pub(super) account: String,
    pub(super) is_absent: bool,
    /// Rights without which the host does not load the policy.
    pub(super) missing: BTreeSet<Right>,
    /// Why the account was not reviewed.
    pub(super) unchecked: Option<String>,
    /// Acts as the account, if the user may and it already has all that it needs.
    pub(super) connection: Option<Connection>,
}

/// The rights that a policy cannot run without, and all that it may use.
pub(super) async fn needs(
    client: &Client,
    files: &Files,
    grant: &Grant,
) -> Result<[BTreeSet<Right>; 2], Error> {
    let [mut required, mut all] = Default::default();
    for kind in &grant.manifest.kinds {
        let Some(served) = files.served(client, &kind.of()).await? else { continue };
        let rights = required_rights(&grant.manifest, kind, &served, &grant.namespaces);
        BTreeSet::extend(&mut required, rights.iter().filter(|_| !kind.optional).cloned());
        BTreeSet::extend(&mut all, rights);
    }
    Ok([required, all])
}

/// Asks about one account: as that account if `acting` is given, and otherwise as the user.
struct Reviewer<'a> {
    user: &'a Connection,
    acting: Option<&'a Connection>,
    namespace: &'a str,
    name: &'a str,
}

impl Reviewer<'_> {
    async fn lacks(&self, rights: BTreeSet<Right>) -> Result<BTreeSet<Right>, ApiError> {
        let ask = |right: Right| async move {
            let has_it = match self.acting {
                Some(account) => account.may(&right).await?,
                None => self.user.account_may(self.namespace, self.name, &right).await?,
            };
            Ok((!has_it).then_some(right))
        };
        let answers: Vec<_> =
            stream::iter(rights).map(ask).buffered(CONCURRENCY).try_collect::<Vec<_>>().await?;
        Ok(answers.into_iter().flatten().collect())
    }
}

impl Access {
    /// The required rights that the files take from the account.
    pub(super) fn taken_away(
        roles: &RoleChange,
        subject: &Subject<'_>,
        required: &BTreeSet<Right>,
    ) -> BTreeSet<Right> {
        let Some((spec, home)) = subject.spec.as_ref().zip(subject.home.as_ref()) else {
            return BTreeSet::new();
        };
        let [had, has] = [&roles.before, &roles.after]
            .map(|it| it.of_account(home, &spec.definition.service_account_name));
        required.iter().filter(|right| had(right) && !has(right)).cloned().collect()
    }

    pub(super) async fn review(
        Sources { client, request, files, roles, .. }: &Sources<'_>,
        subject: &Subject<'_>,
        required: BTreeSet<Right>,
    ) -> Result<Self, Error> {
        let Some(name) = subject.spec.as_ref().map(|spec| spec.definition.service_account_name.as_str())
        else {
            return Ok(Self::default());
        };
        let Some(namespace) = subject.home.as_deref() else {
            let why = format!(
                "the rights of the account {name}, since the host's namespace is not known (give it with -n)"
            );
            return Ok(Self { unchecked: Some(why), ..Self::default() });
        };
        let mut access = Self {
            account: format!("{namespace}/{name}"),
            missing: Self::taken_away(roles, subject, &required),
            ..Self::default()
        };
        let at_home = Client::new(client.connection.clone(), Some(namespace.into()));
        let is_planned =
            files.of_kind("", "ServiceAccount").any(|(at, _)| at.key.to_string() == access.account);
        access.is_absent =
            !is_planned && matches!(at_home.host_object("ServiceAccount", name).await, Ok(None));

        let user = &client.connection;
        let may = async |group: &str, resource: &str, verb, namespace: Option<&str>| {
            let right = Right {
                group: group.into(),
                resource: resource.into(),
                subresource: None,
                verb,
                namespace: namespace.map(Into::into),
            };
            user.may(&right).await.map_err(error::Error::api("review your own rights"))
        };
        // The cluster's own policy may say whom to act as. A file may not.
        let is_in_use = subject.live.as_ref().is_some_and(|live| {
            live.object.field::<String>("/spec/serviceAccountName").as_deref() == Some(name)
        });
        let may_act = (is_in_use || request.allow_policy_account)
            && may("", "serviceaccounts", "impersonate", Some(namespace)).await?;
        let acting = user.as_service_account(namespace, name).ok().filter(|_| may_act);
        if acting.is_none() && !may("authorization.k8s.io", "subjectaccessreviews", "create", None).await? {
            let why = format!(
                "the rights of the account {}, since you may not create SubjectAccessReviews",
                access.account
            );
            return Ok(Self { unchecked: Some(why), ..access });
        }

        let reviewer = Reviewer { user, acting: acting.as_ref(), namespace, name };
        let lacked =
            reviewer.lacks(required).await.map_err(error::Error::api("review the account's rights"))?;
        let is_granted = roles.after.of_account(namespace, name);
        access.missing.extend(lacked.iter().filter(|right| !is_granted(right)).cloned());
        access.unchecked = roles
            .is_partial
            .then(|| "the bindings that the files do not have, since you may not list them".into());
        access.connection = acting.filter(|_| lacked.is_empty());
        Ok(access)
    }
}

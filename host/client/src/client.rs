//! Reading and writing policies, and the objects that go with them.

use std::{ops::ControlFlow, sync::Arc};

use serde_json::Value;
use tenon_api::{policy_scope, policy_type};
use tenon_cluster::{ConnectError, Connection, Right, Served};
use tenon_engine::{Cluster, DryRun, Scope};
use tenon_model::{
    Key, Object, Type, json,
    plan::Deletion,
    write::{ApiError, Guard, Reply, Request},
};

use crate::{error::Error, policy::Policy};

/// The field manager of a client's writes. Objects store it, so it must not change.
const MANAGER: &str = "tenon-cli";
/// How often an edit is tried on a policy whose status keeps changing.
const ATTEMPTS: usize = 10;

/// A user's connection to a cluster that runs Tenon. Clones share the connection.
#[derive(Clone)]
pub struct Client {
    pub(crate) connection: Connection,
    pub(crate) namespace: String,
}

impl Client {
    /// `namespace` is the host's. The default is that of the kubeconfig's context.
    pub fn new(connection: Connection, namespace: Option<String>) -> Self {
        Self { namespace: namespace.unwrap_or_else(|| connection.namespace().into()), connection }
    }

    /// The API server's URL.
    pub fn server(&self) -> &str {
        self.connection.server()
    }

    /// The host's namespace.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Fails unless the cluster answers, and accepts the user's credentials.
    pub async fn check(&self) -> Result<(), ConnectError> {
        self.connection.check().await
    }

    /// Fails unless the cluster has the `ReconcilePolicy` CRD.
    pub async fn check_installed(&self) -> Result<(), Error> {
        self.served(&policy_type()).await?.map(drop).ok_or_else(|| Error::CrdMissing(policy_type().kind))
    }

    /// The policy of this name, if there is one.
    pub async fn find(&self, name: &str) -> Result<Option<Policy>, Error> {
        self.object(&policy_type(), &Key::new(None, name)).await?.map(Policy::new).transpose()
    }

    /// The policy of this name.
    pub async fn get(&self, name: &str) -> Result<Policy, Error> {
        self.find(name).await?.ok_or_else(|| Error::NotFound(name.into()))
    }

    /// All policies, sorted by name.
    pub async fn list(&self) -> Result<Vec<Policy>, Error> {
        self.objects(&policy_scope()).await?.into_iter().map(Policy::new).collect()
    }

    /// The latest version of a policy. `None` if it is gone, even if another has taken its name.
    pub(crate) async fn refresh(&self, policy: &Policy) -> Result<Option<Policy>, Error> {
        Ok(self.find(policy.name()).await?.filter(|latest| latest.object.uid() == policy.object.uid()))
    }

    pub(crate) async fn create(&self, name: &str, object: Value) -> Result<Policy, Error> {
        let reply = self.write(&policy_type(), &Key::new(None, name), Request::Create(object)).await;
        let object = reply.map_err(Error::api(format!("create the policy {name}")))?;
        Policy::new(object.ok_or_else(|| Error::Deleted(name.into()))?)
    }

    /// Writes what `change` does to the policy's JSON, unless its spec has changed since it was read.
    pub(crate) async fn update(&self, policy: &Policy, change: impl Fn(&mut Value)) -> Result<Policy, Error> {
        let (name, mut latest) = (policy.name(), policy.clone());
        let deleted = || Error::Deleted(name.into());
        for _ in 0..ATTEMPTS {
            let (before, mut after) = (latest.object.value(), latest.object.value());
            change(&mut after);
            let Some(mut body) = json::difference(&before, &after) else { return Ok(latest) };
            body["metadata"]["resourceVersion"] = latest.object.version().to_string().into();
            let request = Request::Patch { body, subresource: None };
            match self.write(&policy_type(), policy.object.key(), request).await {
                Ok(object) => return Policy::new(object.ok_or_else(deleted)?),
                Err(error) if [404, 409].contains(&error.code) => {}
                Err(error) => return Err(Error::api(format!("change the policy {name}"))(error)),
            }
            latest = self.refresh(policy).await?.ok_or_else(deleted)?;
            if latest.object.generation() != policy.object.generation() {
                break;
            }
        }
        Err(Error::Conflict(name.into()))
    }

    pub(crate) async fn served(&self, of: &Type) -> Result<Option<Served>, Error> {
        self.connection.served(of).await.map_err(Error::api(format!("look up {of}")))
    }

    pub(crate) async fn object(&self, of: &Type, key: &Key) -> Result<Option<Arc<Object>>, Error> {
        self.connection.get(of, key).await.map_err(Error::api(format!("get the {} {key}", of.kind)))
    }

    /// An object of a core kind in the host's namespace.
    pub(crate) async fn host_object(&self, kind: &str, name: &str) -> Result<Option<Arc<Object>>, Error> {
        self.object(&Type::new("v1", kind), &Key::new(Some(&self.namespace), name)).await
    }

    pub(crate) async fn objects(&self, scope: &Scope) -> Result<Vec<Arc<Object>>, Error> {
        let mut objects = Vec::new();
        let each = |object| {
            objects.push(Arc::new(object));
            ControlFlow::Continue(())
        };
        self.connection.visit(scope, each).await.map_err(Error::api(format!("list {}", scope.of)))?;
        Ok(objects)
    }

    pub(crate) async fn apply(&self, of: &Type, key: &Key, object: Value) -> Result<(), Error> {
        let reply = self.write(of, key, Request::Apply(object)).await;
        reply.map(drop).map_err(Error::api(format!("apply the {} {key}", of.kind)))
    }

    /// Succeeds if the object is already gone.
    pub(crate) async fn delete(&self, of: &Type, key: &Key, guard: Guard) -> Result<(), Error> {
        match self.write(of, key, Request::Delete { guard, how: Deletion::default() }).await {
            Err(error) if error.code != 404 => {
                Err(Error::api(format!("delete the {} {key}", of.kind))(error))
            }
            _ => Ok(()),
        }
    }

    /// Whether the user may make a write. Admission policies ask for rights too, which only a dry run shows. That is
    /// sent only if RBAC allows it, so that looking leaves few refusals in the audit log.
    pub(crate) async fn may_write(&self, of: &Type, key: &Key, request: Request) -> Result<bool, Error> {
        let Some(served) = self.served(of).await? else { return Ok(false) };
        let right = Right {
            group: of.group().into(),
            resource: served.plural,
            subresource: None,
            verb: if matches!(request, Request::Create(_)) { "create" } else { "patch" },
            namespace: key.namespace.as_deref().map(Into::into),
        };
        Ok(self.connection.may_on(&right, &key.name).await.map_err(Error::api("review your own rights"))?
            && !matches!(
                self.connection.dry_run(of, key, MANAGER, &request).await,
                DryRun::Refused(error) if error.code == 403
            ))
    }

    /// Returns the object, unless the write removed it.
    pub(crate) async fn write(
        &self,
        of: &Type,
        key: &Key,
        request: Request,
    ) -> Result<Option<Arc<Object>>, ApiError> {
        Ok(match self.connection.write(of, key, MANAGER, &request).await? {
            Reply::Object { object, .. } => Some(object),
            _ => None,
        })
    }
}

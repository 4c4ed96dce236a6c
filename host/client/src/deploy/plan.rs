//! Checking a request against the module and the cluster, and carrying it out.

use serde_json::{Value, json};
use tenon_api::{DEFAULT_SHARD, Definition, ModuleConfigMaps, SHARD_LABEL, decoded, rbac};
use tenon_model::{Grant, Key, json::merge};
use tenon_registry::{Credentials, Reference};
use tenon_sandbox::Module;

use super::{
    account::AccountPlan,
    config_map,
    outcome::{Error, Event, Obstacle},
    request::Request,
};
use crate::{
    client::Client,
    error,
    module::{Loader, Source},
    policy::Policy,
    wait::{NEXT_ACCESS_REVIEW, Wait},
};

/// What a deployment would write. Nothing is written until it is [applied](Self::apply).
pub struct Plan {
    /// What would keep the policy from becoming Ready, if the request allows any.
    pub obstacles: Vec<Obstacle>,
    /// Whether the module has webhooks, and the policy no port for them.
    pub has_unserved_webhooks: bool,
    name: String,
    before: Option<Policy>,
    policy: Value,
    config_maps: Option<ModuleConfigMaps>,
    account: AccountPlan,
}

impl Plan {
    /// Loads the module, checks the policy's new spec against it, and compares both with the cluster.
    pub async fn new(client: &Client, loader: &Loader, request: &Request) -> Result<Self, Error> {
        let (name, before) = (request.name.clone(), client.find(&request.name).await?);
        if before.as_ref().is_some_and(|policy| policy.object.is_deleting()) {
            return Err(Error::Deleting(name));
        }
        let mut policy = request.policy(before.as_ref());
        let (module, config_maps) = load(client, loader, request, &mut policy["spec"]["module"]).await?;
        let definition: Definition = serde_json::from_value(policy["spec"].clone())
            .map_err(|error| error::Error::Malformed { policy: name.clone(), part: "spec", error })?;
        let grant = definition.grant(&name, &module, &[&client.connection]).await.map_err(|problem| {
            let settings = match (&request.settings, &before) {
                (Some(settings), _) => settings.origin.clone(),
                (None, Some(_)) => format!("the present spec of {name}"),
                (None, None) => "no settings".into(),
            };
            Error::InvalidSpec { module: request.module.to_string(), settings, problem }
        })?;

        let shard = policy["metadata"]["labels"][SHARD_LABEL].as_str().filter(|name| !name.is_empty());
        let mut obstacles =
            obstacles(client, request, shard.unwrap_or(DEFAULT_SHARD), &definition, &grant).await?;
        if !request.allow_obstacles && !obstacles.is_empty() {
            return Err(obstacles.remove(0).into());
        }
        let account = match request.create_account {
            true => AccountPlan::new(client, &definition, &grant, before.as_ref()).await?,
            false => AccountPlan::default(),
        };
        if account.adds_escalation() && !request.allow_escalation {
            return Err(Error::Escalation(rbac::declared_escalations(&grant.manifest)));
        }
        let has_unserved_webhooks = !grant.manifest.webhooks.is_empty() && definition.serve.is_none();
        Ok(Self { obstacles, has_unserved_webhooks, name, before, policy, config_maps, account })
    }

    /// Every object of the deployment, in the order in which they are written.
    pub fn objects(&self) -> Vec<Value> {
        let account = self.account.objects.iter().map(|object| object.desired.clone());
        let owner = self.before.as_ref().map(|policy| &*policy.object);
        account
            .chain(self.config_maps.iter().flat_map(|it| it.objects(owner)).map(|(_, object)| object))
            .chain([self.policy.clone()])
            .collect()
    }

    /// The account, roles and bindings that would be created or changed. A user should confirm these.
    pub fn rbac_changes(&self) -> Vec<&Value> {
        self.account
            .objects
            .iter()
            .filter(|object| !object.is_current())
            .map(|object| &object.desired)
            .collect()
    }

    /// Writes the objects, and returns the policy: after the `wait` if there is one, and otherwise at once.
    pub async fn apply(
        self,
        client: &Client,
        wait: Option<Wait>,
        mut report: impl FnMut(Event<'_>),
    ) -> Result<Policy, Error> {
        self.account.grant(client, &mut report).await?;
        let written = self.write(client, &mut report).await?;
        let is_unchanged =
            self.before.as_ref().is_some_and(|it| it.object.version() == written.object.version());
        let (kind, key) = ("policy", written.object.key());
        report(match &self.before {
            None => Event::Created { kind, key },
            Some(_) if is_unchanged => Event::Unchanged,
            Some(_) => Event::Changed { kind, key },
        });

        let mut outcome = Ok(written.clone());
        if let Some(mut wait) = wait {
            // The host notices new rights, or a CRD, only at its next review.
            if is_unchanged || !self.rbac_changes().is_empty() {
                wait.grace = NEXT_ACCESS_REVIEW;
            }
            outcome = wait.until_ready(client, &written, |progress| report(Event::Waiting(progress))).await;
        }
        if let Err(error) = config_map::prune(client, &written, &mut report).await {
            report(Event::PruneFailed(error));
        }
        // While a candidate awaits approval, the active revision still needs its rules.
        let is_ready = wait.is_some() && outcome.as_ref().is_ok_and(|policy| policy.candidate().is_none());
        self.account.trim(client, is_ready, &mut report).await?;
        Ok(outcome?)
    }

    /// Stores the module first, so that the host never misses it, and then makes the policy its owner.
    async fn write(
        &self,
        client: &Client,
        report: &mut impl FnMut(Event<'_>),
    ) -> Result<Policy, error::Error> {
        let Some(module) = &self.config_maps else { return self.write_policy(client).await };
        let mut created = Vec::new();
        let written = match config_map::store(client, module, self.before.as_ref(), &mut created).await {
            Ok(()) => self.write_policy(client).await,
            Err(error) => Err(error),
        };
        if let Ok(policy) = &written {
            config_map::store(client, module, Some(policy), &mut created).await?;
        } else if self.before.is_none()
            && let Err(error) = config_map::abandon(client, &created, &self.name).await
        {
            report(Event::PruneFailed(error));
        }
        written
    }

    async fn write_policy(&self, client: &Client) -> Result<Policy, error::Error> {
        let Some(before) = &self.before else { return client.create(&self.name, self.policy.clone()).await };
        let change = |object: &mut Value| {
            object["spec"] = self.policy["spec"].clone();
            merge(&mut object["metadata"], &self.policy["metadata"]);
        };
        client.update(before, change).await
    }
}

/// Returns the module, with its ConfigMaps if it is a file, and makes `spec_module` name it.
async fn load(
    client: &Client,
    loader: &Loader,
    request: &Request,
    spec_module: &mut Value,
) -> Result<(Module, Option<ModuleConfigMaps>), Error> {
    let Source::Oci(reference) = &request.module else {
        let module = request.module.to_string();
        if request.pull_secret.is_some() {
            return Err(Error::PullSecretForFile(module));
        }
        let bytes = loader.fetch(&request.module).await?;
        // Zipping is slow, so what is too large or no module is refused first.
        let compiled = loader.compile(&request.module, bytes.clone()).await?;
        let packed = ModuleConfigMaps::new(&client.namespace, &request.name, &bytes);
        let packed = packed.map_err(|error| Error::Pack { module, error })?;
        *spec_module = json!(packed.source());
        return Ok((compiled, Some(packed)));
    };
    let old = spec_module.take();
    let secret = request.pull_secret.as_deref().or(old["oci"]["pullSecret"].as_str());
    loader.registry.check_allowed(reference)?;
    let pulled = loader.registry.pull(reference, &credentials(client, reference, secret).await?).await?;
    // With the digest, the host runs what was checked here, and a tag that has moved is a change.
    let pinned = match pulled.pinned.digest().filter(|_| reference.digest().is_none()) {
        Some(digest) => format!("{reference}@{digest}"),
        None => reference.to_string(),
    };
    merge(spec_module, &json!({"oci": {"ref": pinned, "pullSecret": secret}}));
    Ok((loader.compile(&request.module, pulled.bytes).await?, None))
}

/// Those that the host will use, if the user may read its pull secret, and otherwise those of `docker login`.
async fn credentials(
    client: &Client,
    reference: &Reference,
    secret: Option<&str>,
) -> Result<Credentials, Error> {
    if let Some(name) = secret
        && let Ok(object) = client.host_object("Secret", name).await
    {
        let secret = Key::new(Some(&client.namespace), name);
        let Some(object) = object else { return Err(Error::PullSecretMissing(secret)) };
        let Some(config) = decoded(&object, "/data", ".dockerconfigjson") else {
            return Err(Error::PullSecretEmpty(secret));
        };
        return Credentials::from_docker_config(&config)
            .map_err(|error| Error::PullSecretInvalid { secret, error });
    }
    Ok(Credentials::of_user(reference).await?)
}

async fn obstacles(
    client: &Client,
    request: &Request,
    shard: &str,
    definition: &Definition,
    grant: &Grant,
) -> Result<Vec<Obstacle>, Error> {
    let lease = client.lease(shard).await;
    let mut found = Vec::from_iter(lease.is_missing().then_some(Obstacle::NoHost(lease)));
    for kind in &grant.manifest.kinds {
        if !kind.optional && client.served(&kind.of()).await?.is_none() {
            found.push(Obstacle::KindMissing { of: kind.of(), module: request.module.to_string() });
        }
    }
    // A user who may not get accounts hears of a missing one from the host.
    let account = &definition.service_account_name;
    if !request.create_account && matches!(client.host_object("ServiceAccount", account).await, Ok(None)) {
        found.push(Obstacle::AccountMissing(Key::new(Some(&client.namespace), account)));
    }
    Ok(found)
}

//! What the policies of one operator share.

use std::{collections::HashMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use tenon_cluster::Connection;
use tenon_engine::{Cluster, Feed};
use tenon_model::{Key, Object, Type};
use tokio::sync::{Mutex, watch};

use crate::{Config, Problem, api::Member, claims::Clusters, explain::Witnesses, fence::Term};

pub(crate) struct Host {
    pub(crate) config: Config,
    /// As the host's own user.
    pub(crate) connection: Connection,
    pub(crate) user: String,
    pub(crate) namespace: String,
    pub(crate) policies: Feed,
    /// The current term, once `policies` has caught up with its start.
    pub(crate) term: watch::Sender<Option<Term>>,
    /// Held while a policy claims finalizers.
    pub(crate) claiming: Mutex<()>,
    pub(crate) witnesses: Witnesses,
}

impl Host {
    pub(crate) fn own(&self) -> Home<'_> {
        Home { connection: &self.connection, namespace: &self.namespace }
    }
}

/// The host's namespace, where the things that specs name are.
#[derive(Clone, Copy)]
pub struct Home<'a> {
    /// Who reads them.
    pub connection: &'a Connection,
    /// Its name.
    pub namespace: &'a str,
}

impl Home<'_> {
    pub(crate) async fn get(self, kind: &str, name: &str) -> Result<Option<Arc<Object>>, Problem> {
        let key = Key::new(Some(self.namespace), name);
        self.connection
            .get(&Type::new("v1", kind), &key)
            .await
            .map_err(Problem::api(format!("get the {kind} {key}")))
    }

    /// Some of a Secret's values.
    pub(crate) async fn secret<const N: usize>(
        self,
        name: &str,
        keys: [&str; N],
    ) -> Result<[Vec<u8>; N], Problem> {
        let refuse = |problem: &str| {
            Problem::new("SecretUnusable", format!("the Secret {}/{name} {problem}", self.namespace))
        };
        let secret = self.get("Secret", name).await?.ok_or_else(|| refuse("does not exist"))?;
        let values = keys.map(|key| decoded(&secret, "/data", key).unwrap_or_default());
        match keys.iter().zip(&values).find(|(_, value)| value.is_empty()) {
            Some((key, _)) => Err(refuse(&format!("has no {key}"))),
            None => Ok(values),
        }
    }

    /// Connects to a policy's member clusters. Its own cluster is reached through `own`.
    pub async fn clusters(self, own: Connection, members: &[Member]) -> Result<Clusters, Problem> {
        let mut clusters = Clusters { own, members: Vec::new() };
        for Member { name, kubeconfig_secret } in members {
            let [text] = self.secret(kubeconfig_secret, ["kubeconfig"]).await?;
            let connection = Connection::self_contained(&String::from_utf8_lossy(&text)).await;
            let refuse = |error| Problem::new("SecretUnusable", format!("member cluster {name}: {error}"));
            clusters.members.push((name.clone(), connection.map_err(refuse)?));
        }
        Ok(clusters)
    }
}

/// One value of a map of base64 texts.
pub(crate) fn decoded(object: &Object, map: &str, key: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(object.field::<HashMap<String, String>>(map)?.get(key)?).ok()
}

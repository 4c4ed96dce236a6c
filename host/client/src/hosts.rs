//! The shards in the host's namespace, with their leaders and replicas.

use std::collections::BTreeSet;

use futures::future::join_all;
use tenon_api::{lease, shard_of};
use tenon_engine::Scope;
use tenon_model::{Selector, Type};

use crate::{client::Client, lease::ShardLease};

/// The hosts that share some policies.
#[derive(Clone)]
pub struct Shard {
    /// Its name.
    pub name: String,
    /// Who leads it.
    pub lease: ShardLease,
    /// The names of its Pods, as far as the user may list those.
    pub pods: Vec<String>,
}

impl Client {
    /// These shards, and those whose Leases or Pods the user can list.
    pub async fn shards(&self, mut names: BTreeSet<String>) -> Vec<Shard> {
        let list = async |of, selector| {
            let scope = Scope::new(of, Some(self.namespace.as_str().into()), selector);
            self.objects(&scope).await.unwrap_or_default()
        };
        let pods = list(Type::new("v1", "Pod"), Selector::equals("app.kubernetes.io/name", "tenon")).await;
        let leases = list(lease::lease_type(), Selector::default()).await;
        names.extend(pods.iter().map(|pod| shard_of(pod).into()));
        names.extend(leases.iter().filter_map(|it| lease::shard(it).map(Into::into)));
        let shards = names.into_iter().map(|name| async {
            let own = pods.iter().filter(|pod| shard_of(pod) == name).map(|pod| pod.key().name.to_string());
            Shard { pods: own.collect(), lease: self.lease(&name).await, name }
        });
        join_all(shards).await
    }
}

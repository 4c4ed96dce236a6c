//! The objects that policies reconcile: watching their names, and pausing one.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::join_all;
use serde_json::{Value, json};
use tenon_api::Reconciled;
use tenon_cluster::Right;
use tenon_engine::{Cache, Cluster, Reflector, Scope};
use tenon_model::{Key, Object, PAUSED, Projection, Selector, Type, write::Request};
use tenon_preview::Field;

use crate::{client::Client, error::Error, policy::Policy};

/// How long a new watch is waited for.
const FIRST_LIST: Duration = Duration::from_secs(10);
/// How long a right that the user lacked is not asked about again.
const REFUSAL_LASTS: Duration = Duration::from_secs(60);

/// The objects of one controller.
pub struct Selected {
    /// The controller.
    pub controller: Reconciled,
    /// Those that it selects, by key. They have only some of their metadata.
    pub objects: Vec<Arc<Object>>,
}

/// A kind, a namespace or all, labels, and whether annotations are kept.
type Place = (Type, Option<Arc<str>>, Selector, bool);

/// Watches the metadata of what policies reconcile, once for each kind and namespace.
pub struct Census {
    client: Client,
    cache: Arc<Cache>,
    watches: HashMap<Place, Result<Reflector, (Right, Instant)>>,
    taken_at: Instant,
}

/// Each of a policy's controllers, with where its objects are.
fn places(policy: &Policy) -> Option<Vec<(&Reconciled, Vec<Place>)>> {
    let (active, reach) = policy.status.active.as_ref().zip(policy.status.reach.as_ref())?;
    let of = |controller: &Reconciled| {
        let namespaces = active.definition.namespaces.iter().filter(|_| controller.namespaced);
        let mut namespaces: Vec<_> = namespaces.map(|name| Some(name.as_str().into())).collect();
        namespaces.sort();
        namespaces.resize(namespaces.len().max(1), None);
        namespaces
            .into_iter()
            .map(|at| {
                (controller.of(), at, controller.selector.clone(), !controller.annotation_selector.is_empty())
            })
            .collect()
    };
    Some(reach.controllers.iter().map(|controller| (controller, of(controller))).collect())
}

impl Census {
    /// It watches nothing yet.
    pub fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            cache: Arc::default(),
            watches: HashMap::new(),
            taken_at: Instant::now(),
        }
    }

    /// Ends its watches, unless it has been taken within this time.
    pub fn close_if_idle_for(&mut self, time: Duration) {
        self.watches.retain(|_, _| self.taken_at.elapsed() < time);
    }

    /// Each policy's objects as last seen, or why they are not known. From now on it watches for these policies and no others.
    pub async fn take(&mut self, policies: &[Policy]) -> Vec<Result<Vec<Selected>, String>> {
        self.taken_at = Instant::now();
        let wanted: HashSet<_> =
            policies.iter().filter_map(places).flatten().flat_map(|(_, all)| all).collect();
        self.watches.retain(|place, watch| {
            wanted.contains(place)
                && watch.as_ref().err().is_none_or(|(_, since)| since.elapsed() < REFUSAL_LASTS)
        });
        let new: Vec<_> = wanted.into_iter().filter(|place| !self.watches.contains_key(place)).collect();
        let opened = join_all(new.iter().map(|place| self.open(place))).await;
        let listed = async {
            while opened.iter().flatten().any(Reflector::is_starting) {
                tokio::time::sleep(FIRST_LIST / 200).await;
            }
        };
        let _a_later_call_has_the_rest = tokio::time::timeout(FIRST_LIST, listed).await;
        self.watches.extend(new.into_iter().zip(opened));

        let lists = self.watches.iter().map(|(place, watch)| match watch {
            Ok(watch) if watch.has_listed() => (place, Ok(watch.list())),
            Ok(watch) => (place, Err(watch.obstacle().unwrap_or_default())),
            Err((right, _)) => (place, Err(format!("you may not {right}"))),
        });
        let lists: HashMap<_, _> = lists.collect();
        let select = |(controller, places): (&Reconciled, Vec<Place>)| {
            let mut objects = Vec::new();
            for list in places.iter().filter_map(|place| lists.get(place)) {
                objects.extend(
                    list.as_ref()?
                        .iter()
                        .filter(|it| controller.annotation_selector.matches_annotations(it))
                        .cloned(),
                );
            }
            Ok(Selected { controller: controller.clone(), objects })
        };
        let of = |policy| {
            places(policy).ok_or("no host has said what it reconciles")?.into_iter().map(select).collect()
        };
        policies.iter().map(of).collect()
    }

    /// Asks first, because a watch that is refused would be tried again and again.
    async fn open(&self, place @ (of, namespace, ..): &Place) -> Result<Reflector, (Right, Instant)> {
        let connection = &self.client.connection;
        if let Ok(Some(served)) = connection.served(of).await {
            let (group, namespace) = (of.group().into(), namespace.as_deref().map(Into::into));
            let right = Right { group, resource: served.plural, subresource: None, verb: "watch", namespace };
            if connection.may(&right).await == Ok(false) {
                return Err((right, Instant::now()));
            }
        }
        Ok(Reflector::open(&self.cache, &(Arc::new(connection.clone()) as Arc<dyn Cluster>), scope(place)))
    }
}

fn scope((of, namespace, selector, has_annotations): &Place) -> Scope {
    let annotations = match has_annotations {
        true => "/metadata/annotations".into(),
        false => format!("/metadata/annotations/{}", PAUSED.replace('/', "~1")),
    };
    let fields = Projection::new(["/metadata/labels", "/metadata/resourceVersion", &annotations]);
    Scope { fields: fields.ok().map(Arc::new), ..Scope::new(of.clone(), namespace.clone(), selector.clone()) }
}

/// Pausing one object, or resuming it. Nothing is written until it is [applied](Self::apply).
pub struct ObjectPause {
    of: Type,
    object: Arc<Object>,
    pauses: bool,
}

impl ObjectPause {
    /// Reads the object. `None` if there is none.
    pub async fn new(client: &Client, of: Type, key: &Key, pauses: bool) -> Result<Option<Self>, Error> {
        Ok(client.object(&of, key).await?.map(|object| Self { of, object, pauses }))
    }

    /// The object as it was read.
    pub fn object(&self) -> &Object {
        &self.object
    }

    /// The edit as a JSON merge patch that names its object.
    pub fn merge_patch(&self) -> Value {
        let mut metadata = json!(self.object.key());
        metadata["annotations"] = json!({PAUSED: self.pauses.then_some("true")});
        json!({"apiVersion": self.of.api_version, "kind": self.of.kind, "metadata": metadata})
    }

    /// The field that it changes, unless that is as wanted.
    pub fn fields(&self) -> Vec<Field> {
        let [before, after] = [self.object.is_paused(), self.pauses].map(|is_paused| {
            json!({"metadata": {"annotations": if is_paused { json!({PAUSED: "true"}) } else { json!({}) }}})
        });
        tenon_preview::between(&before, &after)
    }

    fn request(&self) -> Request {
        let mut body = self.merge_patch();
        body["metadata"]["uid"] = self.object.uid().into();
        Request::Patch { body, subresource: None }
    }

    /// Whether the user has the rights to make it.
    pub async fn is_allowed(&self, client: &Client) -> Result<bool, Error> {
        client.may_write(&self.of, self.object.key(), self.request()).await
    }

    /// Writes it, unless another object has taken the name.
    pub async fn apply(&self, client: &Client) -> Result<(), Error> {
        let (key, action) = (self.object.key(), if self.pauses { "pause" } else { "resume" });
        let reply = client.write(&self.of, key, self.request()).await;
        reply.map(drop).map_err(Error::api(format!("{action} the {} {key}", self.of.kind)))
    }
}

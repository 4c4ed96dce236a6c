//! What stands in for the API server: a dry run where one can be had, and a prediction otherwise.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_model::{
    Definition, Object, json,
    pass::SERVER_FIELDS,
    plan::{Propagation, Target},
    write::{
        Api, ApiError, FOREGROUND, Guard, ORPHAN, Ownership, Reason, Reply, Request, claim_applied, merged,
        predict, server_applied,
    },
};
use tenon_preview::{Reference, Unchecked, changed_paths};

use super::{
    DryRun, DryRuns,
    collector::mark_deleted,
    workloads::allocations,
    world::{Aspect, World, is_same},
};
use crate::{Revision, queue::Job};

/// How often all the writes to one object are tried together. One that never settles would go on for ever.
const COMBINED_RUNS: usize = 48;

/// Takes the writes of one pass.
pub(super) struct Server<'a> {
    pub(super) world: &'a World,
    pub(super) revision: &'a Revision,
    pub(super) dry_runs: &'a dyn DryRuns,
    pub(super) job: &'a Job,
    pub(super) manager: String,
    pub(super) now: String,
}

/// One request, and the object that it meets.
struct Write<'a> {
    target: &'a Target,
    at: Reference,
    request: &'a Request,
    definition: Arc<Definition>,
    /// The API server's object, if the forecast's is a later version of that.
    live: Option<Arc<Object>>,
    now: Option<Arc<Object>>,
    /// Whether the API server has another object of this name, which the forecast has deleted.
    is_replacing: bool,
    is_unknown: bool,
}

/// What comes of a write.
#[derive(Default)]
struct Effect {
    /// Null for a deletion.
    object: Value,
    unknown_fields: Vec<String>,
    unchecked: Option<Unchecked>,
    doubt: Option<String>,
}

impl Write<'_> {
    fn is_status(&self) -> bool {
        self.request.verb() == "status"
    }

    fn aspect(&self) -> Aspect {
        match self.request.is_deletion() {
            true => Aspect::Deletion,
            false if self.is_status() => Aspect::Status,
            false => Aspect::Content,
        }
    }

    /// The part of an object that the request is about, without what the API server assigns.
    fn part(&self, mut object: Value) -> Value {
        if self.is_status() {
            return json!({"status": object["status"]});
        }
        if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
            metadata.retain(|name, _| !SERVER_FIELDS.contains(&name.as_str()));
        }
        self.keep_status(object, &Value::Null)
    }

    fn keep_status(&self, mut object: Value, of: &Value) -> Value {
        if let Some(members) = object.as_object_mut().filter(|_| self.definition.has_status) {
            members.remove("status");
            members.extend(of.get("status").map(|status| ("status".into(), status.clone())));
        }
        object
    }

    /// The forecast's object, with the part that the request is about taken from `after`.
    fn graft(&self, mut after: Value) -> Value {
        let Some(mut now) = self.now.as_deref().map(Object::value) else { return after };
        if self.is_status() {
            now["status"] = after["status"].take();
            if let Value::Object(members) = &mut now {
                members.retain(|_, value| !value.is_null());
            }
            return now;
        }
        for field in ["uid", "creationTimestamp", "generation"] {
            json::merge(&mut after["metadata"], &json!({field: now["metadata"][field]}));
        }
        let mut after = self.keep_status(after, &now);
        count_generation(&now, &mut after, &self.definition);
        after
    }

    /// Whether a dry run meets the same as the request would.
    fn is_independent(&self) -> bool {
        match (&self.live, &self.now) {
            (Some(live), Some(now)) => {
                Arc::ptr_eq(live, now)
                    || self.request.is_deletion()
                    || self.part(live.value()) == self.part(now.value())
            }
            (_, now) => now.is_none() || self.is_unknown,
        }
    }

    /// The request, with the guards that the API server's object calls for.
    fn for_live(&self) -> Request {
        let mut request = self.request.clone();
        match (&mut request, &self.live) {
            (Request::Apply(body), None) if self.is_replacing => return creation(body.take()),
            (Request::Delete { guard, .. } | Request::Evict { guard }, Some(live)) => {
                *guard = Guard::uid(live.uid())
            }
            (Request::Apply(body) | Request::Patch { body, .. }, Some(live)) => {
                body["metadata"]["resourceVersion"] = live.version().to_string().into();
            }
            _ => {}
        }
        request
    }

    /// One request that takes the API server's object to `after`.
    fn combined(&self, after: &Value) -> Option<Request> {
        let Some(live) = &self.live else {
            return (!self.is_status() && !self.is_replacing).then(|| creation(after.clone()));
        };
        let mut body = json::difference(&self.part(live.value()), &self.part(after.clone()))?;
        body["metadata"]["resourceVersion"] = live.version().to_string().into();
        Some(Request::Patch { body, subresource: self.is_status().then(|| "status".into()) })
    }
}

fn creation(mut object: Value) -> Request {
    if let Value::Object(metadata) = &mut object["metadata"] {
        metadata.retain(|name, _| !SERVER_FIELDS.contains(&name.as_str()));
    }
    Request::Create(object)
}

/// Gives `after` the generation that follows that of `before`, if more than its metadata and status differ.
pub(super) fn count_generation(before: &Value, after: &mut Value, definition: &Definition) {
    let counts = |name: &String| name != "metadata" && (name != "status" || !definition.has_status);
    let names: Vec<_> =
        [before, &*after].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect();
    let differs = names.into_iter().any(|name| counts(name) && !json::same(&before[name], &after[name]));
    if let Some(generation) = before["metadata"]["generation"].as_i64() {
        after["metadata"]["generation"] = (generation + i64::from(differs)).into();
    }
}

/// Gives a new object what the API server would, unless a dry run has. `origin` tells it from others of its name.
pub(super) fn assign_identity(object: &mut Value, now: &str, origin: Value) {
    object["metadata"]["creationTimestamp"] = now.into();
    if object["metadata"]["uid"].is_string() {
        return;
    }
    let hash = json::digest(json!([
        object["kind"],
        object["metadata"]["namespace"],
        object["metadata"]["name"],
        origin
    ]));
    let uid = [&hash[..8], &hash[8..12], &hash[12..16], &hash[16..20], &hash[20..]].join("-");
    let generation = object.get("spec").map(|_| 1);
    json::merge(&mut object["metadata"], &json!({"uid": uid, "generation": generation}));
}

impl Server<'_> {
    async fn locate(&self, target: &Target) -> Result<Reference, ApiError> {
        let at = Reference::to(&self.revision.spec.grant, target);
        self.world.find(&**self.revision.cluster(&target.source), &at).await?;
        Ok(at)
    }

    async fn meet<'a>(&self, target: &'a Target, request: &'a Request) -> Result<Write<'a>, ApiError> {
        let at = self.locate(target).await?;
        let mut state = self.world.lock();
        let entry = self.world.entry(&mut state, &at);
        if entry.is_unknown && entry.marks.authors.is_empty() && !matches!(request, Request::Create(_)) {
            entry.now = Object::parse(&json!({"metadata": at.key}).to_string(), &at.of).ok().map(Arc::new);
            entry.start = entry.now.clone();
        }
        request.check_guards(&at.key, entry.now.as_deref())?;
        let live = entry.live.clone().filter(|_| entry.now.is_some() && !entry.is_new());
        Ok(Write {
            definition: self.world.stores.definition(&at).unwrap_or_default(),
            is_replacing: entry.live.is_some() && live.is_none(),
            now: entry.now.clone(),
            is_unknown: entry.is_unknown,
            live,
            target,
            request,
            at,
        })
    }

    async fn predict(&self, write: &Write<'_>, unchecked: Option<Unchecked>) -> Result<Effect, ApiError> {
        let now = write.now.as_deref().map(Object::value);
        let mut object = match (write.request, &now) {
            (Request::Delete { .. } | Request::Evict { .. }, _) => {
                return Ok(Effect { unchecked, ..Effect::default() });
            }
            (Request::Apply(body), Some(now)) => match self.ownership(write.target).await? {
                Some(ownership) => server_applied(now, body, &ownership),
                None => merged(now, body, None),
            },
            (Request::Patch { body, subresource: None }, Some(now)) => {
                let mut object = now.clone();
                json::merge(&mut object, body);
                object
            }
            (request, _) => predict(now.clone(), request, &self.now).or(now).unwrap_or_default(),
        };
        let unknown_fields = write.definition.schema.as_ref().map(|schema| schema.coerce(&mut object));
        if write.now.is_none() {
            object = write.keep_status(object, &Value::Null);
        }
        Ok(Effect {
            object,
            unknown_fields: unknown_fields.into_iter().flatten().collect(),
            unchecked,
            doubt: None,
        })
    }

    /// Tries a request that meets the same on the API server.
    async fn try_alone(&self, write: &Write<'_>) -> Result<Effect, ApiError> {
        let dependent = Some(Unchecked::Dependent);
        match self.dry_runs.make(&write.at, &self.manager, &write.for_live()).await {
            DryRun::Accepted { object: Some(object), unknown_fields } if !write.is_unknown => {
                let managed_fields = Some(object["metadata"]["managedFields"].clone());
                if !write.is_status() {
                    self.world.entry(&mut self.world.lock(), &write.at).managed_fields = managed_fields;
                }
                Ok(Effect { object, unknown_fields, ..Effect::default() })
            }
            DryRun::Accepted { .. } => self.predict(write, None).await,
            DryRun::NotMade(why) => self.predict(write, Some(why)).await,
            DryRun::Refused(error) if error.code == 409 || error.code == 404 && write.live.is_some() => {
                // Another pass can take in a newer version only of an object that the forecast has left alone.
                let is_left_alone = !write.is_replacing
                    && (write.is_unknown || is_same(write.live.as_ref(), write.now.as_ref()));
                if is_left_alone { Err(error) } else { self.predict(write, dependent).await }
            }
            DryRun::Refused(error) if self.world.may_excuse(&write.at, &error) => {
                Ok(Effect { doubt: Some(error.message), ..self.predict(write, dependent).await? })
            }
            DryRun::Refused(error) => Err(error),
        }
    }

    /// Predicts a request that builds on earlier ones. A dry run of them all together then fills in the defaults.
    async fn try_with_earlier(&self, write: &Write<'_>) -> Result<Effect, ApiError> {
        let mut effect = self.predict(write, Some(Unchecked::Dependent)).await?;
        let now = write.part(write.now.as_deref().map(Object::value).unwrap_or_default());
        let shows = |after: &Value| !changed_paths(&now, &write.part(after.clone())).is_empty();
        if write.request.is_deletion() {
            return Ok(Effect { unchecked: None, ..effect });
        }
        if shows(&effect.object)
            && let Some(request) =
                write.combined(&effect.object).filter(|_| self.count_combined_run(&write.at))
        {
            match self.dry_runs.make(&write.at, &self.manager, &request).await {
                DryRun::Accepted { object: Some(object), .. } => effect.object = object,
                // Only a CRD's rules can allow in two steps what they refuse in one.
                DryRun::Refused(error)
                    if error.code == 422
                        && (write.at.of.is_built_in() || write.live.is_none())
                        && !self.world.may_excuse(&write.at, &error) =>
                {
                    return Err(error);
                }
                DryRun::Refused(error) if error.code != 409 => effect.doubt = Some(error.message),
                DryRun::NotMade(why) => effect.unchecked = Some(why),
                DryRun::Accepted { .. } | DryRun::Refused(_) => {}
            }
        }
        if let Request::Apply(body) = write.request {
            let mut state = self.world.lock();
            let (entry, later) =
                (self.world.entry(&mut state, &write.at), &effect.object["metadata"]["managedFields"]);
            entry
                .managed_fields
                .iter_mut()
                .for_each(|fields| claim_applied(fields, later, &self.manager, body));
        }
        Ok(if shows(&effect.object) { effect } else { Effect { unchecked: None, doubt: None, ..effect } })
    }

    fn count_combined_run(&self, at: &Reference) -> bool {
        let mut state = self.world.lock();
        let runs = &mut self.world.entry(&mut state, at).combined_runs;
        *runs += 1;
        *runs <= COMBINED_RUNS
    }

    fn store(&self, write: &Write<'_>, effect: Effect) -> Result<Reply, ApiError> {
        let Effect { mut object, unknown_fields, unchecked, doubt } = effect;
        let (mut state, before) =
            (self.world.lock(), write.now.as_deref().map(Object::value).unwrap_or_default());
        let entry = self.world.entry(&mut state, &write.at);
        if !is_same(entry.now.as_ref(), write.now.as_ref()) {
            return Err(ApiError::new(409, Reason::Conflict, format!("{} has been modified", write.at.key)));
        }
        match write.request {
            Request::Delete { .. } | Request::Evict { .. } => {
                let propagation =
                    if let Request::Delete { how, .. } = write.request { how.propagation } else { None };
                let finalizer = propagation.map(|how| match how {
                    Propagation::Background => "",
                    Propagation::Foreground => FOREGROUND,
                    Propagation::Orphan => ORPHAN,
                });
                object = before;
                mark_deleted(&mut object, &self.now, finalizer);
                entry.marks.is_evicted = matches!(write.request, Request::Evict { .. });
            }
            request => {
                if write.now.is_none() {
                    let earlier = entry.passing.as_ref().or(entry.live.as_ref()).map(|it| it.uid());
                    assign_identity(&mut object, &self.now, json!(earlier));
                    entry.managed_fields.take_if(|_| unchecked.is_some());
                }
                let sent = request
                    .body()
                    .into_iter()
                    .chain([&before])
                    .flat_map(|it| allocations(&write.at.of, it))
                    .collect::<Vec<_>>();
                entry
                    .marks
                    .allocated
                    .extend(allocations(&write.at.of, &object).into_iter().filter(|it| !sent.contains(it)));
                entry.marks.has_written_status |= write.is_status()
                    || (!write.definition.has_status
                        && request.body().is_some_and(|it| it.get("status").is_some()));
                object = write.graft(object);
            }
        }
        let consequences = entry.marks.consequences.entry(write.aspect()).or_default();
        consequences.unchecked = consequences.unchecked.or(unchecked);
        consequences.doubt = doubt.or(consequences.doubt.take());
        let stored = self.world.store(&mut state, &write.at, object, self.job, &self.now)?;
        Ok(stored.map_or(Reply::Gone, |object| Reply::Object { object, unknown_fields }))
    }
}

impl Api for Server<'_> {
    async fn write(
        &self,
        target: &Target,
        _: Option<&Arc<Object>>,
        request: &Request,
    ) -> Result<Reply, ApiError> {
        let write = self.meet(target, request).await?;
        let effect = match write.is_independent() {
            true => self.try_alone(&write).await?,
            false => self.try_with_earlier(&write).await?,
        };
        self.store(&write, effect)
    }

    async fn refresh(&self, target: &Target) -> Result<Option<Arc<Object>>, ApiError> {
        let at = self.locate(target).await?;
        let changed =
            self.world.lock().entries.get(&at).filter(|it| !it.is_as_live()).map(|it| it.now.clone());
        match changed {
            Some(now) => Ok(now),
            None => Ok(self
                .world
                .catch_up(&at, self.revision.cluster(&target.source).get(&at.of, &at.key).await?)),
        }
    }

    async fn ownership(&self, target: &Target) -> Result<Option<Ownership>, ApiError> {
        let at = self.locate(target).await?;
        let known = self.world.lock().entries.get(&at).map(|it| (it.managed_fields.clone(), it.is_new()));
        let fields = match known {
            Some((Some(fields), _)) => fields,
            Some((None, true)) => return Ok(None),
            _ => {
                let fields = self.revision.cluster(&target.source).managed_fields(&at.of, &at.key).await?;
                self.world.entry(&mut self.world.lock(), &at).managed_fields.insert(fields).clone()
            }
        };
        Ok(Some(Ownership::new(&fields, &self.manager)))
    }

    /// The copy has no watch that could lag.
    fn has_lost_child(&self, _: &Target, _: &str) -> bool {
        false
    }
}

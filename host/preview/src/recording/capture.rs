//! Saving a finished pass.

use std::{collections::HashMap, sync::Arc};

use serde_json::value::RawValue;

use super::{
    FORMAT, MAX_BYTES, RecordedModule, Recording, RecordingError, StoredPlan, VERSION,
    last_plan::LastPlan,
    parts::{Bytes, Input, Log, Nanos},
    reads::{Asked, Read, Served, Stored},
};
use crate::Reference;
use tenon_model::{Decision, Object, Source, manifest::Verb, pass::PodLog};

/// The objects of a pass, each once.
#[derive(Default)]
struct Objects {
    objects: Vec<Stored>,
    positions: HashMap<*const Object, usize>,
    bytes: usize,
}

impl Objects {
    fn put(&mut self, object: &Arc<Object>) -> usize {
        *self.positions.entry(Arc::as_ptr(object)).or_insert_with(|| {
            self.bytes += object.text().len();
            self.objects.push(Stored(object.clone()));
            self.objects.len() - 1
        })
    }
}

impl Recording {
    /// Saves a reconcile pass of the module with this digest.
    pub fn capture(digest: &str, Decision { pass, plan }: &Decision) -> Result<Self, RecordingError> {
        let grant = pass.grant();
        let (manifest, input, mut stored) = (&grant.manifest, pass.input(), Objects::default());
        let corrupt = |place: &str| RecordingError::Corrupt(place.into());
        let subject = input.subject.as_ref().ok_or_else(|| corrupt("key"))?;
        let object = subject.object.as_ref().map(|object| stored.put(object));
        let mut answers: Vec<_> = pass.answers().collect();
        answers.sort_by_key(|(query, _)| (query.source.kind, &query.filter.namespace, &query.filter.name));
        let reads = answers.into_iter().map(|(query, answer)| Read {
            query: Asked::of(grant, query),
            objects: answer
                .iter()
                .flat_map(|objects| objects.iter())
                .map(|object| stored.put(object))
                .collect(),
            error: answer.as_ref().err().map(Into::into),
        });
        let reads = reads.collect();
        let previous = LastPlan::of(pass, |object| stored.put(object));
        let replies = pass.calls().iter().flat_map(|(_, reply)| reply).map(|reply| reply.body.len());
        let logs = pass.pod_logs().iter().flat_map(|it| &it.log).map(Vec::len);
        if stored.bytes + replies.chain(logs).sum::<usize>() > MAX_BYTES {
            return Err(RecordingError::TooLarge);
        }
        let kinds = manifest.kinds.iter().enumerate().map(|(index, kind)| Served {
            of: kind.of(),
            plural: kind.plural.clone(),
            namespaced: pass.is_namespaced(&Source { cluster: None, kind: index }),
            definition: pass
                .definition(&Source { cluster: None, kind: index })
                .filter(|_| kind.verbs.contains(&Verb::Apply)),
        });
        let pod_logs = pass.pod_logs().iter().map(|PodLog { pod, container, limit, log }| Log {
            pod: Reference::to(grant, pod),
            container: container.clone(),
            limit: *limit,
            bytes: Bytes(log.clone().unwrap_or_default()),
            error: log.as_ref().err().map(Into::into),
        });
        Ok(Self {
            format: FORMAT.into(),
            version: VERSION,
            policy: grant.policy.clone(),
            controller: manifest.controllers[subject.controller].name.clone(),
            primary: grant.kind(&manifest.primary_source(subject.controller)).of(),
            key: subject.key.clone(),
            module: RecordedModule {
                name: manifest.name.clone(),
                version: manifest.version.clone(),
                digest: digest.into(),
                source: None,
            },
            controllers: manifest.controllers.iter().map(|controller| controller.name.clone()).collect(),
            settings: RawValue::from_string(grant.settings.clone()).map_err(|_| corrupt("settings"))?,
            namespaces: grant.namespaces.clone(),
            clusters: grant.clusters.clone(),
            limits: pass.limits().into(),
            input: Input {
                now: Nanos(input.now),
                seed: Bytes(input.seed),
                object,
                last_failures: input.last_failures.clone(),
                spared: input.spared.clone(),
                previous,
            },
            kinds: kinds.collect(),
            reads,
            objects: stored.objects,
            calls: pass.calls().iter().map(Into::into).collect(),
            pod_logs: pod_logs.collect(),
            plan: StoredPlan::of(grant, plan),
            wasm: None,
        })
    }
}

//! Checking and answering a guest's queries, and remembering what it saw.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use tenon_conventions::names::{is_dns_label, is_path_segment};

use super::{Answer, Pass, PodLog};
use crate::{
    Facet, Filter, Key, Object, Overrun, Projection, Query, ReadError, Refusal, Selector, Source,
    plan::{Known, Target},
    printable,
    projection::check_pointer,
};

const MAX_LOG_BYTES: u32 = 1 << 20;
/// Matching runs on the host for every change, so a query's size is bounded on its own.
const MAX_QUERY_BYTES: usize = 16 << 10;
/// What a query takes beside its text, and each requirement or segment in it.
const QUERY_BYTES: usize = 256;
const PART_BYTES: usize = 64;

/// A query as the guest built it, not yet checked.
#[derive(Clone, Debug, Default)]
pub struct QueryDraft {
    /// The kind's alias.
    pub kind: String,
    /// `None` for the reconciled object's namespace, `Some(None)` for all.
    pub namespace: Option<Option<String>>,
    /// Label selectors, all of which must match.
    pub labels: Vec<String>,
    /// Facets and the values that they must have.
    pub equals: Vec<(Facet, String)>,
    /// The JSON pointers to return. `None` for whole objects.
    pub fields: Option<Vec<String>>,
    /// A member cluster.
    pub cluster: Option<String>,
}

fn denied(refusal: Refusal) -> ReadError {
    ReadError::Denied(refusal.to_string())
}

/// Every answer given so far. Asking again gives the same one.
#[derive(Default)]
pub(super) struct Reads {
    answers: HashMap<Query, Answer>,
    lists: Vec<Query>,
    gets: HashMap<Target, Known>,
    /// The guest's queries whose answers could show it a Secret's values.
    revealing: HashSet<Query>,
    /// The last pass's queries that were asked again only to find what has changed.
    inherited: HashSet<Query>,
    /// The Secrets that it was shown as they were before this pass.
    earlier: Vec<Arc<Object>>,
    /// Whether the guest has returned, so that further queries are the plan's.
    pub(super) are_over: bool,
}

impl Pass {
    /// The object of this name, if it matches.
    pub fn get(
        &mut self,
        draft: &QueryDraft,
        name: &str,
    ) -> Result<Result<Option<String>, ReadError>, Overrun> {
        Ok(self.answer(draft, Some(name))?.map(|mut objects| objects.pop()))
    }

    /// Every object that matches.
    pub fn list(&mut self, draft: &QueryDraft) -> Result<Result<Vec<String>, ReadError>, Overrun> {
        self.answer(draft, None)
    }

    /// The start of the log of a Pod that the reconciled object controls.
    pub async fn pod_log(
        &mut self,
        kind: &str,
        pod: &str,
        container: &str,
        limit: u32,
    ) -> Result<Result<Vec<u8>, ReadError>, Overrun> {
        let query = match self.resolve(&QueryDraft { kind: kind.into(), ..QueryDraft::default() }, Some(pod))
        {
            Ok(query) => query,
            Err(error) => return Ok(Err(error)),
        };
        if !self.grant.kind(&query.source).subresources.contains("log") {
            return Ok(Err(ReadError::Denied(format!(
                "the manifest does not give {kind} the subresource log"
            ))));
        }
        let pods = match self.read(&query)? {
            Ok(pods) => pods,
            Err(error) => return Ok(Err(error)),
        };
        let owner = self.primary().map(|object| object.uid());
        let Some(pod) = pods.iter().find(|pod| owner.is_some() && pod.controller() == owner) else {
            return Ok(Err(ReadError::Denied(format!("the reconciled object controls no Pod named {pod}"))));
        };
        let target = Target { source: query.source, key: pod.key().clone() };
        let limit = limit.min(MAX_LOG_BYTES);
        if !is_dns_label(container) && !container.is_empty() {
            let name = printable(container, 100);
            return Ok(Err(ReadError::Invalid(format!("\"{name}\" is not a valid container name"))));
        }
        let log = self.view.pod_log(&target, container, limit).await;
        let bytes = log.as_ref().map_or_else(|error| error.to_string().len(), Vec::len);
        self.keep(size_of::<PodLog>() + container.len() + bytes)?;
        self.hand_out(bytes)?;
        self.pod_logs.push(PodLog { pod: target, container: container.into(), limit, log: log.clone() });
        Ok(log)
    }

    /// Every query asked, with its answer.
    pub fn answers(&self) -> impl Iterator<Item = (&Query, &Answer)> {
        self.reads.answers.iter()
    }

    /// Those that the guest or its plan asked.
    pub(super) fn own_answers(&self) -> impl Iterator<Item = (&Query, &Answer)> {
        self.answers().filter(|(query, _)| !self.reads.inherited.contains(query))
    }

    pub(super) fn answer_to(&self, query: &Query) -> Option<&Answer> {
        self.reads.answers.get(query)
    }

    /// Asks a query of the last pass.
    pub(super) fn inherit(&mut self, query: &Query) -> Result<Answer, Overrun> {
        if let Some(answer) = self.answer_to(query) {
            return Ok(answer.clone());
        }
        let answer = self.read(query)?;
        self.reads.inherited.insert(query.clone());
        self.reads.revealing.extend(self.is_secret(&query.source).then(|| query.clone()));
        Ok(answer)
    }

    /// Accounts for an object that the guest is shown as it was, which no answer may hold any more.
    pub(super) fn hand_out_earlier(&mut self, object: &Arc<Object>) -> Result<(), Overrun> {
        let knows_secrets = self.grant.manifest.kinds.iter().any(|kind| kind.of().is_core("Secret"));
        if knows_secrets
            && serde_json::from_str::<crate::Type>(object.text()).is_ok_and(|of| of.is_core("Secret"))
        {
            self.reads.earlier.push(object.clone());
        }
        self.hand_out(object.shown().len())
    }

    /// The Secrets that it was given or has read.
    pub fn secrets(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.secrets_in(self.reads.answers.keys().filter(|query| self.is_secret(&query.source)))
    }

    /// Those of them whose values the guest could see.
    pub(super) fn revealed_secrets(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.secrets_in(self.reads.revealing.iter())
    }

    /// Whether the guest looked for a Secret's values, whether or not there were any.
    pub(crate) fn has_sought_secrets(&self) -> bool {
        !self.reads.revealing.is_empty() || self.primary_target().is_some_and(|it| self.is_secret(&it.source))
    }

    pub(super) fn is_secret(&self, source: &Source) -> bool {
        self.grant.kind(source).of().is_core("Secret")
    }

    fn secrets_in<'a>(
        &'a self,
        queries: impl Iterator<Item = &'a Query>,
    ) -> impl Iterator<Item = &'a Arc<Object>> {
        let primary =
            self.primary().filter(|_| self.primary_target().is_some_and(|it| self.is_secret(&it.source)));
        let answers = queries.filter_map(|query| self.reads.answers.get(query)?.as_ref().ok());
        answers.flat_map(|objects| objects.iter()).chain(primary).chain(&self.reads.earlier)
    }

    fn answer(
        &mut self,
        draft: &QueryDraft,
        name: Option<&str>,
    ) -> Result<Result<Vec<String>, ReadError>, Overrun> {
        let query = match self.resolve(draft, name) {
            Ok(query) => query,
            Err(error) => return Ok(Err(error)),
        };
        let is_new = !self.reads.answers.contains_key(&query) || self.reads.inherited.contains(&query);
        if is_new {
            self.keep(draft.bytes() + name.map_or(0, str::len))?;
        }
        if self.is_secret(&query.source) && draft.may_show_data() {
            self.reads.revealing.insert(query.clone());
        }
        let objects = match self.read(&query)? {
            Ok(objects) => objects,
            Err(error) => return Ok(Err(error)),
        };
        let is_hidden =
            |it: &Object| it.is_kept() && self.is_cleanup() && self.input.spared.contains(it.uid());
        let objects: Vec<_> = objects.iter().filter(|object| !is_hidden(object)).collect();
        if let Some(name) = &query.filter.name {
            let key = Key { namespace: query.filter.namespace.clone(), name: name.clone() };
            self.note(Target { source: query.source.clone(), key }, objects.first().copied().cloned());
        } else if is_new {
            self.reads.lists.push(query.clone());
        }
        let (mut shown, mut bytes) = (Vec::new(), 0);
        for object in objects {
            let text = self.hand_out_text(query.filter.show(object).into_owned())?;
            // The whole answer is built before the guest turns out to have no room for it.
            bytes += text.len();
            Overrun::check(bytes, self.limits.memory, "bytes of memory")?;
            shown.push(text);
        }
        Ok(Ok(shown))
    }

    /// Looks up a kind that this call may read.
    pub(super) fn readable(&self, alias: &str, cluster: Option<&str>) -> Result<Source, ReadError> {
        let source = self.grant.source(alias, cluster).map_err(denied)?;
        let kind = self.grant.kind(&source);
        if !kind.is_readable() {
            return Err(ReadError::Denied(format!(
                "the manifest does not give {} the verb read",
                kind.alias
            )));
        }
        if self.input.subject.is_none() && kind.of().is_core("Secret") {
            return Err(ReadError::Denied("an HTTP handler cannot read Secrets".into()));
        }
        Ok(source)
    }

    fn resolve(&self, draft: &QueryDraft, name: Option<&str>) -> Result<Query, ReadError> {
        let source = self.readable(&draft.kind, draft.cluster.as_deref())?;
        let kind = self.grant.kind(&source);
        let namespaced = self.view.is_namespaced(&source);
        let namespace = match &draft.namespace {
            _ if namespaced == Some(false) => None,
            Some(chosen) => chosen.as_deref().map(Into::into),
            None => self.namespace(),
        };
        let invalid =
            |what, text| ReadError::Invalid(format!("\"{}\" is not a valid {what}", printable(text, 100)));
        match &namespace {
            Some(namespace) if !is_dns_label(namespace) => return Err(invalid("namespace", namespace)),
            Some(namespace) => self.grant.check_namespace(namespace).map_err(denied)?,
            None if name.is_some() && namespaced == Some(true) => {
                return Err(ReadError::Invalid(format!("getting a {} by name needs a namespace", kind.kind)));
            }
            None => {}
        }
        if let Some(name) = name.filter(|name| name.len() > MAX_QUERY_BYTES) {
            return Err(invalid("name", name));
        }
        let mut filter = Filter { namespace, name: name.map(Into::into), ..draft.filter()? };
        if let Some(fields) = &kind.fields {
            if let Some(pointer) = draft.pointers().find(|pointer| !kind.keeps(pointer)) {
                let (pointer, alias) = (printable(pointer, 100), &kind.alias);
                return Err(ReadError::Invalid(format!(
                    "{pointer} is not among the fields that {alias} keeps"
                )));
            }
            filter.fields.get_or_insert_with(|| fields.shown.clone());
        }
        Ok(Query { source, filter: Arc::new(filter) })
    }

    fn read(&mut self, query: &Query) -> Result<Answer, Overrun> {
        if let Some(answer) = self.reads.answers.get(query) {
            self.reads.inherited.remove(query);
            return Ok(answer.clone());
        }
        Overrun::check(self.reads.answers.len() + 1, self.limits.subscriptions, "distinct queries")?;
        let answer = if self.reads.are_over { self.view.read_for_plan(query) } else { self.view.read(query) };
        // The host keeps whole objects for the pass, however few fields it hands out.
        self.keep(QUERY_BYTES + answer.as_ref().map_or(0, |objects| size_of_val(&**objects)))?;
        self.reads.answers.insert(query.clone(), answer.clone());
        Ok(answer)
    }

    pub(super) fn note(&mut self, target: Target, object: Option<Arc<Object>>) {
        let known = self.reads.gets.entry(target).or_insert(Known::Absent);
        *known = older(known.clone(), object.into());
    }

    /// Reads an object that the plan creates or applies, so that its fate wakes the reconciled object.
    pub(super) fn follow(
        &mut self,
        target: &Target,
        fields: Option<Projection>,
    ) -> Result<Result<Option<Arc<Object>>, ReadError>, Overrun> {
        let kind = self.grant.kind(&target.source);
        if fields.is_none() && kind.fields.is_some() {
            let problem = format!("this compares whole objects, and {} keeps only some fields", kind.alias);
            return Ok(Err(ReadError::Invalid(problem)));
        }
        let Key { namespace, name } = target.key.clone();
        let filter = Arc::new(Filter {
            namespace,
            name: Some(name),
            fields: fields.map(Arc::new),
            ..Filter::default()
        });
        let answer = self.read(&Query { source: target.source.clone(), filter })?;
        Ok(answer.map(|objects| objects.first().cloned()))
    }

    /// The oldest version of `target` that the guest was shown.
    pub(super) fn seen(&self, target: &Target) -> Known {
        if self.primary_target().as_ref() == Some(target) {
            return self.primary().cloned().into();
        }
        let got = self.reads.gets.get(target).cloned().unwrap_or(Known::Unread);
        let lists = self.reads.lists.iter().filter(|query| query.source == target.source);
        let listed = lists.filter_map(|query| {
            let objects = self.reads.answers.get(query)?.as_ref().ok()?;
            let index = objects.binary_search_by(|object| object.key().cmp(&target.key)).ok()?;
            Some(Known::Present(objects[index].clone()))
        });
        listed.fold(got, older)
    }

    /// Completes and checks the key of an object that the guest wants to write.
    pub(super) fn locate(&self, mut target: Target) -> Result<Target, Refusal> {
        let key = &mut target.key;
        if !is_path_segment(&key.name) {
            return Err(format!("\"{}\" is not a valid name", printable(&key.name, 100)).into());
        }
        let namespaced = self.view.is_namespaced(&target.source);
        if namespaced == Some(false) {
            key.namespace = None;
            return Ok(target);
        }
        key.namespace = key.namespace.take().or_else(|| self.namespace());
        match &key.namespace {
            Some(namespace) if is_dns_label(namespace) => self.grant.check_namespace(namespace)?,
            Some(namespace) => {
                return Err(format!("\"{}\" is not a valid namespace", printable(namespace, 100)).into());
            }
            None if namespaced == Some(true) => return Err("the object needs a namespace".into()),
            None => {}
        }
        Ok(target)
    }
}

/// A query that matched nothing says less than one that found the object, whichever came first.
fn older(a: Known, b: Known) -> Known {
    match (&a, &b) {
        (Known::Present(first), Known::Present(second)) if first.version() <= second.version() => a,
        (Known::Present(_), Known::Absent) => a,
        _ => b,
    }
}

impl QueryDraft {
    /// The memory that it takes once parsed. Each distinct query has a copy of its own.
    fn bytes(&self) -> usize {
        let equals = self.equals.iter().flat_map(|(facet, value)| match facet {
            Facet::Field(pointer) => [pointer.as_str(), value],
            _ => ["", value.as_str()],
        });
        let texts = self.labels.iter().chain(self.fields.iter().flatten()).map(String::as_str).chain(equals);
        texts.map(|text| text.len() + PART_BYTES * text.split([',', '/']).count()).sum()
    }

    /// Whether its answer may hold a Secret's `data`, or kubectl's copy of that in an annotation.
    fn may_show_data(&self) -> bool {
        let copy = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";
        let shows =
            |it: &String| it.starts_with("/data") || it.contains('*') || copy.starts_with(it.as_str());
        self.fields.as_ref().is_none_or(|pointers| pointers.iter().any(shows))
    }

    /// The JSON pointers that it returns or compares.
    fn pointers(&self) -> impl Iterator<Item = &String> {
        let compared = self.equals.iter().filter_map(|(facet, _)| match facet {
            Facet::Field(pointer) => Some(pointer),
            _ => None,
        });
        self.fields.iter().flatten().chain(compared)
    }

    fn filter(&self) -> Result<Filter, ReadError> {
        let texts =
            self.labels.iter().chain(self.pointers()).chain(self.equals.iter().map(|(_, value)| value));
        if texts.map(|text| text.len() + 16).sum::<usize>() > MAX_QUERY_BYTES {
            return Err(ReadError::Invalid(format!("the query is larger than {MAX_QUERY_BYTES} bytes")));
        }
        self.pointers().try_for_each(|pointer| check_pointer(pointer))?;
        let mut filter = Filter { equals: self.equals.clone(), ..Filter::default() };
        for text in &self.labels {
            filter
                .labels
                .and(text.parse::<Selector>().map_err(|error| ReadError::Invalid(error.to_string()))?);
        }
        if let Some(pointers) = &self.fields {
            filter.fields = Some(Arc::new(Projection::new(pointers.iter().map(String::as_str))?));
        }
        Ok(filter)
    }
}

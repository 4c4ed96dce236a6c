//! What an adapter is given: the employer, and reads of its employees in whichever clusters they are.

use std::{cell::OnceCell, collections::BTreeMap};

use anyhow::{Context, Result, bail};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Adapter, Options, Pod, lifecycle_finalizer, names, pod};
use crate::{Event, Kind, Pass, Query, Step};

/// The parts of any employer that the driver reads.
#[derive(Deserialize)]
pub(super) struct Head {
    pub(super) metadata: ObjectMeta,
    #[serde(default)]
    spec: Value,
}

impl Head {
    /// The labels that it selects by. With none it selects nothing.
    pub(super) fn selector(&self) -> Result<BTreeMap<String, String>> {
        let labels =
            Option::deserialize(&self.spec["selector"]).context("spec.selector is not a map of labels")?;
        Ok(labels.unwrap_or_default())
    }
}

/// What [`Marks`] are read from.
pub(super) const MARK_FIELDS: &[&str] =
    &["/metadata/deletionTimestamp", "/metadata/finalizers", names::EXPECTATIONS_POINTER];

/// What the handshake has left on a Pod, for this employer or others.
pub(super) struct Marks {
    pub(super) terminating: bool,
    pub(super) has_finalizer: bool,
    pub(super) expectations: String,
}

/// One pass over one employer.
///
/// A member cluster that is unavailable fails every read of employees, so that it never looks empty.
pub struct Scope<'a, A: Adapter> {
    /// For settings, HTTP calls and other reads.
    pub pass: &'a Pass,
    /// The reconciled object.
    pub employer: A::Employer,
    pub(super) head: Head,
    pub(super) options: Options,
    pub(super) finalizer: String,
    pub(super) refusal: OnceCell<String>,
    members: Vec<String>,
    pods: OnceCell<Vec<Pod>>,
    marks: OnceCell<BTreeMap<String, Marks>>,
}

impl<'a, A: Adapter> Scope<'a, A> {
    pub(super) fn new(pass: &'a Pass, employer: A::Employer, options: Options) -> Result<Self> {
        let head = pass.object(A::EMPLOYER.cast::<Head>())?.context("the employer is gone")?;
        let members = if options.in_members { pass.clusters() } else { Vec::new() };
        let finalizer = lifecycle_finalizer(pass.name());
        Ok(Self {
            pass,
            employer,
            head,
            options,
            finalizer,
            refusal: OnceCell::new(),
            members,
            pods: OnceCell::new(),
            marks: OnceCell::new(),
        })
    }

    /// The objects that match the employer's `spec.selector`, by their names as employees. Only these
    /// [`Query::fields`] are read. An empty selector selects nothing.
    pub fn select<T: DeserializeOwned>(&self, kind: Kind<T>, fields: &[&str]) -> Result<BTreeMap<String, T>> {
        let labels = self.head.selector()?;
        if labels.is_empty() {
            return Ok(BTreeMap::new());
        }
        self.list(kind, &labels, fields)
    }

    /// The Pods that match the employer's `spec.selector`, ready or not, sorted by name.
    pub fn pods(&self) -> Result<&[Pod]> {
        let read = || {
            let selected = self.select(self.pod_kind(), pod::FIELDS)?;
            Ok(selected.into_iter().map(|(name, object)| Pod::new(name, &object)).collect::<Vec<_>>())
        };
        Ok(once(&self.pods, read)?)
    }

    /// The Pod with this name as an employee, selected or not.
    pub fn pod(&self, name: &str) -> Result<Option<Pod>> {
        let listed = self.pods.get().map_or(&[][..], Vec::as_slice);
        if let Ok(index) = listed.binary_search_by(|pod| pod.name.as_str().cmp(name)) {
            return Ok(Some(listed[index].clone()));
        }
        let (local, cluster) = self.locate(name)?;
        let object = self.query(self.pod_kind(), cluster).fields(pod::FIELDS).get(local)?;
        Ok(object.map(|object| Pod::new(name.into(), &object)))
    }

    /// The names of the Pods that have the employer's finalizer, selected or not.
    pub fn holders(&self) -> Result<Vec<&str>> {
        let holding = self.marks()?.iter().filter(|(_, marks)| marks.has_finalizer);
        Ok(holding.map(|(name, _)| name.as_str()).collect())
    }

    /// One of the employer's annotations.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.head.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    /// Plans to set one of the employer's annotations. Nothing is written if it has this value already.
    pub fn annotate(&self, key: &str, value: &str) -> Result<Step> {
        self.pass.patch(A::EMPLOYER, self.pass.key(), &json!({"metadata": {"annotations": {key: value}}}))
    }

    /// Why a write to a Pod was refused in the previous pass, if this one has to send it again. It is known by
    /// the time of [`Adapter::record_statuses`], which should show it.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.get().map(String::as_str)
    }

    /// Plans a Warning on the employer, with the adapter as its source.
    pub fn warn(&self, reason: &str, message: &str) -> Event {
        self.pass.warn(reason, message).component(A::NAME)
    }

    /// Plans a Warning in case `step` fails. Its cause is known only once it has failed before.
    pub(super) fn warn_if_failed(&self, step: &Step, reason: &str, message: &str, cause: Option<&str>) {
        let message = cause.map_or(message.into(), |cause| format!("{message}: {cause}"));
        self.warn(reason, &message).if_failed(step);
    }

    /// Every Pod in the namespace. One that has left the selector can be found in no narrower way.
    pub(super) fn marks(&self) -> Result<&BTreeMap<String, Marks>> {
        once(&self.marks, || {
            let mut found = BTreeMap::new();
            for cluster in self.clusters() {
                // One at a time, since all of them as trees would take ten times the memory.
                for pod in self.query(self.pod_kind(), cluster).fields(MARK_FIELDS).each()? {
                    let metadata = &pod?["metadata"];
                    let finalizers = metadata["finalizers"].as_array();
                    let marks = Marks {
                        terminating: !metadata["deletionTimestamp"].is_null(),
                        has_finalizer: finalizers
                            .is_some_and(|all| all.iter().any(|name| *name == *self.finalizer)),
                        expectations: metadata["annotations"][names::EXPECTATIONS]
                            .as_str()
                            .unwrap_or_default()
                            .into(),
                    };
                    found
                        .insert(employee_name(metadata["name"].as_str().unwrap_or_default(), cluster), marks);
                }
            }
            Ok(found)
        })
    }

    /// The clusters that employees are in. `None` is the policy's own.
    fn clusters(&self) -> impl Iterator<Item = Option<&str>> {
        self.members.iter().map(|name| Some(name.as_str())).chain(self.members.is_empty().then_some(None))
    }

    /// Splits an employee's name into its object's name and its member cluster.
    pub(super) fn locate<'n>(&self, name: &'n str) -> Result<(&'n str, Option<&'n str>)> {
        match name.split('#').collect::<Vec<_>>()[..] {
            _ if self.members.is_empty() => Ok((name, None)),
            [local, cluster] if !local.is_empty() && !cluster.is_empty() => Ok((local, Some(cluster))),
            _ => bail!("the employee {name:?} is not named <name>#<cluster>"),
        }
    }

    pub(super) fn pod_kind(&self) -> Kind {
        if self.options.employees.name() == "Pod" { self.options.employees } else { pod::POD }
    }

    fn query<T>(&self, kind: Kind<T>, cluster: Option<&str>) -> Query<T> {
        cluster.into_iter().fold(self.pass.query(kind), Query::cluster)
    }

    fn list<T: DeserializeOwned>(
        &self,
        kind: Kind<T>,
        labels: &BTreeMap<String, String>,
        fields: &[&str],
    ) -> Result<BTreeMap<String, T>> {
        let mut found = BTreeMap::new();
        for cluster in self.clusters() {
            let query = self.query(kind.cast::<Value>(), cluster).fields(fields);
            for object in labels.iter().fold(query, |query, (key, value)| query.label(key, value)).list()? {
                let name = employee_name(object["metadata"]["name"].as_str().unwrap_or_default(), cluster);
                let object = T::deserialize(object).with_context(|| format!("{} {name}", kind.name()))?;
                found.insert(name, object);
            }
        }
        Ok(found)
    }
}

pub(super) fn employee_name(name: &str, cluster: Option<&str>) -> String {
    cluster.map_or(name.into(), |cluster| format!("{name}#{cluster}"))
}

fn once<T>(cell: &OnceCell<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(known) = cell.get() {
        return Ok(known);
    }
    let value = read()?;
    Ok(cell.get_or_init(|| value))
}

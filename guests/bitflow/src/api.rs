//! Bitflow's own kinds, with only the fields that it reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::IgnoredAny};
use tenon_sdk::prelude::*;

pub(crate) const STEP: Kind<StepObject> = Kind::new("bitflow.com/v1", "BitflowStep");
pub(crate) const SOURCE: Kind<Source> = Kind::new("bitflow.com/v1", "BitflowSource");

pub(crate) mod label {
    pub(crate) const STEP: &str = "bitflow-step-name";
    pub(crate) const TYPE: &str = "bitflow-step-type";
    pub(crate) const SOURCE: &str = "bitflow-source-name";
    pub(crate) const POD: &str = "bitflow-pod";
    pub(crate) const OUTPUT: &str = "bitflow-pod-output";
    pub(crate) const DEPTH: &str = "bitflow-pipeline-depth";
    /// Followed by a depth, it names the step that the data passed there.
    pub(crate) const PIPELINE: &str = "bitflow-pipeline-";
}

pub(crate) mod annotation {
    /// On an output: every step that its data has passed.
    pub(crate) const ANCESTORS: &str = "bitflow.com/ancestors";
    /// On an output of a one-to-one pod: that pod's source.
    pub(crate) const INPUT: &str = "bitflow.com/input";
    /// On a pod: a digest of the template that it was built from.
    pub(crate) const TEMPLATE_HASH: &str = "bitflow.com/template-hash";
    /// On a pod: the CPU limit that it was created with, before any admission webhook.
    pub(crate) const CPU_LIMIT: &str = "bitflow.com/cpu-limit";
    /// On a step: its restarts in flight.
    pub(crate) const RESTARTS: &str = "bitflow.com/restarts";
    /// On a step: when its pods were last resized, if resizing is throttled.
    pub(crate) const RESIZED_AT: &str = "bitflow.com/resized-at";
}

pub(crate) type Labels = BTreeMap<String, String>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Meta {
    #[cfg_attr(test, serde(deserialize_with = "crate::tests::count_decoded"))]
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) uid: String,
    pub(crate) generation: i64,
    pub(crate) labels: Labels,
    annotations: Labels,
    deletion_timestamp: Option<String>,
    owner_references: Vec<IgnoredAny>,
}

impl Meta {
    /// What tells whether an object can be deleted.
    pub(crate) const FATE: &[&str] = &[
        "/metadata/deletionTimestamp",
        "/metadata/annotations/tenon.dev~1keep",
        "/metadata/annotations/helm.sh~1resource-policy",
    ];

    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub(crate) fn has_owner(&self) -> bool {
        !self.owner_references.is_empty()
    }

    pub(crate) fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// Whether the host would refuse to delete it.
    pub(crate) fn is_kept(&self) -> bool {
        let is =
            |key, word| self.annotation(key).is_some_and(|value| value.trim().eq_ignore_ascii_case(word));
        is("tenon.dev/keep", "true") || is("helm.sh/resource-policy", "keep")
    }
}

/// Any object, for when only its metadata matters.
#[derive(Deserialize)]
pub(crate) struct Head {
    pub(crate) metadata: Meta,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) validation_error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct StepObject {
    pub(crate) metadata: Meta,
    pub(crate) spec: StepSpec,
    pub(crate) status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StepSpec {
    pub(crate) r#type: String,
    pub(crate) ingest: Vec<IngestEntry>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) template: Value,
    pub(crate) scheduler: String,
    pub(crate) node_labels: BTreeMap<String, Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct IngestEntry {
    pub(crate) key: String,
    pub(crate) value: String,
    pub(crate) check: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Output {
    pub(crate) name: String,
    pub(crate) url: String,
    pub(crate) labels: Labels,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Source {
    pub(crate) metadata: Meta,
    pub(crate) spec: SourceSpec,
    pub(crate) status: Status,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct SourceSpec {
    pub(crate) url: String,
}

impl Source {
    /// What a step needs to know of a source. Its stored status is not among it.
    pub(crate) const FIELDS: &[&str] =
        &["/metadata/labels", "/metadata/annotations/bitflow.com~1ancestors", "/spec/url"];

    /// The steps that its data has passed, with repeats.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = &str> {
        let labels = self.metadata.labels.iter();
        let path = labels.filter(|(key, _)| key.starts_with(label::PIPELINE) && *key != label::DEPTH);
        let listed = self.metadata.annotation(annotation::ANCESTORS).unwrap_or_default().split(',');
        path.map(|(_, step)| step.as_str()).chain(listed).filter(|step| !step.is_empty())
    }
}

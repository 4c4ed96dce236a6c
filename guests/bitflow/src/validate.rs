//! What is wrong with a step or a source.

use tenon_sdk::{Step, prelude::*};

use crate::{
    api::{Output, Source, Status},
    url::Url,
};

/// The messages of `status.validationError`.
#[derive(Default)]
pub(crate) struct Problems(String);

impl Problems {
    pub(crate) fn add(&mut self, message: impl AsRef<str>) {
        self.0.extend(["# ", message.as_ref()]);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts them in the reconciled object's status, or the cause if one of `writes` is refused. A valid object with
    /// no status is left without one.
    pub(crate) fn report(&self, pass: &Pass, stored: &Status, writes: &[Step]) -> Result<()> {
        let is_needed = !self.is_empty() || stored.validation_error.is_some();
        let validation_error = is_needed.then(|| self.0.clone());
        if validation_error != stored.validation_error || !writes.is_empty() {
            pass.set_status(&Status { validation_error })?.after_all(writes).error_at("/validationError");
        }
        Ok(())
    }
}

pub(crate) fn source(source: &Source) -> Problems {
    let mut problems = Problems::default();
    if source.spec.url.is_empty() || source.metadata.labels.is_empty() {
        problems.add("neither .spec.url nor .metadata.labels may be empty");
    }
    if let Err(cause) = Url::parse(&source.spec.url) {
        problems.add(format!(".spec.url is not a URL: {cause}"));
    }
    problems
}

pub(crate) fn outputs(outputs: &[Output], problems: &mut Problems) {
    for (index, output) in outputs.iter().enumerate() {
        if let Err(cause) = Url::parse(&output.url) {
            problems.add(format!(".spec.outputs[{index}].url is not a URL: {cause}"));
        }
        if output.labels.is_empty() {
            problems.add(format!(".spec.outputs[{index}].labels needs at least one label"));
        }
        if output.name.is_empty() {
            problems.add(format!(".spec.outputs[{index}].name must not be empty"));
        }
    }
}

/// Checks the parts of a template that the policy edits. The API server judges the rest.
pub(crate) fn template(template: &Value, problems: &mut Problems) {
    let mut require = |holds: bool, message: &str| {
        if !holds {
            problems.add(format!(".spec.template.{message}"));
        }
    };
    let is_map = |value: &Value| value.is_null() || value.is_object();
    let (metadata, containers) = (&template["metadata"], &template["spec"]["containers"]);
    require(is_map(metadata), "metadata must be a map");
    require(is_map(&metadata["labels"]), "metadata.labels must be a map");
    require(is_map(&metadata["annotations"]), "metadata.annotations must be a map");
    require(metadata["finalizers"][0].is_null(), "metadata.finalizers must be empty");
    require(!containers[0].is_null(), "spec.containers must list at least one container");
    for (index, container) in containers.as_array().into_iter().flatten().enumerate() {
        let env = &container["env"];
        let is_list = env.is_null() || env.as_array().is_some_and(|env| env.iter().all(Value::is_object));
        require(container.is_object(), &format!("spec.containers[{index}] must be a map"));
        require(is_list, &format!("spec.containers[{index}].env must be a list of maps"));
    }
}

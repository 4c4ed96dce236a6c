//! Checking a policy's settings against its module's schema.

use jsonschema::{PatternOptions, ValidationError, Validator, error::ValidationErrorKind};
use serde_json::{Value, json};

use super::{Manifest, effort};
use crate::printable;

/// Settings that the module's schema refuses.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid settings: {}", .0.join("; "))]
pub struct SettingsError(Vec<String>);

impl SettingsError {
    /// A fault that the module itself has found.
    pub fn new(cause: impl ToString) -> Self {
        Self(vec![printable(&cause.to_string(), 500)])
    }
}

impl Manifest {
    pub(super) fn validator(&self) -> Result<Validator, effort::SchemaError> {
        self.settings.iter().try_for_each(effort::check_references)?;
        let none = json!({"type": "object", "properties": {}, "additionalProperties": false});
        // A module chooses the patterns, so they must match in linear time.
        let options = jsonschema::options().with_pattern_options(PatternOptions::regex());
        options
            .build(self.settings.as_ref().unwrap_or(&none))
            .map_err(|error| effort::SchemaError::Invalid(error.to_string()))
    }

    /// Checks `settings`, naming the first few faults.
    pub fn check_settings(&self, settings: &Value) -> Result<(), SettingsError> {
        let refuse = |error: effort::SchemaError| SettingsError(vec![error.to_string()]);
        let validator = self.validator().map_err(refuse)?;
        self.settings.iter().try_for_each(|schema| effort::check_steps(schema, settings)).map_err(refuse)?;
        let faults: Vec<_> =
            validator.iter_errors(settings).take(5).map(|error| self.explain(&error)).collect();
        if faults.is_empty() { Ok(()) } else { Err(SettingsError(faults)) }
    }

    fn explain(&self, error: &ValidationError<'_>) -> String {
        let path = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
        let place = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        let message = match (error.kind(), &self.settings) {
            (_, None) => "this module takes no settings".to_owned(),
            (ValidationErrorKind::AdditionalProperties { unexpected }, Some(schema)) => {
                let parent = error.schema_path().as_str().trim_end_matches("/additionalProperties");
                let known = schema.pointer(parent).and_then(|schema| schema["properties"].as_object());
                let each = unexpected.iter().map(|name| {
                    let names = known.into_iter().flat_map(|known| known.keys());
                    // Comparing takes memory in proportion to the product of the lengths.
                    let names = names.filter(|known| known.len().max(name.len()) <= 100);
                    match names.min_by_key(|known| strsim::damerau_levenshtein(known, name)) {
                        Some(near) => {
                            format!("{} is unknown (the nearest setting is {})", place(name), place(near))
                        }
                        None => format!("{} is unknown", place(name)),
                    }
                });
                each.take(5).collect::<Vec<_>>().join("; ")
            }
            _ if path.is_empty() => error.masked().to_string(),
            _ => format!("{path}: {}", error.masked()),
        };
        printable(&message, 500)
    }
}

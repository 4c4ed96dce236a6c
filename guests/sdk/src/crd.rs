//! CRDs from types. The host turns a type's JSON Schema into the structural one that Kubernetes needs.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use crate::{Access, Kind, Object};

/// One version of a CustomResourceDefinition, for [`crate::Policy::defines`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Crd {
    kind: Kind,
    schema: fn() -> Schema,
    cluster_scoped: bool,
    storage: bool,
    short_names: Vec<&'static str>,
    categories: Vec<&'static str>,
    columns: Vec<(&'static str, &'static str)>,
}

impl<T: JsonSchema> Kind<T> {
    /// The kind's definition, with the schema of `T`. Doc comments become descriptions.
    pub fn crd(self) -> Crd {
        Crd {
            kind: self.cast(),
            schema: || schemars::schema_for!(T),
            cluster_scoped: false,
            storage: false,
            short_names: Vec::new(),
            categories: Vec::new(),
            columns: Vec::new(),
        }
    }
}

impl Crd {
    /// Its objects are in no namespace.
    pub fn cluster_scoped(self) -> Self {
        Self { cluster_scoped: true, ..self }
    }

    /// Of several versions of a kind, this is the one that is stored.
    pub fn storage(self) -> Self {
        Self { storage: true, ..self }
    }

    /// Adds a short name for kubectl.
    pub fn short_name(mut self, name: &'static str) -> Self {
        self.short_names.push(name);
        self
    }

    /// Adds it to a category, such as `all`.
    pub fn category(mut self, name: &'static str) -> Self {
        self.categories.push(name);
        self
    }

    /// Adds a column to `kubectl get`, with a path such as `.spec.size`.
    pub fn column(mut self, name: &'static str, path: &'static str) -> Self {
        self.columns.push((name, path));
        self
    }

    pub(crate) fn access(self) -> Access {
        let mut access = self.kind.can([]);
        access.crd = Some(self);
        access
    }

    pub(crate) fn describe(&self) -> Value {
        json!({
            "schema": (self.schema)(),
            "clusterScoped": self.cluster_scoped,
            "storage": self.storage,
            "shortNames": self.short_names,
            "categories": self.categories,
            "columns": self.columns.iter().map(|(name, path)| json!({"name": name, "path": path})).collect::<Value>(),
        })
    }
}

impl<Spec: JsonSchema, Status: JsonSchema> JsonSchema for Object<Spec, Status> {
    fn schema_name() -> Cow<'static, str> {
        format!("Object_of_{}_and_{}", Spec::schema_name(), Status::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (spec, status) = (generator.subschema_for::<Spec>(), generator.subschema_for::<Status>());
        json_schema!({"type": "object", "required": ["spec"], "properties": {"spec": spec, "status": status}})
    }
}

//! Sorting the objects that are to be applied.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};
use tenon_api::{Spec, policy_type};
use tenon_cluster::Served;
use tenon_model::{Key, Object, Schema, Type, is_dns_label, json};
use tenon_preview::Reference;

use super::{crds, error::Error};
use crate::client::Client;

/// One object from a file.
pub(super) struct Document {
    pub(super) origin: String,
    pub(super) value: Value,
    pub(super) object: Arc<Object>,
}

/// Every object, with its namespace filled in. Of two with one name, the later counts.
#[derive(Default)]
pub(super) struct Files(pub(super) BTreeMap<Reference, Document>);

impl Document {
    pub(super) fn invalid(&self, problem: impl ToString) -> Error {
        Error::InvalidObject { origin: self.origin.clone(), problem: problem.to_string() }
    }

    /// The spec of a `ReconcilePolicy`. A field that the API server would refuse or drop is an error.
    pub(super) fn spec(&self) -> Result<Spec, Error> {
        let all = tenon_api::crds();
        let version = all.iter().find_map(|crd| crds::version(crd, &policy_type()));
        let schema = version.and_then(|version| Schema::of_kind(&version["schema"]["openAPIV3Schema"]));
        if let Some(path) = schema.and_then(|schema| schema.prune(&mut self.value.clone()).pop_first()) {
            return Err(self.invalid(format_args!("a ReconcilePolicy has no field {path}")));
        }
        if !is_dns_label(&self.object.key().name) {
            return Err(self.invalid("a policy's name must be a DNS label"));
        }
        Spec::of(&self.object).map_err(|error| self.invalid(format_args!("spec: {error}")))
    }
}

impl Files {
    /// Objects that need a namespace and name none are in `namespace`.
    pub(super) async fn new(
        client: &Client,
        objects: &[(String, Value)],
        namespace: &str,
    ) -> Result<Self, Error> {
        let (mut files, mut scopes) = (Self::default(), BTreeMap::new());
        for (origin, value) in objects {
            let invalid = |problem: String| Error::InvalidObject { origin: origin.clone(), problem };
            let text = |pointer: &str| {
                let text = value.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
                text.ok_or_else(|| {
                    invalid(format!("{} must be given, as text", pointer[1..].replace('/', ".")))
                })
            };
            let of = Type::new(text("/apiVersion")?, text("/kind")?);
            // Such an object is new each time that it is applied, as are many of Helm's hooks.
            let name =
                text("/metadata/name").or_else(|error| text("/metadata/generateName").map_err(|_| error))?;
            let generated = format!("{name}xxxxx");
            let name = if text("/metadata/name").is_ok() { name } else { &generated };
            let is_word = |part: &str| {
                part.bytes().all(|c| c.is_ascii_alphanumeric() || b".-".contains(&c))
                    && part.contains(char::is_alphanumeric)
            };
            if !of.api_version.splitn(2, '/').all(is_word) {
                return Err(invalid(format!("{:?} is not an apiVersion", of.api_version)));
            }
            if !scopes.contains_key(&of) {
                let served = match objects.iter().find_map(|(_, crd)| crds::served(crd, &of)) {
                    Some(served) => Some(served),
                    None => client.served(&of).await?,
                };
                scopes.insert(of.clone(), served.is_none_or(|served| served.namespaced));
            }
            let key = Key::new(scopes[&of].then(|| text("/metadata/namespace").unwrap_or(namespace)), name);
            if key.namespace.as_deref().is_some_and(|name| !is_dns_label(name)) || [".", ".."].contains(&name)
            {
                return Err(invalid(format!("{key} is not a valid namespace and name")));
            }
            let mut value = value.clone();
            json::strip_nulls(&mut value);
            let mut metadata = json!({"name": name, "namespace": key.namespace});
            tenon_model::pass::SERVER_FIELDS.into_iter().for_each(|field| metadata[field] = Value::Null);
            json::merge(&mut value, &json!({"metadata": metadata}));
            let object =
                Object::parse(&value.to_string(), &of).map_err(|error| invalid(error.to_string()))?;
            let document = Document { origin: origin.clone(), value, object: object.into() };
            files.0.insert(Reference { of, key, cluster: None }, document);
        }
        Ok(files)
    }

    pub(super) fn of_kind<'a>(
        &'a self,
        group: &'a str,
        kind: &'a str,
    ) -> impl Iterator<Item = (&'a Reference, &'a Document)> {
        self.0.iter().filter(move |(at, _)| at.of.group() == group && at.of.kind == kind)
    }

    pub(super) fn policies(&self) -> impl Iterator<Item = &Document> {
        self.of_kind("tenon.dev", "ReconcilePolicy").map(|(_, document)| document)
    }

    pub(super) fn crds(&self) -> impl Iterator<Item = &Value> {
        self.of_kind(crds::GROUP, crds::KIND).map(|(_, document)| &document.value)
    }

    /// How a kind is served once the files have been applied. `None` if it is not installed even then.
    pub(super) async fn served(&self, client: &Client, of: &Type) -> Result<Option<Served>, Error> {
        match self.crds().find_map(|crd| crds::served(crd, of)) {
            Some(served) => Ok(Some(served)),
            None => Ok(client.served(of).await?),
        }
    }
}

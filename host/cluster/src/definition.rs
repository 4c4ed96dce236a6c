//! Learning how a kind is defined. Every account may read the published OpenAPI, while few may read CRDs.

use std::{collections::HashMap, sync::Arc};

use http::{HeaderValue, Method, StatusCode, header::ETAG};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tenon_model::{Definition, Schema, Type, write::ApiError};

use crate::{Connection, discovery::Resource, transport::lost};

/// A kind's schema, after the tag of the document that it came from.
type Tagged = (Option<HeaderValue>, Option<Schema>);

/// The schemas found so far.
#[derive(Default)]
pub(crate) struct Schemas(Mutex<HashMap<Type, Tagged>>);

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    components: Components<'a>,
}

#[derive(Deserialize)]
struct Components<'a> {
    #[serde(borrow)]
    schemas: HashMap<String, &'a RawValue>,
}

impl Connection {
    /// If the schema cannot be had, the last one stands. Without any, the host only sends more.
    pub(crate) async fn definition(&self, of: &Type, resource: &Resource) -> Arc<Definition> {
        if !of.is_built_in()
            && let Err(error) = self.fetch_schema(of).await
        {
            tracing::debug!(kind = %of, %error, "cannot get the schema");
        }
        let schema = self.schemas.0.lock().get(of).and_then(|(_, schema)| schema.clone());
        Arc::new(Definition { has_status: resource.has_status, schema })
    }

    async fn fetch_schema(&self, of: &Type) -> Result<(), ApiError> {
        let tag = self.schemas.0.lock().get(of).and_then(|(tag, _)| tag.clone());
        let path = format!("/openapi/v3/apis/{}", of.api_version);
        let (head, text) = self.exchange(Method::GET, &path, None, tag).await?;
        if head.status == StatusCode::NOT_MODIFIED {
            return Ok(());
        }
        let document: Document<'_> = serde_json::from_str(&text).map_err(|error| lost(&error))?;
        // A CRD's schema goes by its group backwards, its version and its kind.
        let version = of.api_version.rsplit('/').next().unwrap_or_default();
        let name: Vec<_> = of.group().rsplit('.').chain([version, &of.kind]).collect();
        let found = document.components.schemas.get(&name.join("."));
        let openapi = found.and_then(|text| serde_json::from_str::<Value>(text.get()).ok());
        let schema = openapi.as_ref().and_then(Schema::of_kind);
        self.schemas.0.lock().insert(of.clone(), (head.headers.get(ETAG).cloned(), schema));
        Ok(())
    }
}

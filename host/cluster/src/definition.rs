//! Learning how a kind is defined. Every account may read the published OpenAPI, while few may read CRDs.

use std::{collections::HashMap, sync::Arc, time::Duration};

use http::{HeaderValue, Method, StatusCode, header::ETAG};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tenon_engine::Store;
use tenon_model::{Definition, Schema, Type, write::ApiError};
use tokio::time::sleep;

use crate::{Connection, discovery::Resource, transport::lost};

/// How often to ask for a schema at first. Each wait is longer by the interval, and they come to a second and a half.
const FIRST_ATTEMPTS: u32 = 6;
const FIRST_INTERVAL: Duration = Duration::from_millis(100);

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
        // A CRD that has only just been made is served a moment before its schema is published.
        let is_new = !self.schemas.0.lock().contains_key(of);
        for attempt in 0..if of.is_built_in() {
            0
        } else if is_new {
            FIRST_ATTEMPTS
        } else {
            1
        } {
            sleep(FIRST_INTERVAL * attempt).await;
            match self.fetch_schema(of).await {
                Ok(true) => break,
                Ok(false) => {}
                Err(error) => {
                    tracing::debug!(kind = %of, %error, "cannot get the schema");
                    self.schemas.0.lock().entry(of.clone()).or_default();
                    if error.code != 404 {
                        break;
                    }
                }
            }
        }
        let schema = self.schemas.0.lock().get(of).and_then(|(_, schema)| schema.clone());
        Arc::new(Definition { has_status: resource.has_status, schema })
    }

    /// Ends if the kind turns out to be defined otherwise than `store` has it. What the API server publishes of a
    /// changed CRD can come later than the end of its watches, so this looks a few more times.
    pub(crate) async fn until_redefined(&self, store: &Store) {
        let of = &store.scope().of;
        for seconds in [1, 2, 4, 8].into_iter().filter(|_| !of.is_built_in()) {
            sleep(Duration::from_secs(seconds)).await;
            if let Ok(Some(resource)) = self.discover(of).await
                && store.define(self.definition(of, &resource).await)
            {
                return;
            }
        }
        std::future::pending().await
    }

    /// Returns whether it got a new document that has the kind.
    async fn fetch_schema(&self, of: &Type) -> Result<bool, ApiError> {
        let tag = self.schemas.0.lock().get(of).and_then(|(tag, _)| tag.clone());
        let path = format!("/openapi/v3/apis/{}", of.api_version);
        let (head, text) = self
            .exchange(Method::GET, &path, None, tag.map(|tag| (http::header::IF_NONE_MATCH, tag)))
            .await?;
        if head.status == StatusCode::NOT_MODIFIED {
            return Ok(false);
        }
        let document: Document<'_> = serde_json::from_str(&text).map_err(|error| lost(&error))?;
        // A CRD's schema goes by its group backwards, its version and its kind.
        let version = of.api_version.rsplit('/').next().unwrap_or_default();
        let name: Vec<_> = of.group().rsplit('.').chain([version, &of.kind]).collect();
        let found = document.components.schemas.get(&name.join("."));
        let openapi = found.and_then(|text| serde_json::from_str::<Value>(text.get()).ok());
        let schema = openapi.as_ref().and_then(Schema::of_kind);
        self.schemas.0.lock().insert(of.clone(), (head.headers.get(ETAG).cloned(), schema));
        Ok(found.is_some())
    }
}

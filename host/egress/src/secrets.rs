//! Reading credentials and authorities. Each call gets them afresh, so a change or a revocation counts at once.

use std::{collections::HashMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, from_value};
use tenon_conventions::names::is_dns_subdomain;
use tenon_engine::Cluster;
use tenon_model::{Key, Type, http::SendError, printable};

/// Where Secrets and ConfigMaps come from.
pub(crate) enum Store {
    Cluster(Arc<dyn Cluster>),
    /// Objects from a user's files, and the namespace of those that name none.
    Given(Vec<Value>, String),
}

impl Store {
    pub(crate) async fn secret(&self, key: Key) -> Result<Entries, SendError> {
        self.get("Secret", key, |value| BASE64_STANDARD.decode(value).unwrap_or_default()).await
    }

    pub(crate) async fn config_map(&self, key: Key) -> Result<Entries, SendError> {
        self.get("ConfigMap", key, String::into_bytes).await
    }

    async fn get(
        &self,
        kind: &'static str,
        key: Key,
        decode: fn(String) -> Vec<u8>,
    ) -> Result<Entries, SendError> {
        if !is_dns_subdomain(&key.name) {
            return Err(SendError::CredentialMissing(format!(
                "{:?} is not a valid name for a {kind}",
                key.name
            )));
        }
        let data: Option<HashMap<String, String>> = match self {
            Self::Cluster(cluster) => {
                let object = cluster.get(&Type::new("v1", kind), &key).await.map_err(|error| {
                    let cause = format!("cannot get the {kind} {key}: {error}");
                    if error.code == 403 { SendError::Denied(cause) } else { SendError::Other(cause) }
                })?;
                object.map(|object| object.field("/data").unwrap_or_default())
            }
            Self::Given(objects, default) => {
                let found = objects.iter().rfind(|object| {
                    let namespace = object["metadata"]["namespace"].as_str().unwrap_or(default);
                    (object["apiVersion"] == "v1" && object["kind"] == kind)
                        && (object["metadata"]["name"] == *key.name
                            && key.namespace.as_deref() == Some(namespace))
                });
                found.map(|object| from_value(object["data"].clone()).unwrap_or_default())
            }
        };
        let data = data.ok_or_else(|| SendError::CredentialMissing(format!("there is no {kind} {key}")))?;
        Ok(Entries { kind, key, data: data.into_iter().map(|(name, value)| (name, decode(value))).collect() })
    }
}

/// The data of a Secret or ConfigMap.
pub(crate) struct Entries {
    kind: &'static str,
    key: Key,
    data: HashMap<String, Vec<u8>>,
}

impl Entries {
    pub(crate) fn key(&self) -> &Key {
        &self.key
    }

    /// A value that is there and not empty.
    pub(crate) fn find(&self, name: &str) -> Option<&[u8]> {
        self.data.get(name).map(Vec::as_slice).filter(|value| !value.trim_ascii().is_empty())
    }

    pub(crate) fn bytes(&self, name: &str) -> Result<&[u8], SendError> {
        self.find(name).ok_or_else(|| self.unusable(&format!("has no {name}")))
    }

    /// A value without the final newline that files and `echo` add.
    ///
    /// A policy chooses the key. Refusing several lines keeps it from having a private key sent as a password.
    pub(crate) fn line(&self, name: &str) -> Result<String, SendError> {
        let text = str::from_utf8(self.bytes(name)?).ok();
        let line = text.map(|text| text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text));
        let line = line.filter(|line| !line.trim().contains('\n'));
        line.map(Into::into)
            .ok_or_else(|| self.unusable(&format!("has a {name} that is not one line of text")))
    }

    pub(crate) fn unusable(&self, problem: &str) -> SendError {
        SendError::CredentialMissing(format!("the {} {} {}", self.kind, self.key, printable(problem, 600)))
    }
}

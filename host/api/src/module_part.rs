//! The `ModulePart` resource, in which the host keeps its own copies of modules.
//!
//! It is a kind of its own so that the host needs no right to write ConfigMaps, and nobody else a right to write this.

use std::io;

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_engine::Cluster;
use tenon_model::{Key, Type, write::Reason};

use crate::{HostNamespace, Problem, packed};

/// Leaves room in etcd's 1.5 MiB for base64 and a signature.
const PART_BYTES: usize = 512 << 10;

/// The type of `ModulePart` objects.
pub fn module_part_type() -> Type {
    Type::new("tenon.dev/v1alpha1", "ModulePart")
}

/// A slice of a gzipped module.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "tenon.dev",
    version = "v1alpha1",
    kind = "ModulePart",
    doc = "A part of the host's own copy of a module. Only the host writes and deletes these.",
    namespaced,
    printcolumn = r#"{"name":"Digest","type":"string","jsonPath":".spec.digest"}"#,
    printcolumn = r#"{"name":"Parts","type":"integer","jsonPath":".spec.parts"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
pub struct ModulePartSpec {
    /// The SHA-256 of the whole module.
    pub digest: String,
    /// How many parts the module has.
    pub parts: i32,
    /// This part's bytes, in base64.
    pub data: String,
    /// In the first part: the OCI manifest and the signature with which the module was pulled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<String>,
}

impl ModulePartSpec {
    /// The most parts that a module can have.
    pub const MAX_PARTS: usize = packed::MAX_BYTES / PART_BYTES;

    /// The label that holds a module's [short digest](Self::short).
    pub const DIGEST_LABEL: &str = "tenon.dev/module";

    /// As much of a digest as fits in a label and a name. Status may hold anything.
    pub fn short(digest: &str) -> String {
        digest.trim_start_matches("sha256:").chars().filter(char::is_ascii_hexdigit).take(32).collect()
    }

    /// Where a part of a policy's copy is.
    pub fn key(namespace: &str, policy: &str, digest: &str, index: usize) -> Key {
        Key::new(Some(namespace), &format!("{policy}-{}-{index}", Self::short(digest)))
    }

    /// The parts of a policy's copy, if all are there.
    pub async fn read(
        home: HostNamespace<'_>,
        policy: &str,
        digest: &str,
    ) -> Result<Option<Vec<Self>>, Problem> {
        let (of, mut parts) = (module_part_type(), Vec::<Self>::new());
        let count = |first: &Self| usize::try_from(first.parts).unwrap_or_default();
        while parts.len() < parts.first().map_or(1, count).min(Self::MAX_PARTS) {
            let key = Self::key(home.namespace, policy, digest, parts.len());
            let object = match home.connection.get(&of, &key).await {
                Err(error) if error.reason == Reason::NotInstalled => None,
                reply => reply.map_err(Problem::api(format!("get the ModulePart {key}")))?,
            };
            let Some(part) = object.and_then(|object| object.field("/spec")) else { return Ok(None) };
            parts.push(part);
        }
        Ok(Some(parts))
    }

    /// A module's parts, in order.
    pub fn split(digest: &str, module: &[u8], mut proof: Option<String>) -> io::Result<Vec<Self>> {
        let all = packed::pack(module, PART_BYTES)?;
        let parts = all.len().try_into().map_err(io::Error::other)?;
        Ok(all
            .into_iter()
            .map(|data| Self { digest: digest.into(), parts, data, proof: proof.take() })
            .collect())
    }

    /// What these parts hold. Nothing says yet that it is the module which they name.
    pub fn join(parts: &[Self]) -> io::Result<Vec<u8>> {
        let mut joined = Vec::new();
        for part in parts {
            BASE64_STANDARD.decode_vec(&part.data, &mut joined).map_err(io::Error::other)?;
        }
        packed::unpack(joined)
    }
}

//! The Service in front of an operator's replicas, and what their certificate comes from.

use serde_json::{Value, json};
use tenon_model::Manifest;

use super::{Endpoint, Registration};
use crate::SHARD_LABEL;

const CERT_MANAGER: &str = "cert-manager.io/v1";
/// Ten years. Only the certificates that it signs are renewed often, so `caBundle` stays the same meanwhile.
const AUTHORITY_LIFE: &str = "87600h";

/// The hosts that run a policy.
#[derive(Clone, Copy, Debug)]
pub struct Operator<'a> {
    /// Their ServiceAccount.
    pub account: &'a str,
    /// Their shard.
    pub shard: &'a str,
}

impl Registration {
    /// What the configurations need beside them, in the order to apply it in. A URL needs nothing.
    pub fn serving(&self, manifest: &Manifest, operator: Operator<'_>) -> Vec<Value> {
        let Endpoint::Service { namespace, port, cert_manager } = &self.endpoint else { return Vec::new() };
        let spec = json!({
            "selector": {"app.kubernetes.io/name": "tenon", SHARD_LABEL: operator.shard},
            "ports": [{"name": "https", "port": port}],
        });
        let mut objects = vec![self.object("v1", "Service", Some(namespace), json!({"spec": spec}))];
        if *cert_manager {
            objects.extend(self.cert_manager(namespace));
        } else {
            // The host fills it. Creating it here spares the host the right to create Secrets.
            objects.push(self.object("v1", "Secret", Some(namespace), json!({})));
            objects.extend(self.rights(manifest, namespace, operator.account));
        }
        objects
    }

    fn cert_manager(&self, namespace: &str) -> [Value; 4] {
        let (name, authority) = (&self.name, &format!("{}-ca", self.name));
        let signs = json!({
            "isCA": true,
            "commonName": name,
            "duration": AUTHORITY_LIFE,
            "secretName": authority,
            "issuerRef": {"name": authority},
        });
        let serves = json!({"dnsNames": [format!("{name}.{namespace}.svc")], "secretName": name, "issuerRef": {"name": name}});
        [
            ("Issuer", authority, json!({"selfSigned": {}})),
            ("Certificate", authority, signs),
            ("Issuer", name, json!({"ca": {"secretName": authority}})),
            ("Certificate", name, serves),
        ]
        .map(|(kind, name, spec)| {
            let mut object = self.object(CERT_MANAGER, kind, Some(namespace), json!({"spec": spec}));
            object["metadata"]["name"] = json!(name);
            object
        })
    }
}

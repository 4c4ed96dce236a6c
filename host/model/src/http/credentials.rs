//! What a call names for the host to attach. Recordings store the JSON forms.
//!
//! A Secret or ConfigMap is `NAME`, in the reconciled object's namespace, or `NAMESPACE/NAME`.

use serde::{Deserialize, Serialize};

/// A credential for the `Authorization` header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Auth {
    /// The token in this Secret.
    Bearer(String),
    /// The user name and password in this Secret.
    Basic(String),
    /// The token that `url` gives for the user name and password in `secret`.
    FormLogin {
        /// The Secret's name.
        secret: String,
        /// Where to log in.
        url: String,
    },
    /// A user name and password under other keys.
    BasicKeys {
        /// The Secret's name.
        secret: String,
        /// The key of the user name.
        username_key: String,
        /// The key of the password.
        password_key: String,
    },
    /// A value of a Secret, after a scheme.
    Header {
        /// `Token`, say.
        scheme: String,
        /// The Secret's name.
        secret: String,
        /// The key of the value.
        key: String,
    },
}

impl Auth {
    /// The name of the Secret that it uses.
    pub fn secret(&self) -> &str {
        let (Self::Bearer(secret)
        | Self::Basic(secret)
        | Self::FormLogin { secret, .. }
        | Self::BasicKeys { secret, .. }
        | Self::Header { secret, .. }) = self;
        secret
    }

    pub(super) fn bytes(&self) -> usize {
        let rest = match self {
            Self::Bearer(_) | Self::Basic(_) => 0,
            Self::FormLogin { url, .. } => url.len(),
            Self::BasicKeys { username_key, password_key, .. } => username_key.len() + password_key.len(),
            Self::Header { scheme, key, .. } => scheme.len() + key.len(),
        };
        self.secret().len() + rest
    }
}

/// The only authorities that may have signed the server's certificate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Trust {
    /// Those of the host's system.
    System,
    /// These, in PEM.
    Pem(String),
    /// Those in a Secret, in PEM.
    Secret {
        /// The Secret's name.
        name: String,
        /// The key of the certificates.
        key: String,
    },
    /// Those in a ConfigMap, in PEM.
    ConfigMap {
        /// The ConfigMap's name.
        name: String,
        /// The key of the certificates.
        key: String,
    },
}

impl Trust {
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::System => 0,
            Self::Pem(pem) => pem.len(),
            Self::Secret { name, key } | Self::ConfigMap { name, key } => name.len() + key.len(),
        }
    }
}

//! A Secret whose values are drawn once.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{HelperError, invalid};
use crate::{
    ReadError, json,
    pass::{Intent, Pass, Random},
    plan::Target,
    printable,
};

/// These need no quoting in a URL, a shell or a configuration file.
const ALPHABET: &[u8; 62] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
/// About 190 bits.
const LENGTH: usize = 32;
const MAX_KEYS: usize = 100;

impl Pass {
    /// Creates a Secret if it is absent, with a random value at each of `keys`. The guest sees none of them.
    pub fn generate_secret(
        &mut self,
        kind: &str,
        secret: &str,
        keys: &[String],
    ) -> Result<usize, HelperError> {
        let (target, mut secret) = self.template(kind, ("", "Secret"), secret)?;
        if keys.len() > MAX_KEYS {
            return Err(invalid(format!("a Secret can have at most {MAX_KEYS} generated keys")));
        }
        if let Some(key) = keys.iter().find(|key| !secret["data"][key].is_null()) {
            return Err(invalid(format!("the key {} is both given and generated", printable(key, 100))));
        }
        if let Some(live) = self.follow(&target, None)??.map(|live| live.value())
            && let Some(key) = keys.iter().find(|key| live["data"][key].is_null())
        {
            let (name, key) = (&target.key, printable(key, 100));
            let problem =
                format!("Secret {name} exists and has no key {key}: add the key, or delete the Secret");
            return Err(ReadError::Other(problem).into());
        }
        for key in keys {
            let value = BASE64_STANDARD.encode(self.draw(&target, key));
            json::merge(&mut secret, &json!({"data": {key: value}}));
        }
        Ok(self.step(Intent::Create(kind.into(), secret.to_string()))?)
    }

    /// Each key has a stream of its own, so two revisions in a trial agree whatever else they draw.
    fn draw(&self, target: &Target, key: &str) -> Vec<u8> {
        let seed = Sha256::new().chain_update(self.input.seed).chain_update(format!("{} {key}", target.key));
        let mut random = Random::new(&seed.finalize().into(), "secret");
        let blocks = std::iter::repeat_with(|| {
            let mut block = [0; 32];
            random.fill(&mut block);
            block
        });
        // Passing over the two numbers that have no letter keeps the rest equally likely.
        blocks
            .flatten()
            .filter_map(|byte| ALPHABET.get(usize::from(byte % 64)).copied())
            .take(LENGTH)
            .collect()
    }
}

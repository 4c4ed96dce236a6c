//! Bearer tokens that a form login gave, kept until they expire or are refused.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use reqwest::Client;
use tenon_model::{Key, http::SendError};
use url::Url;

use crate::{exchange::exchange, secrets::Entries};

/// Changed passwords leave old tokens behind. At this many, all are dropped, which costs a login each.
const MAX_TOKENS: usize = 4096;
/// Servers take no longer header. It also bounds the memory that kept tokens hold.
const MAX_TOKEN_BYTES: usize = 64 << 10;
/// A token is renewed this long before it expires, so that it does not expire on the way.
const MARGIN: Duration = Duration::from_secs(10);

/// Who logs in where. A changed Secret makes another login.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Login {
    url: Url,
    secret: Key,
    username: String,
    pub(crate) password: String,
}

struct Token {
    text: String,
    expires: Option<SystemTime>,
}

/// Each entry is locked during its login, so that calls made side by side share one.
#[derive(Default)]
pub(crate) struct Tokens(Mutex<HashMap<Login, Arc<tokio::sync::Mutex<Option<Token>>>>>);

impl Login {
    pub(crate) fn new(url: Url, secret: &Entries) -> Result<Self, SendError> {
        let (username, password) = (secret.line("username")?, secret.line("password")?);
        Ok(Self { url, secret: secret.key().clone(), username, password })
    }

    async fn perform(&self, client: &Client) -> Result<Token, SendError> {
        let form = [("username", &self.username), ("password", &self.password)];
        let response = exchange(client.post(self.url.clone()).form(&form)).await?;
        // The body is never quoted: it may be a token, or repeat the form.
        let refuse = |problem| {
            SendError::Other(format!("the login at {} with the Secret {} {problem}", self.url, self.secret))
        };
        if !(200..300).contains(&response.status) {
            return Err(refuse(format!("was answered with {}", response.status)));
        }
        let token = response.body.trim_ascii();
        if !is_token(token) {
            return Err(refuse("gave no token".into()));
        }
        let text = String::from_utf8_lossy(token).into_owned();
        Ok(Token { expires: expiry(&text), text })
    }
}

impl Tokens {
    /// A token that has not expired and is not the `refused` one, and whether it took a login.
    pub(crate) async fn get(
        &self,
        client: &Client,
        login: &Login,
        refused: Option<&str>,
    ) -> Result<(String, bool), SendError> {
        let entry = {
            let mut entries = self.0.lock();
            if entries.len() >= MAX_TOKENS {
                entries.clear();
            }
            entries.entry(login.clone()).or_default().clone()
        };
        let mut entry = entry.lock().await;
        entry.take_if(|token| {
            refused == Some(&token.text) || token.expires.is_some_and(|at| at <= SystemTime::now() + MARGIN)
        });
        match &*entry {
            Some(token) => Ok((token.text.clone(), false)),
            None => Ok((entry.insert(login.perform(client).await?).text.clone(), true)),
        }
    }
}

fn is_token(text: &[u8]) -> bool {
    (1..=MAX_TOKEN_BYTES).contains(&text.len())
        && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(byte))
}

/// The `exp` claim, if the token is a JWT.
fn expiry(token: &str) -> Option<SystemTime> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let seconds = serde_json::from_slice::<serde_json::Value>(&claims).ok()?["exp"].as_f64()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_or_oversized_reply_is_no_token() {
        assert!(is_token(b"a.b.c") && !is_token(b"") && !is_token(&vec![b'a'; MAX_TOKEN_BYTES + 1]));
    }
}

//! Makes the HTTP call that a Stunt describes, once for each generation, and reports what came of it.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use tenon_sdk::prelude::*;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Call {
    method: Option<String>,
    /// `GREETING` in it stands for the setting.
    url: String,
    /// Whether to call in every pass instead, and report nothing.
    always: bool,
    headers: BTreeMap<String, String>,
    timeout: Option<u64>,
    bearer: Option<String>,
    basic: Option<String>,
    login: Option<(String, String)>,
    authorization: Option<[String; 3]>,
    basic_keys: Option<[String; 3]>,
    certificate: Option<[String; 3]>,
    /// A kind of source, and the arguments for it.
    trust: Vec<String>,
}

#[derive(Deserialize)]
struct Spec {
    call: Call,
}

pub(crate) fn perform(pass: &Pass) -> Result<()> {
    let stunt = pass.object(super::STUNT.cast::<Object<Spec>>())?.context("the Stunt is gone")?;
    let (call, generation) = (stunt.spec.call, stunt.metadata.generation);
    if stunt.status.is_some_and(|status| status["generation"].as_i64() == generation) {
        return Ok(());
    }
    let greeting = pass.settings::<super::Settings>()?.greeting;
    let url = call.url.replace("GREETING", greeting.as_deref().unwrap_or("hello"));
    let mut request = pass.http(call.method.as_deref().unwrap_or("GET"), &url);
    for (name, value) in &call.headers {
        request = request.header(name, value);
    }
    if let Some(milliseconds) = call.timeout {
        request = request.timeout(Duration::from_millis(milliseconds));
    }
    request = match (&call.bearer, &call.basic, &call.login) {
        (Some(secret), _, _) => request.bearer_token(secret),
        (_, Some(secret), _) => request.basic_auth(secret),
        (_, _, Some((secret, url))) => request.form_login(secret, url),
        _ => request,
    };
    if let Some([scheme, secret, key]) = &call.authorization {
        request = request.authorization(scheme, secret, key);
    }
    if let Some([secret, username, password]) = &call.basic_keys {
        request = request.basic_auth_keys(secret, username, password);
    }
    if let Some([secret, certificate, key]) = &call.certificate {
        request = request.client_certificate_keys(secret, certificate, key);
    }
    request = match Vec::from_iter(call.trust.iter().map(String::as_str))[..] {
        ["system"] => request.trust_system(),
        ["pem", pem] => request.trust_pem(pem),
        ["secret", name, key] => request.trust_secret(name, key),
        ["configMap", name, key] => request.trust_config_map(name, key),
        _ => request,
    };
    let result = match request.send() {
        Ok(reply) => format!("{} {} {:?}", reply.status, String::from_utf8_lossy(&reply.body), reply.headers),
        Err(error) => error.to_string(),
    };
    tenon_sdk::telemetry::info(&result);
    if call.always {
        return Ok(());
    }
    pass.set_status(&json!({"generation": generation, "result": result})).map(drop)
}

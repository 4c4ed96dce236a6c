//! The API server's record of the host's writes.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{Namespace, text};

/// One write request from a host, whatever came of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// `create`, `update`, `patch` or `delete`. An apply is a `patch`.
    pub verb: String,
    /// Such as `configmaps` or `widgets/status`.
    pub resource: String,
    /// The target's name.
    pub name: String,
    /// The HTTP status of the reply.
    pub code: u64,
    /// Whether the server was asked to store nothing.
    pub dry_run: bool,
    /// The impersonated user. Empty if there is none.
    pub acting_as: String,
    /// Tells one ServiceAccount token from another. Empty for other credentials.
    pub credential: String,
    /// When the request arrived, in a form that sorts.
    pub received: String,
    /// When it had been answered.
    pub answered: String,
}

/// The events since a namespace was made that mention `word`. Most of a shared log is older than that.
fn events(namespace: &Namespace, word: &str) -> Result<Vec<Value>> {
    let file = File::open(namespace.cluster.audit_log()).context("cannot read the audit log")?;
    let (mut reader, mut log) = (BufReader::new(file), String::new());
    if let Some(last_byte) = namespace.audit_start.checked_sub(1) {
        // A line may have been half written then.
        reader.seek(SeekFrom::Start(last_byte))?;
        reader.skip_until(b'\n')?;
    }
    reader.read_to_string(&mut log)?;
    let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n') && line.contains(word));
    lines.map(serde_json::from_str).collect::<Result<_, _>>().context("cannot parse the audit log")
}

pub(crate) fn writes(namespace: &Namespace) -> Result<Vec<Write>> {
    let mut writes = Vec::new();
    for event in events(namespace, &namespace.name)? {
        let target = &event["objectRef"];
        if target["namespace"] != namespace.name || !text(&event["userAgent"]).starts_with("tenon/") {
            continue;
        }
        // A dry run of a deletion is how the host reads an object that it may not get.
        let dry_run = text(&event["requestURI"]).contains("dryRun=All");
        if ["get", "list", "watch"].contains(&text(&event["verb"])) || (dry_run && event["verb"] == "delete")
        {
            continue;
        }
        let resource = [&target["resource"], &target["subresource"]].into_iter().filter_map(Value::as_str);
        writes.push(Write {
            verb: text(&event["verb"]).into(),
            resource: resource.collect::<Vec<_>>().join("/"),
            name: text(&target["name"]).into(),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
            dry_run,
            acting_as: text(&event["impersonatedUser"]["username"]).into(),
            credential: text(&event["user"]["extra"]["authentication.kubernetes.io/credential-id"][0]).into(),
            received: text(&event["requestReceivedTimestamp"]).into(),
            answered: text(&event["stageTimestamp"]).into(),
        });
    }
    Ok(writes)
}

/// The verb and resource of every request that one of a namespace's ServiceAccounts has made, anywhere.
pub(crate) fn requests(namespace: &Namespace, user: &str) -> Result<Vec<(String, String)>> {
    let events = events(namespace, user)?;
    let own = events.iter().filter(|event| event["user"]["username"] == user);
    Ok(own.map(|event| (text(&event["verb"]).into(), text(&event["objectRef"]["resource"]).into())).collect())
}

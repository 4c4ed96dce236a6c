//! Reading a case, and refusing whatever its version does not define.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};
use tenon_model::units;

use super::{plan, replies::Reply, request::Request};
use crate::{DEFAULT_NOW, Objects, node::Node, parse_time, render};

const CASE: [&str; 10] =
    ["caseVersion", "name", "objects", "files", "namespace", "settings", "now", "http", "expect", "steps"];
const STEP: [&str; 11] = [
    "http",
    "settings",
    "advance",
    "put",
    "patch",
    "delete",
    "admit",
    "admitDeletion",
    "convert",
    "user",
    "expect",
];

pub(super) struct Case {
    pub(super) name: String,
    pub(super) objects: Objects,
    pub(super) namespace: String,
    pub(super) settings: Located<Value>,
    pub(super) now: Timestamp,
    pub(super) http: Vec<Reply>,
    pub(super) expect: Option<Expect>,
    pub(super) steps: Vec<Step>,
}

pub(super) struct Step {
    pub(super) line: usize,
    pub(super) http: Option<Vec<Reply>>,
    pub(super) settings: Option<Located<Value>>,
    pub(super) advance: Option<Duration>,
    pub(super) put: Objects,
    pub(super) patch: Vec<(Name, Value)>,
    pub(super) delete: Vec<Name>,
    pub(super) request: Option<Request>,
    pub(super) expect: Option<Expect>,
}

pub(super) struct Expect {
    pub(super) line: usize,
    pub(super) plan: Option<Expected>,
    pub(super) settled: Option<Expected>,
    pub(super) failure: Option<String>,
    pub(super) refused: Option<String>,
    pub(super) warnings: Option<Expected>,
    pub(super) converted: Option<Expected>,
}

pub(super) struct Expected {
    pub(super) line: usize,
    pub(super) pointer: String,
    /// Null while it waits to be filled in.
    pub(super) value: Value,
}

/// A file and line, and what is written there.
pub(super) type Located<T> = (String, T);

/// An object's kind and key.
pub(super) type Name = (String, String);

impl Case {
    pub(super) fn read(node: &Node<'_>, folder: &Path) -> Result<Self> {
        let version = node.get("caseVersion");
        if let Some(version) = version.as_ref().filter(|version| *version.value != 1) {
            return Err(version.error(format!("caseVersion is {}, and this Tenon reads 1", version.value)));
        }
        if version.is_none() && node.get("kind").is_some() {
            return Err(node.error("this is an object, not a case; keep fixtures in a subfolder"));
        }
        node.only(&CASE)?;
        version.ok_or_else(|| node.error("a case starts with caseVersion: 1"))?;

        let mut objects = Objects::default();
        node.each("files", |file| objects.read(&folder.join(file.text()?)).with_context(|| file.origin()))?;
        node.each("objects", |object| objects.add(object))?;
        let namespace = node.read("namespace", |namespace| {
            render::check_namespace(namespace.text()?).with_context(|| namespace.origin())?;
            namespace.text()
        })?;
        let now = node.read("now", |now| parse_time(now.text()?).with_context(|| now.origin()))?;
        let case = Self {
            name: node.read("name", Node::text)?.map_or_else(|| format!("line {}", node.line()), Into::into),
            objects,
            namespace: namespace.unwrap_or("default").into(),
            settings: node.read("settings", settings)?.unwrap_or_else(|| (node.origin(), json!({}))),
            now: now.map_or_else(|| parse_time(DEFAULT_NOW), Ok)?,
            http: node.each("http", Reply::read)?,
            expect: node.get("expect").map(|expect| Expect::read(&expect, None)).transpose()?,
            steps: node.each("steps", Step::read)?,
        };
        if case.expect.is_none()
            && case.steps.iter().all(|step| step.expect.is_none() && step.request.is_none())
        {
            return Err(node.error("the case expects nothing; add expect, with plan, settled or failure"));
        }
        Ok(case)
    }
}

impl Step {
    fn read(node: &Node<'_>) -> Result<Self> {
        node.only(&STEP)?;
        let (mut put, request) = (Objects::default(), Request::read(node)?);
        node.each("put", |object| put.add(object))?;
        let patches = node.read("patch", Node::members)?.unwrap_or_default().into_iter();
        let patches = patches.map(|(key, patch)| Ok((name(key, &patch)?, patch.value.clone())));
        Ok(Self {
            line: node.line(),
            http: node.read("http", |_| node.each("http", Reply::read))?,
            settings: node.read("settings", settings)?,
            advance: node.read("advance", duration)?,
            put,
            patch: patches.collect::<Result<_>>()?,
            delete: node.each("delete", |item| name(item.text()?, item))?,
            expect: node.get("expect").map(|expect| Expect::read(&expect, request.as_ref())).transpose()?,
            request,
        })
    }
}

impl Expect {
    fn read(node: &Node<'_>, request: Option<&Request>) -> Result<Self> {
        if node.value.is_null() || *node.value == json!({}) {
            return Err(node.error("expect needs plan, settled or failure"));
        }
        node.only(&["plan", "settled", "failure", "refused", "warnings", "converted"])?;
        Request::check_expectations(request, node)?;
        let expected = |key, value: Option<Value>| {
            let at = node.get(key)?;
            Some(Expected { line: at.line(), pointer: at.pointer, value: value.unwrap_or_default() })
        };
        let plan = node.read("plan", |_| Ok(node.each("plan", plan::read_entry)?.into()))?;
        let settled = node.read("settled", |settled| {
            for (key, fields) in settled.members()? {
                name(key, &fields)?;
                settled.read(key, Node::members)?;
            }
            Ok(settled.value.clone())
        })?;
        let message = |key| {
            node.get(key).map(|message| match message.value.as_str() {
                Some(text) if !text.trim().is_empty() => Ok(text.to_owned()),
                _ => Err(message.error(format!("{key} must be some text of the expected message"))),
            })
        };
        let warnings = node.read("warnings", |_| Ok(node.each("warnings", Node::text)?.into()))?;
        let converted = node.read("converted", |object| object.members().map(|_| object.value.clone()))?;
        Ok(Self {
            line: node.line(),
            plan: expected("plan", plan),
            settled: expected("settled", settled.filter(|objects| *objects != json!({}))),
            failure: message("failure").transpose()?,
            refused: message("refused").transpose()?,
            warnings: expected("warnings", warnings),
            converted: expected("converted", converted.filter(|fields| *fields != json!({}))),
        })
    }
}

fn settings(node: &Node<'_>) -> Result<Located<Value>> {
    node.members()?;
    Ok((node.origin(), node.value.clone()))
}

pub(super) fn name(text: &str, at: &Node<'_>) -> Result<Name> {
    let parts =
        text.split_once(' ').filter(|(kind, key)| !kind.is_empty() && !key.is_empty() && !key.contains(' '));
    let (kind, key) =
        parts.ok_or_else(|| at.error(format!("{text:?} is not Kind namespace/name, or Kind name")))?;
    Ok((kind.into(), key.into()))
}

pub(super) fn duration(node: &Node<'_>) -> Result<Duration> {
    node.value
        .as_str()
        .and_then(units::duration)
        .ok_or_else(|| node.error("expected a duration such as 90s or 2h"))
}

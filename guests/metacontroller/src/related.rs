//! The objects that a customize hook asks to be shown.

use serde::Deserialize;
use tenon_sdk::prelude::*;

use crate::{
    api::Version,
    config::{Config, RELATED, Resource},
    object,
    protocol::Groups,
    selector::LabelSelector,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    related_resources: Option<Vec<Option<Rule>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    api_version: String,
    resource: String,
    label_selector: Option<LabelSelector>,
    namespace_selector: Option<LabelSelector>,
    namespace: Option<String>,
    names: Option<Vec<String>>,
}

pub(crate) fn find(pass: &Pass, config: &Config, parent: &Value) -> Result<Groups> {
    let Some(hook) = &config.customize else { return Ok(Groups::new()) };
    let reply: Reply =
        hook.call(pass, &json!({"controller": config.manifest, "parent": parent}), &["relatedResources"])?;
    let each = reply.related_resources.into_iter().flatten().flatten().map(|rule| {
        let place = format!("the customize hook asks for {}/{}", rule.api_version, rule.resource);
        rule.read(pass, config, hook.version).context(place)
    });
    each.collect()
}

fn declared(config: &Config, api_version: &str, plural: &str) -> Result<Resource> {
    let found = config.resource(api_version, plural);
    found.with_context(|| format!("list {api_version}/{plural} in the controller's annotation {RELATED}"))
}

impl Rule {
    fn read(self, pass: &Pass, config: &Config, version: Version) -> Result<(Resource, Vec<Value>)> {
        let resource = declared(config, &self.api_version, &self.resource)?;
        let names = self.names.as_deref().unwrap_or_default();
        let selects = self.label_selector.is_some() || self.namespace_selector.is_some();
        ensure!(names.is_empty() || !selects, "names cannot go with a selector");
        let labels = self.label_selector.clone().unwrap_or_default().check()?.text();
        let is_namespaced = pass.is_namespaced(resource.kind) != Some(false);
        let mut objects = Vec::new();
        for namespace in self.namespaces(pass, config, version, is_namespaced)? {
            let query = || match &namespace {
                Some(namespace) => pass.query(resource.kind).in_namespace(namespace),
                None => pass.query(resource.kind).all_namespaces(),
            };
            if names.is_empty() {
                objects.extend(query().selector(&labels).list()?);
            }
            for name in names {
                objects.extend(query().where_equals("/metadata/name", name).list()?);
            }
        }
        Ok((resource, objects))
    }

    /// Where to look. `None` stands for everywhere.
    fn namespaces(
        &self,
        pass: &Pass,
        config: &Config,
        version: Version,
        is_namespaced: bool,
    ) -> Result<Vec<Option<String>>> {
        let named = self.namespace.clone().filter(|name| !name.is_empty());
        let home = pass.key().namespace.clone().filter(|_| version == Version::V1 && is_namespaced);
        let Some(selector) = self.namespace_selector.clone() else {
            ensure!(
                home.is_none() || named.is_none() || named == home,
                "a hook of version v1 sees only its parent's namespace"
            );
            return Ok(vec![home.or(named)]);
        };
        ensure!(named.is_none(), "namespace cannot go with namespaceSelector");
        ensure!(is_namespaced, "namespaceSelector is only for namespaced resources");
        ensure!(home.is_none(), "a hook of version v1 sees only its parent's namespace");
        let query =
            pass.query(declared(config, "v1", "namespaces")?.kind).selector(&selector.check()?.text());
        Ok(query.fields(&[]).list()?.iter().map(|namespace| Some(object::key(namespace).name)).collect())
    }
}

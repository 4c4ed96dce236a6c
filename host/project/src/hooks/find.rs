//! Recognising a folder with a controller's manifest and its hooks.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{Hooks, is_controller};
use crate::{Language, project::documents};

impl Hooks {
    /// `None` if `dir` has no controller. Among several, `name` chooses.
    pub(crate) fn find(dir: &Path, name: Option<&str>) -> Result<Option<(Self, Language)>> {
        let mut controllers = objects(dir, "metacontroller.k8s.io/")?;
        controllers.retain(|(_, object)| is_controller(object));
        let name_of =
            |controller: &Value| controller["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        let named = controllers.iter().find(|(_, it)| Some(&*name_of(it)) == name);
        let (manifest, controller) = match (&controllers[..], named) {
            ([], _) => return Ok(None),
            ([only], _) | (_, Some(only)) => only,
            (all, None) => {
                let names: Vec<_> = all.iter().map(|(_, it)| name_of(it)).collect();
                bail!("{} has several controllers; choose one with --name: {names:?}", dir.display())
            }
        };
        let (mut scripts, mut modules) = (Vec::new(), Vec::new());
        for file in &names(dir)? {
            match file.rsplit_once('.') {
                Some((_, "py")) if mentions(&dir.join(file), "serve_forever") => scripts.push(file.clone()),
                Some((stem, "js" | "cjs" | "mjs")) if routes(controller).any(|it| it == stem) => {
                    modules.push(file.clone())
                }
                _ => {}
            }
        }
        let (code, language) = match (scripts.len(), modules.len()) {
            (1, 0) => (scripts, Language::Python),
            (0, 1..) => (modules, Language::JavaScript),
            (0, 0) => bail!(
                "{} has no hook for {manifest}: expected a Python script that calls serve_forever(), or JavaScript files \
                 named after the hooks' paths",
                dir.display()
            ),
            _ => bail!(
                "{} has more than one server for the hooks: {:?}",
                dir.display(),
                [scripts, modules].concat()
            ),
        };
        Ok(Some((
            Self { manifest: manifest.clone(), controller: name_of(controller), code, policy: None },
            language,
        )))
    }
}

/// The CRDs in the folder's own files, which the module ships. Of two with one name, the later counts.
pub(super) fn crds(dir: &Path) -> Result<Vec<String>> {
    const KIND: &str = "CustomResourceDefinition";
    let found = objects(dir, KIND)?.into_iter().map(|(_, object)| object).filter(|it| it["kind"] == KIND);
    let named: BTreeMap<_, _> =
        found.map(|crd| (crd["metadata"]["name"].to_string(), crd.to_string())).collect();
    Ok(named.into_values().collect())
}

fn names(dir: &Path) -> Result<BTreeSet<String>> {
    let entries = fs::read_dir(dir).with_context(|| format!("cannot open {}", dir.display()))?;
    Ok(entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect())
}

fn mentions(file: &Path, word: &str) -> bool {
    fs::read(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(word))
}

/// Each with its file's name. A file that does not parse is an error only if it has `word`.
fn objects(dir: &Path, word: &str) -> Result<Vec<(String, Value)>> {
    let mut all = Vec::new();
    for file in
        names(dir)?.iter().filter(|file| [".yaml", ".yml", ".json"].iter().any(|end| file.ends_with(end)))
    {
        match documents(&dir.join(file)) {
            Ok(objects) => all.extend(objects.into_iter().map(|object| (file.clone(), object))),
            Err(error) if mentions(&dir.join(file), word) => return Err(error.context(file.clone())),
            Err(_) => {}
        }
    }
    Ok(all)
}

/// The first segment of each hook's path.
fn routes(controller: &Value) -> impl Iterator<Item = &str> {
    controller["spec"]["hooks"].as_object().into_iter().flat_map(|hooks| hooks.values()).filter_map(|hook| {
        let webhook = &hook["webhook"];
        let after_scheme =
            webhook["url"].as_str().and_then(|url| url.split_once("://")).map(|(_, rest)| rest);
        after_scheme.or(webhook["path"].as_str())?.split(['/', '?']).nth(1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SERVER: &str = "HTTPServer(('', 80), Hook).serve_forever()";

    fn found(files: &[(&str, &str)], name: Option<&str>) -> String {
        let dir = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());
        match Hooks::find(dir.path(), name) {
            Ok(Some((hooks, language))) => {
                format!("{language} {} {}", hooks.controller, hooks.code.join(" "))
            }
            Ok(None) => "nothing".into(),
            Err(error) => format!("{error:#}"),
        }
    }

    #[test]
    fn a_folder_gives_its_one_controller_and_its_hooks_or_says_what_is_amiss() {
        let controller = |name| {
            let hooks = "{sync: {webhook: {url: 'http://a.b/sync'}}, finalize: {webhook: {path: /end/now}}}";
            format!(
                "{{apiVersion: metacontroller.k8s.io/v1alpha1, kind: CompositeController, metadata: {{name: {name}}}, spec: {{hooks: {hooks}}}}}"
            )
        };
        let (one, two) = (format!("kind: Service\n---\n{}", controller("a")), controller("b"));
        let (one, two, broken) = (("a.yaml", &*one), ("b.yml", &*two), ("c.yaml", &two[..60]));
        for (files, name, expected) in [
            (
                &[one, ("hook.py", SERVER), ("util.py", ""), ("chart.yaml", "{{")][..],
                None,
                "python a hook.py",
            ),
            (
                &[one, ("sync.js", ""), ("end.js", ""), ("server.js", "")],
                Some("other"),
                "js a end.js sync.js",
            ),
            (&[one, two, ("sync.js", "")], Some("b"), "js b sync.js"),
            (&[one, two, ("sync.js", "")], None, r#"choose one with --name: ["a", "b"]"#),
            (&[one, ("sync.jsonnet", "")], None, "has no hook for a.yaml"),
            (&[one, ("hook.py", SERVER), ("sync.js", "")], None, "more than one server"),
            (&[broken, ("sync.js", "")], None, "c.yaml: line 1"),
            (&[("hook.py", SERVER)], None, "nothing"),
        ] {
            let said = found(files, name);
            assert!(said.contains(expected), "{expected}: {said}");
        }
    }
}

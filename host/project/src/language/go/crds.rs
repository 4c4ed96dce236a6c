//! What the Go tool is told of a project: its name, and its CRDs.

use std::{collections::BTreeMap, fs, io, path::Path};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::Project;

/// Directories whose CRDs are not the project's own.
const OF_OTHERS: [&str; 5] = ["examples", "test", "testdata", "third_party", "vendor"];

/// The JSON of the SDK's `facts.Facts`, as far as YAML is needed for it.
pub(super) fn facts(project: &Project) -> Result<Value> {
    let mut crds = BTreeMap::new();
    collect(&project.dir().join("config"), true, &mut crds)?;
    if crds.is_empty() {
        collect(project.dir(), false, &mut crds)?;
    }
    let mut kinds = Vec::new();
    for spec in crds.values().map(|crd| &crd["spec"]) {
        let versions = spec["versions"].as_array().into_iter().flatten();
        let api_version = |version: &Value| {
            [&spec["group"], &version["name"]].map(|it| it.as_str().unwrap_or_default()).join("/")
        };
        let scales: BTreeMap<_, _> =
            versions.clone().map(|it| (api_version(it), &it["subresources"]["scale"])).collect();
        kinds.extend(versions.filter(|version| version["storage"] == true).map(|version| {
            json!({
                "APIVersion": api_version(version),
                "Kind": spec["names"]["kind"],
                "Resource": spec["names"]["plural"],
                "HasPlainStatus": version["subresources"]["status"].is_null(),
                "SelectableFields": version["selectableFields"],
                "Scales": scales,
            })
        }));
    }
    let texts: Vec<_> = crds.values().map(Value::to_string).collect();
    Ok(json!({"Name": project.name(), "Kinds": kinds, "CRDs": texts}))
}

/// Looks below directories that are named for CRDs, or with `is_within` everywhere. The first of each name counts.
fn collect(dir: &Path, is_within: bool, crds: &mut BTreeMap<String, Value>) -> Result<()> {
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>),
    };
    let mut entries = entries.with_context(|| format!("cannot read {}", dir.display()))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            if !name.starts_with('.') && !OF_OTHERS.contains(&&*name) {
                collect(&path, is_within || name == "crd" || name == "crds", crds)?;
            }
        } else if is_within && path.extension().is_some_and(|it| it == "yaml" || it == "yml") {
            read(&path, crds).with_context(|| path.display().to_string())?;
        }
    }
    Ok(())
}

/// Kustomize's patches and templates lie beside the CRDs, and need not be whole objects or even YAML.
fn read(path: &Path, crds: &mut BTreeMap<String, Value>) -> Result<()> {
    let bytes = fs::read(path)?;
    let text = tenon_documents::decode(&bytes)?;
    if text.contains("CustomResourceDefinition") && text.contains("openAPIV3Schema:") {
        for crd in tenon_documents::parse(&bytes)? {
            if crd["kind"] == "CustomResourceDefinition" && crd["spec"]["names"].is_object() {
                crds.entry(crd["metadata"]["name"].to_string()).or_insert(crd);
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;

    #[test]
    fn crds_are_found_under_config_or_else_in_a_directory_of_their_name() {
        let dir = tempfile::tempdir().unwrap();
        let project = Project::create(dir.path(), Some("a"), Language::Go).unwrap();
        let resource = || facts(&project).unwrap()["Kinds"][0]["Resource"].clone();
        fs::write(dir.path().join("config/patch.yaml"), "kind: CustomResourceDefinition\n{{ not: YAML")
            .unwrap();
        assert_eq!(resource(), "widgets");
        fs::rename(dir.path().join("config"), dir.path().join("vendor")).unwrap();
        assert_eq!(resource(), Value::Null);
        fs::rename(dir.path().join("vendor"), dir.path().join("chart")).unwrap();
        assert_eq!(resource(), "widgets");
    }
}

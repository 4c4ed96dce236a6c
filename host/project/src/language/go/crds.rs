//! What the Go tool is told of a project: its name, and the CRDs under `config`.

use std::{collections::BTreeMap, fs, io, path::Path};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::Project;

/// The JSON of the SDK's `facts.Facts`, as far as YAML is needed for it.
pub(super) fn facts(project: &Project) -> Result<Value> {
    let mut crds = BTreeMap::new();
    collect(&project.dir().join("config"), &mut crds)?;
    let mut kinds = Vec::new();
    for spec in crds.values().map(|crd| &crd["spec"]) {
        let versions = spec["versions"].as_array().into_iter().flatten();
        kinds.extend(versions.filter(|version| version["storage"] == true).map(|version| {
            let [group, name] = [&spec["group"], &version["name"]].map(|it| it.as_str().unwrap_or_default());
            json!({
                "APIVersion": format!("{group}/{name}"),
                "Kind": spec["names"]["kind"],
                "Resource": spec["names"]["plural"],
                "HasPlainStatus": version["subresources"]["status"].is_null(),
            })
        }));
    }
    let texts: Vec<_> = crds.values().map(Value::to_string).collect();
    Ok(json!({"Name": project.name(), "Kinds": kinds, "CRDs": texts}))
}

/// The first of each name counts.
fn collect(dir: &Path, crds: &mut BTreeMap<String, Value>) -> Result<()> {
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>),
    };
    let mut entries = entries.with_context(|| format!("cannot read {}", dir.display()))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            collect(&path, crds)?;
        } else if path.extension().is_some_and(|it| it == "yaml" || it == "yml") {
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

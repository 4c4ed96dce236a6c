//! An image of one layer, as an archive in the OCI layout.

use std::env::consts::{ARCH, OS};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::{
    VERSION,
    tree::{Tree, gzip, sha256},
};

pub(crate) const PROGRAM: &str = "/usr/local/bin/tenon";
pub(crate) const MODULE_DIR: &str = "/usr/share/tenon/policies";
/// A number, because the kubelet cannot tell that a name is not root's.
pub(crate) const USER: u32 = 65532;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub(crate) fn archive(root: Tree, compress: bool) -> Result<Vec<u8>> {
    let mut layout = Tree::default();
    let layer = root.tar()?;
    let (layer, diff_id) = if compress {
        let descriptor = blob(&mut layout, "application/vnd.oci.image.layer.v1.tar+gzip", gzip(&layer)?);
        (descriptor, format!("sha256:{}", sha256(&layer)).into())
    } else {
        let descriptor = blob(&mut layout, "application/vnd.oci.image.layer.v1.tar", layer);
        (descriptor.clone(), descriptor["digest"].clone())
    };
    let config = blob(&mut layout, "application/vnd.oci.image.config.v1+json", config(&diff_id)?.to_string());
    let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]});
    let mut manifest = blob(&mut layout, MANIFEST, manifest.to_string());
    manifest["annotations"] = json!({
        "io.containerd.image.name": format!("localhost/tenon:{VERSION}"),
        "org.opencontainers.image.ref.name": VERSION,
    });
    layout.file("index.json", json!({"schemaVersion": 2, "manifests": [manifest]}).to_string());
    layout.file("oci-layout", json!({"imageLayoutVersion": "1.0.0"}).to_string());
    // With this the same file is also what `docker load` and `crane push` take.
    let docker = json!([{
        "Config": path(&config), "Layers": [path(&layer)], "RepoTags": [format!("localhost/tenon:{VERSION}")],
    }]);
    layout.file("manifest.json", docker.to_string());
    layout.tar()
}

fn config(diff_id: &Value) -> Result<Value> {
    let architecture = match (OS, ARCH) {
        ("linux", "x86_64") => "amd64",
        ("linux", "aarch64") => "arm64",
        ("linux", "s390x" | "riscv64") => ARCH,
        _ => bail!("cannot make an image on {OS} for {ARCH}"),
    };
    Ok(json!({
        "architecture": architecture,
        "os": OS,
        "config": {
            "User": format!("{USER}:{USER}"),
            "Env": ["PATH=/usr/local/bin"],
            "Entrypoint": [PROGRAM],
            "Cmd": ["operator", format!("--module-dir={MODULE_DIR}")],
            "Labels": {
                "org.opencontainers.image.title": "tenon",
                "org.opencontainers.image.version": VERSION,
            },
        },
        "rootfs": {"type": "layers", "diff_ids": [diff_id]},
    }))
}

/// Stores a blob and returns its descriptor.
fn blob(layout: &mut Tree, media_type: &str, bytes: impl Into<Vec<u8>>) -> Value {
    let bytes = bytes.into();
    let descriptor =
        json!({"mediaType": media_type, "digest": format!("sha256:{}", sha256(&bytes)), "size": bytes.len()});
    layout.file(&path(&descriptor), bytes);
    descriptor
}

fn path(descriptor: &Value) -> String {
    format!("blobs/{}", descriptor["digest"].as_str().unwrap_or_default().replace(':', "/"))
}

#[cfg(test)]
mod tests {
    use std::{collections::HashMap, io::Read};

    use super::*;

    fn image(files: [&str; 2]) -> Vec<u8> {
        let mut root = Tree::default();
        files.into_iter().for_each(|name| root.file(name, name));
        archive(root, true).unwrap()
    }

    fn all(mut reader: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn a_compressed_image_is_reproducible_and_its_digests_hold() {
        let bytes = image(["/a/b", "/c"]);
        assert!(bytes == image(["/c", "/a/b"]));

        let mut archive = tar::Archive::new(bytes.as_slice());
        let entries = archive.entries().unwrap().map(Result::unwrap);
        let files: HashMap<_, _> =
            entries.map(|it| (it.path().unwrap().display().to_string(), all(it))).collect();
        let follow = |descriptor: &Value| {
            let blob = files[&path(descriptor)].as_slice();
            assert_eq!(descriptor["digest"], format!("sha256:{}", sha256(blob)));
            assert_eq!(descriptor["size"], blob.len());
            blob
        };
        let parse = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();
        let manifest = parse(follow(&parse(&files["index.json"])["manifests"][0]));
        let layer = all(flate2::read::GzDecoder::new(follow(&manifest["layers"][0])));
        let diff_ids = &parse(follow(&manifest["config"]))["rootfs"]["diff_ids"];
        assert_eq!(*diff_ids, json!([format!("sha256:{}", sha256(&layer))]));
    }
}

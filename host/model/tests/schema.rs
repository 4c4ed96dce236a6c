//! The published manifest schema is generated from the host's own types.

#[test]
fn the_published_manifest_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../wit/manifest.schema.json");
    let current = serde_json::to_string_pretty(&tenon_model::Manifest::schema()).unwrap() + "\n";
    if std::env::var_os("TENON_BLESS").is_some() {
        std::fs::write(path, &current).unwrap();
    }
    let published = std::fs::read_to_string(path).unwrap();
    assert!(published == current, "outdated; run: TENON_BLESS=1 cargo test --workspace --test schema");
}

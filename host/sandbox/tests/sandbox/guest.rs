//! Small guests, built as core modules with embedded WIT.

use wit_component::{StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

const MANIFEST: &str = r#"{"manifestVersion": 1, "name": "probe", "version": "1",
    "controllers": [{"name": "main", "kind": "map"}],
    "kinds": [{"alias": "map", "apiVersion": "v1", "kind": "ConfigMap", "verbs": ["read"]}]}"#;

/// Memory holds a zeroed result at 0, the manifest's place and length at 16, scratch space from 64,
/// `text` at 1024, the manifest at 4096, and whatever the host passes in from 8192.
#[derive(Clone, Copy)]
pub(crate) struct Guest<'a> {
    pub(crate) world: &'a str,
    pub(crate) imports: &'a str,
    pub(crate) items: &'a str,
    pub(crate) text: &'a str,
    pub(crate) manifest: &'a str,
    pub(crate) describe: &'a str,
    pub(crate) reconcile: &'a str,
}

pub(crate) const IDLE: Guest = Guest {
    world: "guest",
    imports: "",
    items: "",
    text: "",
    manifest: MANIFEST,
    describe: "",
    reconcile: "",
};

impl Guest<'_> {
    pub(crate) fn build(self) -> Vec<u8> {
        let Self { world, imports, items, text, manifest, describe, reconcile } = self;
        let length = manifest.len();
        let mut module = wat::parse_str(format!(
            r#"(module {imports}
                (memory (export "memory") 1)
                {items}
                (data (i32.const 1024) {text:?})
                (data (i32.const 4096) {manifest:?})
                (global $heap (mut i32) (i32.const 8192))
                (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
                    (global.get $heap)
                    (global.set $heap (i32.add (global.get $heap) (i32.const 1024))))
                (func (export "tenon:policy/reconciler@0.1.0#describe") (result i32)
                    {describe}
                    (i32.store (i32.const 16) (i32.const 4096))
                    (i32.store (i32.const 20) (i32.const {length}))
                    (i32.const 16))
                (func (export "tenon:policy/reconciler@0.1.0#reconcile")
                    (param i32 i32 i32 i32 i32 i32 i32) (result i32) (local $handle i32)
                    {reconcile}
                    (i32.const 0)))"#
        ))
        .unwrap();
        let mut resolve = Resolve::default();
        resolve.push_str("policy.wit", include_str!("../../../../wit/policy.wit")).unwrap();
        let package = resolve.push_str("wasi.wit", include_str!("wasi.wit")).unwrap();
        let world = resolve.select_world(&[package], Some(world)).unwrap();
        embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
        module
    }
}

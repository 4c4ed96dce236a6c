//! What loads, and what each refusal says.

use tenon_sandbox::{Error, Fault, MAX_MODULE_BYTES};
use wit_component::ComponentEncoder;

use crate::{
    guest::{Guest, IDLE},
    host::{load, sandbox},
};

async fn refusal(bytes: Vec<u8>) -> Error {
    load(bytes).await.unwrap_err()
}

fn component() -> Vec<u8> {
    ComponentEncoder::default().module(&IDLE.build()).unwrap().encode().unwrap()
}

#[tokio::test]
async fn components_and_core_modules_with_wit_both_load() {
    let (core, component) = (load(IDLE.build()).await.unwrap(), load(component()).await.unwrap());
    assert_eq!(core.manifest().name, "probe");
    assert_eq!(core.manifest(), component.manifest());
    assert_eq!(core.digest().strip_prefix("sha256:").unwrap().len(), 64);
    assert_ne!(core.digest(), component.digest());
    assert!(!core.serves());
}

#[tokio::test]
async fn other_files_are_not_webassembly() {
    for bytes in ["", "(module)", "\x7fELF"] {
        assert!(refusal(bytes.into()).await.to_string().starts_with("not a WebAssembly module"));
    }
}

#[tokio::test]
async fn a_module_over_the_size_limit_is_refused() {
    let mut bytes = IDLE.build();
    bytes.resize(MAX_MODULE_BYTES + 1, 0);
    assert_eq!(refusal(bytes).await.to_string(), "the module is too large: the limit is 64 MiB");
}

#[tokio::test]
async fn truncated_modules_are_invalid() {
    for whole in [IDLE.build(), component()] {
        for length in [6, 100, whole.len() - 1] {
            let error = refusal(whole[..length].into()).await;
            assert!(error.to_string().starts_with("invalid WebAssembly: "), "{length}: {error}");
        }
    }
}

#[tokio::test]
async fn modules_of_other_worlds_are_told_what_is_missing() {
    let text = |text| wat::parse_str(text).unwrap();
    let cases = [
        (text("(module)"), "no embedded WIT"),
        (text("(component)"), "tenon:policy/reconciler"),
        (text(r#"(component (import "a:b/gpu" (instance (export "draw" (func)))))"#), "a:b/gpu"),
        (text("(component (type $r (resource (rep i32))) (core func (canon resource.new $r)))"), "resources"),
        (Guest { imports: r#"(import "env" "launch" (func))"#, ..IDLE }.build(), "launch"),
        (Guest { world: "serving", ..IDLE }.build(), "handle"),
    ];
    for (bytes, named) in cases {
        let error = refusal(bytes).await.to_string();
        assert!(error.contains("does not implement tenon:policy") && error.contains(named), "{error}");
    }
}

#[tokio::test]
async fn a_module_that_fits_no_slot_is_refused() {
    for items in ["(memory 40000)", "(memory 1) (memory 1)", "(table 1000000 funcref)"] {
        let error = refusal(Guest { items, ..IDLE }.build()).await;
        assert!(matches!(error, Error::TooDemanding(_)), "{items}: {error}");
    }
}

#[tokio::test]
async fn describe_runs_under_limits() {
    let error = refusal(Guest { describe: "(drop (memory.grow (i32.const 20000)))", ..IDLE }.build()).await;
    assert!(matches!(error, Error::Describe(Fault::Memory(_))), "{error}");
}

#[tokio::test]
async fn a_bad_manifest_is_refused() {
    let error = refusal(Guest { manifest: r#"{"manifestVersion": 2}"#, ..IDLE }.build()).await;
    assert!(error.to_string().starts_with("invalid manifest: manifestVersion"), "{error}");
}

#[tokio::test]
async fn a_failing_compiler_is_not_blamed_on_the_module() {
    let directory = tempfile::tempdir().unwrap();
    for (script, said) in [("echo no room >&2; exit 3", "no room"), ("echo text; exit", "cannot be loaded")] {
        let sandbox = sandbox(&directory.path().join("cache"), script).unwrap();
        let error = sandbox.load(IDLE.build()).await.unwrap_err();
        assert!(matches!(&error, Error::Compiler(cause) if cause.contains(said)), "{error}");
    }
}

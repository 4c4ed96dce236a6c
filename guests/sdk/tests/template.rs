//! The policy that `tenon new` writes, with its own native test.

#[path = "../../../templates/rust/src/lib.rs"]
mod template;

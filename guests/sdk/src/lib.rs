//! Write Tenon policies in Rust.

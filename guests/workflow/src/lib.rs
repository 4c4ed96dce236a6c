//! Chaos Mesh workflows as a Tenon policy.

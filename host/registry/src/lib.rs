//! Pulls, pushes and verifies modules in OCI registries.

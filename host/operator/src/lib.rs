//! Runs `ReconcilePolicy` objects.

pub mod api;

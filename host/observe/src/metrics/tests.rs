//! Metrics, and the manual's account of them.

//! Compiles, loads and runs policy components under limits.

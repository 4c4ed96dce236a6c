//! The smallest Tenon policy.

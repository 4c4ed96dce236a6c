//! A local Kubernetes control plane with simulated nodes.

//! A Kubernetes operator host that runs reconcile policies as WebAssembly components.

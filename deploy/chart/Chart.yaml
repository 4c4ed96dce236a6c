apiVersion: v2
name: tenon
description: A Kubernetes operator host that runs reconcile policies as WebAssembly components
type: application
version: 0.1.0
appVersion: 0.1.0

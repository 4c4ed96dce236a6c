//! Discovery, watches and writes against a Kubernetes API server.

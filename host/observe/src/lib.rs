//! Health routes, Prometheus metrics and OTLP traces.

# Policies that between them have every field of 0.1.0. Never edit this file.
apiVersion: tenon.dev/v1alpha1
kind: ReconcilePolicy
metadata: {name: full}
spec:
  module: {oci: {ref: "example.com/nifi:1.2", pullSecret: example}}
  serviceAccountName: nifi
  namespaces: [data]
  controllers: [scaling]
  settings: {mode: naïve, drain: {ratio: 0.5, nodes: [1, 2], force: false}}
  limits: {memory: 128Mi, cpuPerPass: 1s500ms, concurrency: 4, deletesPerMinute: 0}
  egress:
    - {hosts: ["*.data.svc"], scheme: https, ports: [8443], methods: [GET], pathPrefix: /api/, secrets: ["*-tls"]}
  clusters: [{name: east, kubeconfigSecret: east}]
  serve: {port: 8888, tlsSecret: nifi-tls}
  state: DryRun
  rollout: {strategy: Canary, approved: r6b24411fd0e, steps: [5, 25], pause: 2m, allowedDeletions: 6}
  deletionPolicy: Release
status:
  observedGeneration: 3
  shard: data
  active:
    revision: r6b24411fd0e
    digest: "sha256:a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1"
    version: 1.2.0
    generation: 2
    module: {oci: {ref: "example.com/nifi@sha256:c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3", pullSecret: example}}
    serviceAccountName: nifi
    namespaces: [data]
    controllers: [scaling]
    settings: {mode: naïve, drain: {ratio: 0.5, nodes: [1, 2], force: false}}
    limits: {memory: 128Mi, cpuPerPass: 1s500ms, concurrency: 4, deletesPerMinute: 0}
    egress:
      - {hosts: ["*.data.svc"], scheme: https, ports: [8443], methods: [GET], pathPrefix: /api/, secrets: ["*-tls"]}
    clusters: [{name: east, kubeconfigSecret: east}]
    serve: {port: 8888, tlsSecret: nifi-tls}
  candidate:
    revision: r2372f3c498d
    digest: "sha256:b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2"
    version: 1.3.0
    generation: 3
    module: {configMap: {name: nifi-1, key: module}}
    serviceAccountName: nifi
    phase: Rejected
    percent: 5
    since: "2025-01-01T00:00:00Z"
    rejection: it fails on data/a
    pending: 1
    same: 2
    different: 3
    failed: 4
    inconclusive: 5
    newDeletions: 7
    deleted: 6
  history:
    - revision: r44ee1ba2f6b
      digest: "sha256:c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3c3"
      version: 1.1.0
      module: {file: {path: nifi.wasm}}
      settings: {mode: old}
      until: "2025-01-01T00:00:00Z"
  claims: [{finalizer: example.com/*, apiVersion: v1, kind: Pod, namespaces: [data], clusters: [east]}]
  pendingClaims: [{finalizer: example.com/drain, apiVersion: v1, kind: Service}]
  failingCount: 1
  failing: [{object: data/a, controller: scaling, message: no answer}]
  conditions:
    - type: Degraded
      status: "True"
      reason: Rejected
      message: it fails on data/a
      observedGeneration: 3
      lastTransitionTime: "2025-01-01T00:00:00Z"
---
apiVersion: tenon.dev/v1alpha1
kind: ReconcilePolicy
metadata: {name: shadow}
spec:
  module: {configMap: {name: nifi-1, key: module}}
  serviceAccountName: nifi
  state: Paused
  rollout: {strategy: Manual}
  deletionPolicy: Orphan
status:
  candidate:
    revision: r2372f3c498d
    digest: "sha256:b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2"
    version: 1.3.0
    generation: 3
    module: {configMap: {name: nifi-1, key: module}}
    serviceAccountName: nifi
    phase: Shadow
    percent: 0
    since: "2025-01-01T00:00:00Z"
    pending: 1
    same: 2
    different: 3
    failed: 4
    inconclusive: 5
    newDeletions: 7
    deleted: 6
---
apiVersion: tenon.dev/v1alpha1
kind: ReconcilePolicy
metadata: {name: canary}
spec:
  module: {configMap: {name: nifi-1, key: module}}
  serviceAccountName: nifi
  egress: [{hosts: [example.com]}]
  serve: {port: 8888}
  state: Active
  deletionPolicy: Block
status:
  candidate:
    revision: r2372f3c498d
    digest: "sha256:b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2"
    version: 1.3.0
    generation: 3
    module: {configMap: {name: nifi-1, key: module}}
    serviceAccountName: nifi
    phase: Canary
    percent: 10
    since: "2025-01-01T00:00:00Z"
    pending: 1
    same: 2
    different: 3
    failed: 4
    inconclusive: 5
    newDeletions: 7
    deleted: 6
---
apiVersion: tenon.dev/v1alpha1
kind: ReconcilePolicy
metadata: {name: least}
spec:
  module: {oci: {ref: "example.com/nifi:1.2"}}
  serviceAccountName: nifi
status: {}

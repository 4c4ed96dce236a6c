caseVersion: 1
name: copies follow the source and the namespaces
files: [../example.yaml]
expect:
  settled:
    Secret shop/registry: {type: Opaque, data: {token: czNjcjN0}, metadata: {annotations: {mirror.example.com/allow: null}}}
    Mirror registry: {status: {copies: 1, conditions: [{status: "True", reason: Copied}]}}
steps:
  - advance: 1h
    expect:
      plan: []
  - put:
      - {apiVersion: v1, kind: Namespace, metadata: {name: blog, labels: {example.com/tenant: "true"}}}
    patch:
      Secret platform/registry: {data: {token: null, key: bmV3}}
    expect:
      settled:
        Secret blog/registry: {data: {token: null, key: bmV3}}
        Secret shop/registry: {data: {token: null, key: bmV3}}
  - patch:
      Namespace shop: {metadata: {labels: null}}
    expect:
      settled:
        Secret blog/registry: {}
        Secret shop/registry: null
  - delete: [Mirror registry]
    expect:
      settled:
        Secret blog/registry: null
        Secret platform/registry: {}
---
caseVersion: 1
name: a copy is replaced when the source's type or kind changes, and goes with it
files: [../example.yaml]
steps:
  - patch:
      Secret platform/registry: {type: example.com/token}
    expect:
      plan:
        - delete: Secret shop/registry
        - status: Mirror registry
          body:
            status:
              copies: 0
              conditions:
                - type: Ready
                  status: "False"
                  reason: Replacing
                  message: "a copy of another type has yet to go in 1 of the namespaces: shop"
                  observedGeneration: 1
                  lastTransitionTime: 2025-01-01T00:00:00Z
      settled:
        Secret shop/registry: {type: example.com/token}
  - put:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: registry, namespace: platform, annotations: {mirror.example.com/allow: "other, registry"}}
        binaryData: {ca: AAE=}
    patch:
      Mirror registry: {spec: {source: {kind: ConfigMap}}}
    expect:
      settled:
        ConfigMap shop/registry: {binaryData: {ca: AAE=}}
        Secret shop/registry: null
  - delete: [ConfigMap platform/registry]
    expect:
      settled:
        ConfigMap shop/registry: null

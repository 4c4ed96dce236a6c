caseVersion: 1
name: someone else's Secret is neither overwritten nor deleted
files: [../example.yaml]
objects:
  - {apiVersion: v1, kind: Secret, metadata: {name: registry, namespace: shop}, data: {token: b3du}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: blog, labels: {example.com/tenant: "true"}}}
expect:
  settled:
    Secret blog/registry: {data: {token: czNjcjN0}}
    Secret shop/registry: {data: {token: b3du}}
    Mirror registry: {status: {copies: 1, conditions: [{status: "False", reason: NameTaken}]}}
steps:
  - delete: [Secret platform/registry]
    expect:
      settled:
        Secret blog/registry: null
        Secret shop/registry: {data: {token: b3du}}
---
caseVersion: 1
name: a source that names another Mirror is not copied
files: [../example.yaml]
steps:
  - patch:
      Secret platform/registry: {metadata: {annotations: {mirror.example.com/allow: registry-2}}}
    expect:
      settled:
        Secret shop/registry: null
        Mirror registry: {status: {copies: 0, conditions: [{reason: NotShared}]}}
---
caseVersion: 1
name: a ServiceAccount's token is not copied
files: [../example.yaml]
steps:
  - patch:
      Secret platform/registry: {type: kubernetes.io/service-account-token}
    expect:
      settled:
        Secret shop/registry: null
        Mirror registry: {status: {conditions: [{reason: Refused}]}}
---
caseVersion: 1
name: a mistyped selector removes nothing
files: [../example.yaml]
steps:
  - patch:
      Mirror registry: {spec: {namespaceSelector: "tenant in ("}}
    expect:
      failure: selector
      plan: []
---
caseVersion: 1
name: a kept copy still follows its source, and outlives the Mirror
files: [../example.yaml]
steps:
  - patch:
      Secret shop/registry: {metadata: {annotations: {tenon.dev/keep: "true"}}}
  - patch:
      Secret platform/registry: {data: {token: bmV3}}
    expect:
      settled:
        Mirror registry: {status: {copies: 1, conditions: [{reason: Copied}]}}
  - delete: [Mirror registry]
    expect:
      settled:
        Secret shop/registry: {data: {token: bmV3}}

apiVersion: v1
kind: Namespace
metadata: {name: platform}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {example.com/tenant: "true"}
---
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: platform
  annotations: {mirror.example.com/allow: registry}
type: Opaque
stringData: {token: s3cr3t}
---
apiVersion: mirror.example.com/v1
kind: Mirror
metadata: {name: registry}
spec:
  source: {kind: Secret, namespace: platform, name: registry}
  namespaceSelector: example.com/tenant=true

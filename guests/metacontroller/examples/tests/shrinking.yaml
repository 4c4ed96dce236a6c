caseVersion: 1
name: a Pod that the hook stops naming is deleted
files: [../crds.yaml, ../example.yaml]
http:
  - url: "*/sync"
    body:
      children:
        - {apiVersion: v1, kind: Pod, metadata: {name: goats-0, labels: {herd: goats}}}
expect:
  settled:
    Pod default/goats-0: {}
steps:
  - http: [{url: "*/sync", body: {children: []}}]
    patch:
      Herd default/goats: {spec: {replicas: 0}}
    expect:
      settled:
        Pod default/goats-0: null

caseVersion: 1
name: a pool gets its default, unless the selector leaves it out
steps:
  - admit: {apiVersion: test.example.com/v2, kind: Pool, metadata: {name: a}, spec: {replicas: 1}}
    expect:
      warnings: [one replica has no spare]
  - admit: {apiVersion: test.example.com/v2, kind: Pool, metadata: {name: b, labels: {plain: ""}}, spec: {replicas: 2}}
    expect:
      warnings: []
      settled:
        Pool default/a: {spec: {replicas: 1, tier: standard}}
        Pool default/b: {spec: {replicas: 2, tier: null}}
---
caseVersion: 1
name: a request is refused by what the handler reads, by the old object and by the schema
namespace: shop
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: quota}, data: {replicas: "5"}}
  - {apiVersion: test.example.com/v2, kind: Pool, metadata: {name: a}, spec: {replicas: 3}}
steps:
  - admit: {apiVersion: test.example.com/v2, kind: Pool, metadata: {name: b}, spec: {replicas: 6}}
    expect: {refused: the quota is 5}
  - admit: {apiVersion: test.example.com/v2, kind: Pool, metadata: {name: b}, spec: {replicas: -1}}
    expect: {refused: spec.replicas}
  - admit: {apiVersion: test.example.com/v2, kind: Pool, metadata: {name: a}, spec: {replicas: 2}}
    expect:
      refused: cannot shrink
      settled:
        Pool shop/a: {spec: {replicas: 3}}
        Pool shop/b: null
---
caseVersion: 1
name: a deletion is refused by who asks
objects:
  - {apiVersion: test.example.com/v2, kind: Pool, metadata: {name: a}, spec: {replicas: 3, tier: gold}}
steps:
  - admitDeletion: Pool default/a
    expect: {refused: only its owner}
  - admitDeletion: Pool default/a
    user: {username: owner}
    expect:
      settled: {Pool default/a: null}
---
caseVersion: 1
name: a pool converts both ways, and is admitted in either version
steps:
  - convert:
      to: test.example.com/v1
      object:
        {apiVersion: test.example.com/v2, kind: Pool, metadata: {name: a, labels: {a: b}}, spec: {replicas: 3}, status: {observed: 3}}
    expect:
      converted: {metadata: {labels: {a: b}}, spec: {size: 3, replicas: null}, status: {observed: 3}}
  - admit: {apiVersion: test.example.com/v1, kind: Pool, metadata: {name: a}, spec: {size: 4}}
    expect:
      settled:
        Pool default/a: {spec: {replicas: 4, tier: standard}}
---
caseVersion: 1
name: a handler that breaks admits nothing
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: quota}, data: {replicas: many}}
steps:
  - admit: {apiVersion: test.example.com/v2, kind: Pool, metadata: {name: a}, spec: {replicas: 2}}
    expect: {failure: fails}

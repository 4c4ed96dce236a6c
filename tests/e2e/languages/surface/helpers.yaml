caseVersion: 1
name: a Secret, two Jobs, pruning and conditions
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: helps}, spec: {value: "1", names: [a, b, spared]}}
expect:
  settled:
    Secret default/key: {metadata: {ownerReferences: null}}
    Job default/first-d4b9e9d9b9: {}
    Job default/last: null
    Widget default/helps:
      metadata: {finalizers: [example.com/hold]}
      status:
        jobs: [running, idle]
        conditions:
          - {type: Known, status: Unknown, reason: Silent, message: ""}
          - {type: Ready, status: "False", message: Job first-d4b9e9d9b9 is running, observedGeneration: 1}
steps:
  - advance: 1m
    patch:
      Job default/first-d4b9e9d9b9: {status: {conditions: [{type: Complete, status: "True"}]}}
      Widget default/helps: {spec: {names: [a]}}
    expect:
      settled:
        ConfigMap default/a: {}
        ConfigMap default/b: null
        ConfigMap default/spared: {}
        Widget default/helps:
          status:
            jobs: [done, idle]
            conditions:
              - {lastTransitionTime: "2025-01-01T00:00:00Z"}
              - {lastTransitionTime: "2025-01-01T00:01:00Z", status: "True", observedGeneration: 2}
  - delete: [Widget default/helps]
  - patch:
      Job default/last: {status: {conditions: [{type: Failed, status: "True"}]}}
    expect:
      settled:
        Widget default/helps: {status: {jobs: [done, failed]}}
  - delete: [Job default/last]
  - patch:
      Job default/last: {status: {conditions: [{type: Complete, status: "True"}]}}
    expect:
      settled:
        Widget default/helps: null
        Secret default/key: {}
---
caseVersion: 1
name: children are left, recreated or rolled, and none of them is pruned
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: rolls}, spec: {value: old}}]
steps:
  - patch:
      Widget default/rolls: {spec: {value: new}}
    expect:
      settled:
        ConfigMap default/left: {data: {x: old}}
        ConfigMap default/anew: {data: {x: new}}
        ConfigMap default/r1: {data: {x: new}}
        ConfigMap default/r2: {data: {x: old}}
        Widget default/rolls: {status: {waiting: ConfigMap r1 has no condition Up}}
  - patch:
      ConfigMap default/r1: {status: {conditions: [{type: Up, status: "True", reason: Odd}]}}
    expect:
      settled:
        ConfigMap default/r2: {data: {x: new}}
        Widget default/rolls:
          status:
            waiting: ConfigMap r2 has no condition Up
            obstacle: ConfigMap r1 has a condition Up whose reason is not Fine
---
caseVersion: 1
name: typed objects are read with their defaults, and written under their stored names
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: typed}}
  # Without a schema here, the defaults can come only from the types.
  - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {group: js.example.com, names: {kind: Sample}}}
  - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: b}, spec: {group: python.example.com, names: {kind: Sample}}}
  - {apiVersion: js.example.com/v1, kind: Sample, metadata: {name: one}, spec: {title: a, mode: fast}}
  - {apiVersion: python.example.com/v1, kind: Sample, metadata: {name: one}, spec: {title: a, mode: fast}}
expect:
  settled:
    Widget default/typed: {status: {disk: {sizeGb: 10, size_gb: null}, mode: fast, replicas: 1}}
---
caseVersion: 1
name: a webhook changes a typed object, which keeps the fields that its type lacks
steps:
  - admit: {apiVersion: test.example.com/v1, kind: Draft, metadata: {name: a}, spec: {title: a, odd: 1, disk: {sizeGb: 2}}}
    expect:
      settled:
        Draft default/a: {spec: {odd: 1, disk: {sizeGb: 4}, mode: null}}
  - admit: {apiVersion: test.example.com/v1, kind: Draft, metadata: {name: b}, spec: {}}
    expect: {refused: title}

caseVersion: 1
name: context, cache and logs
settings: {word: hello}
now: 2030-01-01T00:00:00Z
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: read, uid: the-uid, labels: {compat: probe}}, spec: {}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {a: "1", b: "2"}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: two, labels: {tier: web}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: three, namespace: other}}
  - {apiVersion: v1, kind: Pod, metadata: {name: child, labels: {compat: x}, ownerReferences: [{uid: the-uid, controller: true}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: stranger, labels: {compat: x}}}
expect:
  settled:
    Widget default/read:
      status:
        hasSpec: true
        selected: true
        settings: {word: hello}
        now: 1893456000
        random: 7
        lastFailures: []
        clusters: 0
        here: 2
        there: 1
        everywhere: 3
        labelled: 1
        controlled: 1
        equal: 1
        member: denied
        malformed: invalid
        undeclared: denied
        narrow: {data: {a: "1", b: null}}
        isApplied: false
        log: unavailable
---
caseVersion: 1
name: steps, their options, Events and timers
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: write, labels: {compat: probe}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: adopted}}
  - {apiVersion: v1, kind: Pod, metadata: {name: patched, labels: {compat: x}}}
  - {apiVersion: v1, kind: Pod, metadata: {name: deleted, labels: {compat: x}}}
  - {apiVersion: v1, kind: Pod, metadata: {name: evicted, labels: {compat: x}}}
expect:
  plan:
    - patch: Widget default/write
      body: {metadata: {finalizers: [compat.example.com/probe]}}
    - apply: ConfigMap default/adopted
      owner: Widget write
      body: {data: {a: é}}
    - create: ConfigMap default/created
    - status: Pod default/patched
      body: {status: {message: probed}}
    - {delete: Pod default/deleted, gracePeriodSeconds: 5, propagationPolicy: Orphan}
    - evict: Pod default/evicted
    - {event: Warning Adopted, message: it changed}
    - wakeAfter: 90s
steps:
  - patch:
      Widget default/write: {metadata: {labels: null}}
    expect:
      plan:
        - patch: Widget default/write
          body: {metadata: {finalizers: null}}
---
caseVersion: 1
name: HTTP calls
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: call, labels: {compat: probe}}}
http:
  - {method: POST, url: "*/plain", status: 201, headers: {x-reply: "2"}, body: pong}
  - {url: "*/bearer", error: timeout}
  - {url: "*/basic", error: transport}
  - {url: "*/form", error: denied}
expect:
  plan:
    - {call: "POST https://probe.example.com/plain", body: ping}
    - call: POST https://probe.example.com/bearer
    - call: POST https://probe.example.com/basic
    - call: POST https://probe.example.com/form
    - status: Widget default/call
      body: {status: {plain: "201 [(x-reply, 2)] pong", bearer: timeout, basic: transport, form: denied}}
---
caseVersion: 1
name: a retry
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: retry, labels: {compat: probe}}}]
expect: {failure: asked to retry}
---
caseVersion: 1
name: a write to a member cluster that the policy lacks
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: member, labels: {compat: probe}}}]
expect: {failure: no member cluster}
---
caseVersion: 1
name: an error
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: other, labels: {compat: probe}}}]
expect: {failure: no probe is called other}

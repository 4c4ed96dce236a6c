caseVersion: 1
name: every query option and input
files: [objects.yaml]
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: reads}}]
settings: {greeting: hello}
now: "2025-01-01T00:00:00.500Z"
expect:
  settled:
    Widget default/reads:
      status:
        here: a b held
        there: c
        everywhere: a b held c
        labelled: a
        children: held
        where: b
        narrow: [{x: "1", z: null}]
        kept: [{x: "1", z: null}]
        absent: true
        applied: false
        undeclared: denied
        member: denied
        greeting: hello
        now: [1735689600.5, 1735689600.5]
        parsed: 2030
        inputs: [true, 0, 0, 5]
---
caseVersion: 1
name: every step and its options
files: [objects.yaml]
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: writes}}]
expect:
  plan:
    - patch: Widget default/writes
      body:
        metadata:
          finalizers:
            - example.com/hold
    - apply: ConfigMap default/a
      owner: Widget writes
      body:
        data:
          x: "9"
    - create: ConfigMap default/new
    - patch: ConfigMap other/c
      body:
        data:
          x: "8"
    - patch: Deployment default/web
      subresource: scale
      body:
        spec:
          replicas: 3
    - delete: ConfigMap default/b
      gracePeriodSeconds: 5
      propagationPolicy: Orphan
    - evict: Pod default/pod
    - patch: ConfigMap default/held
      body:
        metadata:
          finalizers: null
    - event: Warning Made
      message: made it
    - wakeAfter: 1m 30s
---
caseVersion: 1
name: calls, their replies and their errors
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: calls}}]
http:
  - {method: GET, url: "https://api.example.com/items", body: {ready: true}}
  - {url: "https://api.example.com/items", status: 409, headers: {retry-after: "5"}, body: später}
  - {url: "https://slow.example.com/*", error: timeout}
expect:
  plan:
    - call: GET https://api.example.com/items
    - call: PUT https://api.example.com/items
      body: {ready: true}
    - call: POST https://api.example.com/items
      body: héllo
    - call: GET https://slow.example.com/
    - status: Widget default/calls
      body: {status: {put: [409, "5", später], slow: timeout}}
---
caseVersion: 1
name: a plan may have more steps than a pass may hold handles
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: many}}]
expect:
  settled:
    ConfigMap default/c1099: {metadata: {name: c1099}}
---
caseVersion: 1
name: a retry writes and fails, and a deleted object has a last pass
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: retries}}
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: reads, labels: {ignored: "yes"}}}
expect:
  failure: not ready yet
  settled:
    Widget default/retries: {status: {written: true}}
    Widget default/reads: {status: null}
steps:
  - delete: [Widget default/retries]
    expect:
      settled:
        ConfigMap default/retries-was-here: {metadata: {ownerReferences: null}}
---
caseVersion: 1
name: an argument of the wrong type is an exception, which discards the plan
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: mistyped}}]
expect:
  failure: "TypeError: expected a string"
  plan: []
---
caseVersion: 1
name: a refused write gives the other status, with the cause at each pointer
files: [objects.yaml]
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: refused}}]
expect:
  failure: this policy did not write it
  settled:
    Widget default/refused:
      status:
        done: false
        error: &cause "apply ConfigMap default/a: it exists and this policy did not write it"
        last: {why: *cause}
---
caseVersion: 1
name: every number and string is copied as it was read
objects:
  - apiVersion: bench.example.com/v1
    kind: Widget
    metadata: {name: copies}
    spec:
      floats: &floats [9.204938554384977, 0.30000000000000004, 5.0e-324, 1.7976931348623157e+308]
      integers: &integers [9007199254740991, 9007199254740993, -9007199254740993, 9223372036854775807]
      least: -9223372036854775808
      text: &text "\u0085\u007f\u2028\ufeff\0🦀 9007199254740993"
http:
  - {url: "https://api.example.com/id", body: {id: 9007199254740995}}
expect:
  settled:
    Widget default/copies:
      status:
        floats: *floats
        integers: *integers
        least: -9223372036854775808
        text: *text
        reply: {id: 9007199254740995}
        own: "-9223372036854775808"
---
caseVersion: 1
name: NaN, the infinities and lone surrogates are exceptions
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: unwritable}}]
expect:
  settled:
    Widget default/unwritable: {status: {outcomes: [raised, raised, raised, raised, raised]}}
---
caseVersion: 1
name: a secret can be drawn in a pass, and not at the top level
objects: [{apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: draws}}]
expect: {settled: {Widget default/draws: {status: {early: refused, late: 8}}}}
---
caseVersion: 1
name: a controller is given only the fields that it names
objects:
  - apiVersion: bench.example.com/v1
    kind: Widget
    metadata: {name: narrow, labels: {ignored: "yes", narrow: "yes"}}
    spec: {value: a, other: b}
expect: {settled: {Widget default/narrow: {status: {given: {value: a, other: null}}}}}

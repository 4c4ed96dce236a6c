caseVersion: 1
name: someone else's ConfigMap is left alone, and the status says so until it has gone
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: greeting}, spec: {value: hello}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: greeting}, data: {value: theirs}}
expect:
  failure: this policy did not write it
  settled:
    ConfigMap default/greeting: {data: {value: theirs}}
    Widget default/greeting:
      status:
        observed: null
        error: "apply ConfigMap default/greeting: it exists and this policy did not write it"
steps:
  - advance: 1h
    expect:
      failure: this policy did not write it
      plan: []
  - delete: [ConfigMap default/greeting]
    expect:
      settled:
        ConfigMap default/greeting: {data: {value: hello}}
        Widget default/greeting: {status: {observed: hello, error: null}}

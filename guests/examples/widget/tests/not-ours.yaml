caseVersion: 1
name: someone else's ConfigMap is left alone, and the status does not claim it
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: greeting}, spec: {value: hello}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: greeting}, data: {value: theirs}}
expect:
  failure: this policy did not write it
  plan: []
  settled:
    ConfigMap default/greeting: {data: {value: theirs}}
    Widget default/greeting: {status: null}

caseVersion: 1
name: a Widget gets a ConfigMap that it owns, and then a status
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: greeting}, spec: {value: hello}}
expect:
  plan:
    - apply: ConfigMap default/greeting
      owner: Widget greeting
      body: {data: {value: hello}}
    - status: Widget default/greeting
      body: {status: {observed: hello}}
  settled:
    ConfigMap default/greeting: {data: {value: hello}}
    Widget default/greeting: {status: {observed: hello}}
steps:
  - patch:
      Widget default/greeting: {spec: {value: goodbye}}
    expect:
      settled:
        ConfigMap default/greeting: {data: {value: goodbye}}
        Widget default/greeting: {status: {observed: goodbye}}
  - delete: [Widget default/greeting]
    expect:
      settled:
        ConfigMap default/greeting: null

caseVersion: 1
name: an edited or deleted ConfigMap is put back
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: greeting}, spec: {value: hello}}
steps:
  - patch:
      ConfigMap default/greeting: {data: {value: edited}}
    expect:
      plan:
        - apply: ConfigMap default/greeting
          owner: Widget greeting
          body: {data: {value: hello}}
  - delete: [ConfigMap default/greeting]
    expect:
      settled:
        ConfigMap default/greeting: {data: {value: hello}}

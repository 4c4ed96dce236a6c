caseVersion: 1
name: nothing is written at rest
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: greeting}, spec: {value: hello}}
steps:
  - advance: 1h
    expect:
      plan: []
      settled:
        Widget default/greeting: {status: {observed: hello}}

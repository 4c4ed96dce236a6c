caseVersion: 1
name: a Widget without spec.value fails, naming the field
objects:
  - {apiVersion: bench.example.com/v1, kind: Widget, metadata: {name: greeting}, spec: {}}
expect:
  failure: value
  plan: []

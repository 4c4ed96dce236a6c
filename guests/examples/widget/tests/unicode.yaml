caseVersion: 1
name: any text arrives as it was written
objects:
  - apiVersion: bench.example.com/v1
    kind: Widget
    metadata: {name: greeting, namespace: shop}
    spec:
      value: &text "héllo 世界 🦀 \"quoted\" \\ \t\n\u2028\u0085\u007f\ufeff\0"
expect:
  settled:
    ConfigMap shop/greeting: {data: {value: *text}}
    Widget shop/greeting: {status: {observed: *text}}

caseVersion: 1
name: a Widget gets a ConfigMap, which is put back after an edit
files: [../example.yaml]
expect:
  settled:
    ConfigMap default/greeting: {data: {value: hello}}
    Widget default/greeting: {status: {observed: hello}}
steps:
  - patch:
      ConfigMap default/greeting: {data: {value: edited}}
    expect:
      settled:
        ConfigMap default/greeting: {data: {value: hello}}

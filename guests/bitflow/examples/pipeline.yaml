# One pod for each raw stream.
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: smooth
spec:
  type: one-to-one
  ingest:
    - {key: data, value: temp*}
    - {key: stage, value: raw, check: exact}
  outputs:
    - {name: out, url: "tcp://:9000", labels: {stage: smooth}}
  template:
    spec:
      containers:
        - name: smooth
          image: example.com/smooth:1
          args: ["--from={BITFLOW_SOURCE}", "--listen=:9000"]
---
# One pod for everything that `smooth` puts out.
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: report
spec:
  type: all-to-one
  ingest:
    - {key: stage, value: smooth}
  outputs:
    - {name: summary, url: "http://:8080/summary", labels: {stage: report}}
  template:
    spec:
      containers:
        - name: report
          image: example.com/report:1
          args: ["--from={BITFLOW_SOURCE}"]
---
# One pod that reads nothing.
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: clock
spec:
  type: singleton
  outputs:
    - {name: ticks, url: "tcp://:9000", labels: {data: time}}
  template:
    spec:
      containers:
        - name: clock
          image: example.com/clock:1

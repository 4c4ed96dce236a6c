apiVersion: bitflow.com/v1
kind: BitflowSource
metadata:
  name: boiler
  labels: {data: temperature, stage: raw, room: cellar}
spec:
  url: tcp://192.0.2.10:7000
---
apiVersion: bitflow.com/v1
kind: BitflowSource
metadata:
  name: freezer
  labels: {data: temperature, stage: raw, room: kitchen}
spec:
  url: tcp://192.0.2.11:7000

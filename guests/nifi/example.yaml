# Take an id out of `nodes` to scale down.
apiVersion: nifi.konpyutaika.com/v1
kind: NifiCluster
metadata:
  name: demo
  namespace: data
spec:
  nodes: [{id: 1}, {id: 2}, {id: 3}]
  service:
    headlessEnabled: true
  listenersConfig:
    internalListeners:
      - {name: http, type: http, containerPort: 8080}

apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {tier: web}}, data: {x: "1", z: "1"}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {x: "2"}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: other}}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: held
      finalizers: [example.com/old]
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: parent-uid, controller: true}]
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, uid: parent-uid}, spec: {replicas: 1}}
  - {apiVersion: v1, kind: Pod, metadata: {name: pod}}

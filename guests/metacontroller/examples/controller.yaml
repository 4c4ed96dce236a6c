apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: herd
spec:
  parentResource:
    apiVersion: demo.example.com/v1
    resource: herds
    revisionHistory:
      fieldPaths: [spec.template]
  childResources:
    - apiVersion: v1
      resource: pods
      updateStrategy:
        method: RollingRecreate
        statusChecks:
          conditions:
            - {type: Ready, status: "True"}
  hooks:
    sync:
      webhook:
        url: http://127.0.0.1:8080/sync

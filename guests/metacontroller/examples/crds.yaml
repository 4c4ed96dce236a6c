apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: herds.demo.example.com
spec:
  group: demo.example.com
  scope: Namespaced
  names: {kind: Herd, plural: herds}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}

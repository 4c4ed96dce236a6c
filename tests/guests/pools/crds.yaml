apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.test.example.com
spec:
  group: test.example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools, singular: pool}
  versions:
    # Objects are stored in the version that the policy does not read, so its watch needs the conversion.
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              properties:
                size: {type: integer, minimum: 0}
                tier: {type: string}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v2
      served: true
      storage: false
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [replicas]
              properties:
                replicas: {type: integer, minimum: 0}
                tier: {type: string}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}

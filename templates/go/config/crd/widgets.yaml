apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.my-policy.example.com
spec:
  group: my-policy.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, singular: widget}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Value, type: string, jsonPath: .spec.value}
        - {name: Observed, type: string, jsonPath: .status.observed}
        - {name: Error, type: string, jsonPath: .status.error}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [value]
              properties:
                value: {type: string, description: What the Widget's ConfigMap should hold.}
            status:
              type: object
              properties:
                observed: {type: string, description: What the ConfigMap holds.}
                error: {type: string, description: Why the ConfigMap cannot be written. Absent if all is well.}

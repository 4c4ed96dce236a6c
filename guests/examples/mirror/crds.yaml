apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mirrors.mirror.example.com
spec:
  group: mirror.example.com
  scope: Cluster
  names: {kind: Mirror, plural: mirrors, singular: mirror}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .spec.source.kind}
        - {name: Source, type: string, jsonPath: .spec.source.name}
        - {name: Copies, type: integer, jsonPath: .status.copies}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [source, namespaceSelector]
              properties:
                source:
                  type: object
                  description: What to copy. Its annotation mirror.example.com/allow must name this Mirror.
                  required: [kind, namespace, name]
                  properties:
                    kind: {type: string, enum: [Secret, ConfigMap]}
                    namespace: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                    name: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'}
                namespaceSelector:
                  type: string
                  minLength: 1
                  description: A label selector, as kubectl takes it, for the namespaces that get a copy.
            status:
              type: object
              properties:
                copies: {type: integer, description: How many namespaces hold a copy.}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string, format: date-time}

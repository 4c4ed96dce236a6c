apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gizmos.test.example.com
spec:
  group: test.example.com
  scope: Namespaced
  names: {kind: Gizmo, plural: gizmos}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, default: 1}
                note: {type: string}
                tags: {type: array, items: {type: string}}
                settings: {type: object, additionalProperties: {type: string}}
                selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      weight: {type: integer}
                routes:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [host, port]
                  items:
                    type: object
                    required: [host]
                    properties:
                      host: {type: string}
                      port: {type: integer, default: 80}
                      target: {type: string}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}

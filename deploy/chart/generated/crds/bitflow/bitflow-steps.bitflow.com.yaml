# Written by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bitflow-steps.bitflow.com
spec:
  group: bitflow.com
  names:
    kind: BitflowStep
    plural: bitflow-steps
    shortNames:
    - bst
    - bfst
    singular: bitflow-step
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.validationError
      name: ValidationError
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: One stage of a pipeline, run as pods that read the sources which it matches.
        properties:
          spec:
            properties:
              ingest:
                description: Tests of a source's labels, all of which must hold.
                items:
                  properties:
                    check:
                      description: wildcard (the default), exact, regex, present or absent.
                      type: string
                    key:
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  type: object
                type: array
              minResources:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: Accepted, and has no effect.
                type: object
              nodeLabels:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: For each key, the values that a node's label may have.
                type: object
              outputs:
                description: The streams that each pod offers. Each becomes a BitflowSource.
                items:
                  properties:
                    labels:
                      additionalProperties:
                        type: string
                      type: object
                    name:
                      type: string
                    url:
                      description: The pod's address replaces its host.
                      type: string
                  required:
                  - name
                  - url
                  - labels
                  type: object
                type: array
              scheduler:
                description: Schedulers to try before the configured ones, separated by commas.
                type: string
              template:
                description: A whole Pod, with metadata and spec.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              type:
                description: one-to-one (the default), all-to-one or singleton.
                type: string
            required:
            - template
            type: object
          status:
            properties:
              validationError:
                description: Why it is invalid or why a pod was refused. Empty if all is well.
                type: string
            required:
            - validationError
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

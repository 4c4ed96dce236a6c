apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bitflow-sources.bitflow.com
spec:
  group: bitflow.com
  scope: Namespaced
  names:
    kind: BitflowSource
    plural: bitflow-sources
    singular: bitflow-source
    shortNames: [bso, bfso]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: URL, type: string, jsonPath: .spec.url}
        - {name: ValidationError, type: string, jsonPath: .status.validationError}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A stream of data. Its labels say what the data is, and steps choose by them.
          type: object
          properties:
            spec:
              type: object
              required: [url]
              properties:
                url: {type: string, minLength: 1, description: Where to read the stream.}
            status:
              type: object
              required: [validationError]
              properties:
                validationError: {type: string, description: Why no step may read it. Empty if all is well.}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bitflow-steps.bitflow.com
spec:
  group: bitflow.com
  scope: Namespaced
  names:
    kind: BitflowStep
    plural: bitflow-steps
    singular: bitflow-step
    shortNames: [bst, bfst]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: ValidationError, type: string, jsonPath: .status.validationError}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One stage of a pipeline, run as pods that read the sources which it matches.
          type: object
          properties:
            spec:
              type: object
              required: [template]
              properties:
                type:
                  description: one-to-one (the default), all-to-one or singleton.
                  type: string
                ingest:
                  description: Tests of a source's labels, all of which must hold.
                  type: array
                  items:
                    type: object
                    required: [key]
                    properties:
                      key: {type: string}
                      value: {type: string}
                      check:
                        description: wildcard (the default), exact, regex, present or absent.
                        type: string
                outputs:
                  description: The streams that each pod offers. Each becomes a BitflowSource.
                  type: array
                  items:
                    type: object
                    required: [name, url, labels]
                    properties:
                      name: {type: string}
                      url: {type: string, description: The pod's address replaces its host.}
                      labels:
                        type: object
                        additionalProperties: {type: string}
                template:
                  description: A whole Pod, with metadata and spec.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                scheduler:
                  description: Schedulers to try before the configured ones, separated by commas.
                  type: string
                nodeLabels:
                  description: For each key, the values that a node's label may have.
                  type: object
                  additionalProperties:
                    type: array
                    items: {type: string}
                minResources:
                  description: Accepted, and has no effect.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
            status:
              type: object
              required: [validationError]
              properties:
                validationError: {type: string, description: Why it is invalid or why a pod was refused. Empty if all is well.}

# Written by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bitflow-sources.bitflow.com
spec:
  group: bitflow.com
  names:
    kind: BitflowSource
    plural: bitflow-sources
    shortNames:
    - bso
    - bfso
    singular: bitflow-source
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.url
      name: URL
      type: string
    - jsonPath: .status.validationError
      name: ValidationError
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: A stream of data. Its labels say what the data is, and steps choose by them.
        properties:
          spec:
            properties:
              url:
                description: Where to read the stream.
                minLength: 1
                type: string
            required:
            - url
            type: object
          status:
            properties:
              validationError:
                description: Why no step may read it. Empty if all is well.
                type: string
            required:
            - validationError
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

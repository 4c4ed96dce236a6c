# Written by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nificlusters.nifi.konpyutaika.com
spec:
  group: nifi.konpyutaika.com
  names:
    kind: NifiCluster
    plural: nificlusters
    singular: nificluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              clientType:
                enum:
                - tls
                - basic
                type: string
              controllerUserIdentity:
                type: string
              listenersConfig:
                properties:
                  clusterDomain:
                    type: string
                  internalListeners:
                    items:
                      properties:
                        containerPort:
                          format: int32
                          type: integer
                        type:
                          type: string
                      required:
                      - containerPort
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  sslSecrets:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  useExternalDNS:
                    type: boolean
                type: object
              nifiClusterTaskSpec:
                properties:
                  retryDurationMinutes:
                    type: integer
                type: object
              nifiControllerTemplate:
                type: string
              nodes:
                items:
                  properties:
                    id:
                      format: int32
                      type: integer
                  required:
                  - id
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              secretRef:
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                required:
                - name
                type: object
              service:
                properties:
                  headlessEnabled:
                    type: boolean
                  serviceTemplate:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              type:
                enum:
                - internal
                - external
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              nodesState:
                additionalProperties:
                  properties:
                    configurationState:
                      type: string
                    creationTime:
                      format: date-time
                      type: string
                    gracefulActionState:
                      properties:
                        TaskStarted:
                          type: string
                        actionState:
                          type: string
                        actionStep:
                          type: string
                        errorMessage:
                          type: string
                      required:
                      - actionState
                      - errorMessage
                      type: object
                    initClusterNode:
                      type: boolean
                    lastUpdatedTime:
                      format: date-time
                      type: string
                    podIsReady:
                      type: boolean
                  required:
                  - configurationState
                  - gracefulActionState
                  - initClusterNode
                  - podIsReady
                  type: object
                type: object
              state:
                type: string
            required:
            - state
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

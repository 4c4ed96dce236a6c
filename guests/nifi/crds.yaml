# The part of NiFiKop's NifiCluster that the policy uses. Where NiFiKop's own CRD is installed, keep that one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nificlusters.nifi.konpyutaika.com
spec:
  group: nifi.konpyutaika.com
  names: {kind: NifiCluster, plural: nificlusters, singular: nificluster}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                type: {type: string, enum: [internal, external]}
                nodes:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [id]
                    properties:
                      id: {type: integer, format: int32}
                nifiClusterTaskSpec:
                  type: object
                  properties:
                    retryDurationMinutes: {type: integer}
                service:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    headlessEnabled: {type: boolean}
                    serviceTemplate: {type: string}
                listenersConfig:
                  type: object
                  properties:
                    clusterDomain: {type: string}
                    useExternalDNS: {type: boolean}
                    sslSecrets: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    internalListeners:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required: [containerPort]
                        properties:
                          type: {type: string}
                          containerPort: {type: integer, format: int32}
                clientType: {type: string, enum: [tls, basic]}
                secretRef:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    namespace: {type: string}
                controllerUserIdentity: {type: string}
                nifiControllerTemplate: {type: string}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [state]
              properties:
                state: {type: string}
                nodesState:
                  type: object
                  additionalProperties:
                    type: object
                    required: [configurationState, gracefulActionState, initClusterNode, podIsReady]
                    properties:
                      configurationState: {type: string}
                      initClusterNode: {type: boolean}
                      podIsReady: {type: boolean}
                      creationTime: {type: string, format: date-time}
                      lastUpdatedTime: {type: string, format: date-time}
                      gracefulActionState:
                        type: object
                        required: [actionState, errorMessage]
                        properties:
                          actionState: {type: string}
                          actionStep: {type: string}
                          errorMessage: {type: string}
                          TaskStarted: {type: string}

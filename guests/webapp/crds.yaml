apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: webapps.demo.example.com
spec:
  group: demo.example.com
  scope: Namespaced
  names: {kind: WebApp, plural: webapps, singular: webapp}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Progressing")].reason'}
        - {name: Endpoint, type: string, jsonPath: .status.endpoint}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string, description: The container image. Not empty.}
                replicas: {type: integer, description: How many Pods to run. From 0 to 100; 1 if unset.}
                port: {type: integer, description: The port that the container listens on; 8080 if unset.}
                config:
                  type: object
                  description: The container's environment. A change rolls out new Pods.
                  additionalProperties: {type: string}
                suspend: {type: boolean, description: Leave the children as they are.}
            status:
              type: object
              properties:
                observedGeneration: {type: integer}
                readyReplicas: {type: integer}
                endpoint: {type: string, description: The Service's address inside the cluster.}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string, format: date-time}

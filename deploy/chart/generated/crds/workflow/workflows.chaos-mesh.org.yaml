# Written by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workflows.chaos-mesh.org
spec:
  group: chaos-mesh.org
  names:
    kind: Workflow
    plural: workflows
    shortNames:
    - wf
    singular: workflow
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.entry
      name: Entry
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accomplished")].status
      name: Accomplished
      type: string
    - jsonPath: .status.endTime
      name: Ended
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A tree of timed steps that inject faults.
        properties:
          spec:
            properties:
              entry:
                description: The template that runs first.
                type: string
              templates:
                items:
                  properties:
                    abortWithStatusCheck:
                      type: boolean
                    awsChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    azureChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    blockChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    children:
                      items:
                        type: string
                      type: array
                    conditionalBranches:
                      items:
                        properties:
                          expression:
                            type: string
                          target:
                            type: string
                        required:
                        - target
                        type: object
                      type: array
                    deadline:
                      description: How long the step may last from its own start, such as 90s or 1h30m.
                      type: string
                    dnsChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    gcpChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    httpChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    ioChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    jvmChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    kernelChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      type: string
                    networkChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    physicalmachineChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    podChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    schedule:
                      description: The spec of a Schedule, with its chaos spec under that kind's key.
                      properties:
                        concurrencyPolicy:
                          enum:
                          - Forbid
                          - Allow
                          type: string
                        historyLimit:
                          minimum: 1
                          type: integer
                        schedule:
                          type: string
                        startingDeadlineSeconds:
                          format: int64
                          minimum: 0
                          nullable: true
                          type: integer
                        type:
                          type: string
                      required:
                      - schedule
                      - type
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    statusCheck:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    stressChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    task:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    templateType:
                      description: Serial, Parallel, Suspend, Task, StatusCheck, Schedule or a chaos kind.
                      type: string
                    timeChaos:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  - templateType
                  type: object
                type: array
            required:
            - entry
            - templates
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    reason:
                      type: string
                    startTime:
                      format: date-time
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  type: object
                type: array
              endTime:
                format: date-time
                type: string
              entryNode:
                type: string
              startTime:
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

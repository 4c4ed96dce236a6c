# Written by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workflownodes.chaos-mesh.org
spec:
  group: chaos-mesh.org
  names:
    kind: WorkflowNode
    plural: workflownodes
    shortNames:
    - wfn
    singular: workflownode
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workflowName
      name: Workflow
      type: string
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accomplished")].status
      name: Accomplished
      type: string
    - jsonPath: .status.conditions[?(@.type=="DeadlineExceed")].status
      name: Expired
      type: string
    - jsonPath: .status.conditions[?(@.type=="Aborted")].status
      name: Aborted
      type: string
    - jsonPath: .spec.deadline
      name: Deadline
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One run of one template of a Workflow.
        properties:
          spec:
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
                format: date-time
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
                    default: Forbid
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
              startTime:
                format: date-time
                type: string
              statusCheck:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              stressChaos:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              task:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              templateName:
                type: string
              timeChaos:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              type:
                type: string
              workflowName:
                type: string
            required:
            - templateName
            - workflowName
            - type
            - startTime
            type: object
          status:
            properties:
              activeChildren:
                items:
                  properties:
                    name:
                      type: string
                  type: object
                type: array
              chaosResource:
                properties:
                  apiGroup:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                required:
                - kind
                - name
                type: object
              conditionalBranchesStatus:
                properties:
                  branches:
                    items:
                      properties:
                        evaluationResult:
                          type: string
                        target:
                          type: string
                      required:
                      - target
                      - evaluationResult
                      type: object
                    type: array
                  context:
                    items:
                      type: string
                    type: array
                type: object
              conditions:
                items:
                  properties:
                    reason:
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
              finishedChildren:
                items:
                  properties:
                    name:
                      type: string
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

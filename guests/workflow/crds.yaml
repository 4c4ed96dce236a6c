# For clusters without Chaos Mesh. Where it is installed, keep its CRDs: the field names are the same.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workflows.chaos-mesh.org
spec:
  group: chaos-mesh.org
  scope: Namespaced
  names: {kind: Workflow, plural: workflows, singular: workflow, shortNames: [wf]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Entry, type: string, jsonPath: .spec.entry}
        - {name: Accomplished, type: string, jsonPath: '.status.conditions[?(@.type=="Accomplished")].status'}
        - {name: Ended, type: date, jsonPath: .status.endTime}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A tree of timed steps that inject faults.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [entry, templates]
              properties:
                entry: {type: string, description: The template that runs first.}
                templates:
                  type: array
                  items:
                    type: object
                    required: [name, templateType]
                    properties:
                      name: {type: string}
                      templateType:
                        description: Serial, Parallel, Suspend, Task, StatusCheck, Schedule or a chaos kind.
                        type: string
                      deadline:
                        description: How long the step may last from its own start, such as 90s or 1h30m.
                        type: string
                      children: {type: array, items: {type: string}}
                      conditionalBranches:
                        type: array
                        items:
                          type: object
                          required: [target]
                          properties:
                            target: {type: string}
                            expression: {type: string}
                      abortWithStatusCheck: {type: boolean}
                      task: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      statusCheck: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      schedule:
                        description: The spec of a Schedule, with its chaos spec under that kind's key.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required: [schedule, type]
                        properties:
                          schedule: {type: string}
                          type: {type: string}
                          concurrencyPolicy: {type: string, enum: [Forbid, Allow]}
                          historyLimit: {type: integer, minimum: 1}
                          startingDeadlineSeconds: {type: integer, format: int64, minimum: 0, nullable: true}
                      awsChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      azureChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      blockChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      dnsChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      gcpChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      httpChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      ioChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      jvmChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      kernelChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      networkChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      physicalmachineChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      podChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      stressChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      timeChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                entryNode: {type: string}
                startTime: {type: string, format: date-time}
                endTime: {type: string, format: date-time}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status, reason]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      startTime: {type: string, format: date-time}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workflownodes.chaos-mesh.org
spec:
  group: chaos-mesh.org
  scope: Namespaced
  names: {kind: WorkflowNode, plural: workflownodes, singular: workflownode, shortNames: [wfn]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Workflow, type: string, jsonPath: .spec.workflowName}
        - {name: Type, type: string, jsonPath: .spec.type}
        - {name: Accomplished, type: string, jsonPath: '.status.conditions[?(@.type=="Accomplished")].status'}
        - {name: Expired, type: string, jsonPath: '.status.conditions[?(@.type=="DeadlineExceed")].status'}
        - {name: Aborted, type: string, jsonPath: '.status.conditions[?(@.type=="Aborted")].status'}
        - {name: Deadline, type: string, jsonPath: .spec.deadline, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One run of one template of a Workflow.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [templateName, workflowName, type, startTime]
              properties:
                templateName: {type: string}
                workflowName: {type: string}
                type: {type: string}
                startTime: {type: string, format: date-time}
                deadline: {type: string, format: date-time}
                children: {type: array, items: {type: string}}
                conditionalBranches:
                  type: array
                  items:
                    type: object
                    required: [target]
                    properties:
                      target: {type: string}
                      expression: {type: string}
                abortWithStatusCheck: {type: boolean}
                task: {type: object, x-kubernetes-preserve-unknown-fields: true}
                statusCheck: {type: object, x-kubernetes-preserve-unknown-fields: true}
                schedule:
                  description: The spec of a Schedule, with its chaos spec under that kind's key.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [schedule, type]
                  properties:
                    schedule: {type: string}
                    type: {type: string}
                    concurrencyPolicy: {type: string, enum: [Forbid, Allow], default: Forbid}
                    historyLimit: {type: integer, minimum: 1}
                    startingDeadlineSeconds: {type: integer, format: int64, minimum: 0, nullable: true}
                awsChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                azureChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                blockChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                dnsChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                gcpChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                httpChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                ioChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                jvmChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                kernelChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                networkChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                physicalmachineChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                podChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                stressChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
                timeChaos: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                activeChildren: {type: array, items: {type: object, properties: {name: {type: string}}}}
                finishedChildren: {type: array, items: {type: object, properties: {name: {type: string}}}}
                chaosResource:
                  type: object
                  required: [kind, name]
                  properties:
                    apiGroup: {type: string}
                    kind: {type: string}
                    name: {type: string}
                conditionalBranchesStatus:
                  type: object
                  properties:
                    context: {type: array, items: {type: string}}
                    branches:
                      type: array
                      items:
                        type: object
                        required: [target, evaluationResult]
                        properties:
                          target: {type: string}
                          evaluationResult: {type: string}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status, reason]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}

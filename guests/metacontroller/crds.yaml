apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllerrevisions.metacontroller.k8s.io
  annotations:
    # The API server demands this of every CRD in a group under k8s.io.
    api-approved.kubernetes.io: unapproved, shared with Metacontroller
spec:
  group: metacontroller.k8s.io
  scope: Namespaced
  names: {kind: ControllerRevision, plural: controllerrevisions, singular: controllerrevision}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: One version of a parent, and the children that a rolling update still keeps at it.
          type: object
          required: [parentPatch]
          properties:
            parentPatch:
              description: The parent's fields that have a history.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            children:
              type: array
              items:
                type: object
                required: [apiGroup, kind, names]
                properties:
                  apiGroup: {type: string}
                  kind: {type: string}
                  names: {type: array, items: {type: string}}

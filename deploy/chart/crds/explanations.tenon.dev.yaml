---
# Written by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    meta.helm.sh/release-name: tenon
    meta.helm.sh/release-namespace: tenon-system
  labels:
    app.kubernetes.io/managed-by: Helm
  name: explanations.tenon.dev
spec:
  group: tenon.dev
  names:
    kind: Explanation
    plural: explanations
    singular: explanation
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A short-lived request for an object's last passes. `tenon explain` creates,
          reads and deletes it.
        properties:
          spec:
            description: Which object the question is about.
            properties:
              controller:
                description: One of the policy's controllers. The default is all.
                maxLength: 63
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              key:
                description: The object, as NAMESPACE/NAME, or NAME if it is cluster-scoped.
                maxLength: 317
                minLength: 1
                type: string
              policy:
                description: The ReconcilePolicy's name.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              ttlSeconds:
                default: 60
                description: How long after seeing this request the host deletes it, answered or not.
                format: uint32
                maximum: 7200.0
                minimum: 1.0
                type: integer
            required:
            - key
            - policy
            type: object
            x-kubernetes-validations:
            - message: a request cannot be changed
              rule: self == oldSelf
          status:
            description: What the leader of the request's shard says.
            nullable: true
            properties:
              answer:
                description: The answer, packed for `tenon explain`.
                nullable: true
                type: string
              error:
                description: Why there will be no answer.
                nullable: true
                type: string
              waiting:
                description: The host will record the object's next pass.
                nullable: true
                type: boolean
            type: object
        required:
        - spec
        title: Explanation
        type: object
    served: true
    storage: true
    subresources:
      status: {}

# Written by `cargo xtask generate`.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reconcilepolicies.tenon.dev
spec:
  group: tenon.dev
  names:
    categories:
    - tenon
    kind: ReconcilePolicy
    plural: reconcilepolicies
    shortNames:
    - rp
    singular: reconcilepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.active.version
      name: Version
      type: string
    - jsonPath: .status.active.revision
      name: Revision
      type: string
    - jsonPath: .status.candidate.revision
      name: Candidate
      priority: 1
      type: string
    - jsonPath: .status.failingCount
      name: Failing
      type: integer
    - jsonPath: .status.pausedCount
      name: Paused
      priority: 1
      type: integer
    - jsonPath: .status.shard
      name: Shard
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A controller that Tenon runs as a sandboxed WebAssembly module. Editing it
          swaps it live.
        properties:
          metadata:
            properties:
              name:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
            type: object
          spec:
            description: A module, and the terms on which it runs.
            properties:
              clusters:
                description: Member clusters, for the kinds that the module declares for them.
                items:
                  description: A member cluster.
                  properties:
                    kubeconfigSecret:
                      description: >-
                        A Secret in the host's namespace, with a self-contained kubeconfig under the
                        key kubeconfig.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    name:
                      description: The name by which the module knows it.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - kubeconfigSecret
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              controllers:
                description: The module's controllers to run. The default is all.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 64
                type: array
              deletionPolicy:
                default: Block
                description: "What deleting this policy does while objects hold its finalizers: Block (run on until none does), Release (strip them) or Orphan (leave them)."
                enum:
                - Block
                - Release
                - Orphan
                type: string
              egress:
                description: The HTTP calls that the policy may make. The default is none.
                items:
                  description: One set of HTTP calls.
                  properties:
                    configMaps:
                      description: >-
                        The ConfigMaps whose certificate authorities these calls may trust, named in
                        the same way.
                      items:
                        maxLength: 317
                        minLength: 1
                        type: string
                      maxItems: 32
                      type: array
                    hosts:
                      description: Host names or addresses, in which * stands for any text.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                    methods:
                      description: The HTTP methods that may be used. The default is all.
                      items:
                        pattern: ^(GET|HEAD|OPTIONS|POST|PUT|PATCH|DELETE)$
                        type: string
                      maxItems: 7
                      type: array
                    pathPrefix:
                      description: Paths must start with these whole segments. The default is /.
                      maxLength: 1024
                      nullable: true
                      pattern: ^/
                      type: string
                    ports:
                      description: The ports that may be called. The default is 80 for http and 443 for https.
                      items:
                        format: int32
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                      maxItems: 16
                      type: array
                    readOnly:
                      description: >-
                        Says that these calls change nothing, so that a dry run, a diff and a revision
                        in shadow send their POSTs too. The rule then allows no PUT, PATCH or DELETE.
                      type: boolean
                    scheme:
                      description: http or https. The default is both.
                      nullable: true
                      pattern: ^https?$
                      type: string
                    secrets:
                      description: >-
                        The Secrets that these calls may use, each as NAME in the reconciled object's
                        namespace, or as NAMESPACE/NAME. A NAME may hold *.
                      items:
                        maxLength: 317
                        minLength: 1
                        type: string
                      maxItems: 32
                      type: array
                  required:
                  - hosts
                  type: object
                maxItems: 64
                type: array
              limits:
                description: What the policy may use.
                nullable: true
                properties:
                  concurrency:
                    description: Passes at once. The default is 16.
                    format: int32
                    maximum: 64.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  cpuPerPass:
                    description: CPU time for one pass, from 10ms to 1m. The default is 2s.
                    nullable: true
                    pattern: ^\b([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?([0-9]{1,6}ms)?$
                    type: string
                  deletesPerMinute:
                    description: >-
                      Deletions and evictions in any minute. Further ones wait, and 0 holds back all.
                      The default is 600.
                    format: int32
                    maximum: 1000000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  memory:
                    description: >-
                      Memory for one pass, from 1Mi to 2Gi. The default is what the module asks for,
                      or else 64Mi.
                    nullable: true
                    pattern: ^[0-9]{1,10}(Ki|Mi|Gi|k|M|G)?$
                    type: string
                type: object
              module:
                description: Where the module comes from.
                properties:
                  configMap:
                    description: An immutable ConfigMap in the host's namespace.
                    nullable: true
                    properties:
                      key:
                        description: The key under binaryData. Its value may be gzipped.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: The ConfigMap's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  file:
                    description: A file that the host has.
                    nullable: true
                    properties:
                      copy:
                        description: >-
                          The digest of a module that the active or the previous revision took from this
                          path. The host then runs its copy of that, whatever the file holds now. Any other
                          digest has no effect.
                        nullable: true
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      path:
                        description: >-
                          A path under the host's --module-dir. It is read for each generation of the
                          policy, and by each new leader.
                        maxLength: 512
                        minLength: 1
                        type: string
                    required:
                    - path
                    type: object
                  oci:
                    description: An artifact in an OCI registry.
                    nullable: true
                    properties:
                      pullSecret:
                        description: A Secret of type kubernetes.io/dockerconfigjson in the host's namespace.
                        maxLength: 253
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      ref:
                        description: >-
                          REGISTRY/NAME:TAG or REGISTRY/NAME@DIGEST. A tag is resolved when this field
                          changes, and no other edit follows it.
                        maxLength: 512
                        minLength: 1
                        type: string
                    required:
                    - ref
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give exactly one of oci, configMap and file
                  rule: "[has(self.oci), has(self.configMap), has(self.file)].exists_one(given, given)"
              namespaces:
                description: The namespaces that the policy works in. The default is all.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 256
                type: array
              rollout:
                description: How a new revision replaces the active one.
                nullable: true
                properties:
                  allowNewCalls:
                    description: >-
                      Whether the candidate may make mutating HTTP calls that the active revision
                      would not make. By default it waits for approval.
                    type: boolean
                  allowedDeletions:
                    description: >-
                      How many objects the candidate may delete, in all, that the active revision
                      would keep. The default is 0.
                    format: int32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  approved:
                    description: >-
                      A revision, as status names it, that may replace the active one at once, even
                      if it was rejected.
                    nullable: true
                    pattern: ^r[0-9a-f]{11}$
                    type: string
                  pause:
                    description: >-
                      The least time that the candidate spends in shadow and at each step. The
                      default is 1m for Canary, and none for Guarded.
                    nullable: true
                    pattern: ^\b([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?([0-9]{1,6}ms)?$
                    type: string
                  progressDeadline:
                    description: >-
                      How long a child that was healthy until the candidate changed it may go without
                      progress, before the candidate is rolled back. The default is 10m.
                    nullable: true
                    pattern: ^\b([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?([0-9]{1,6}ms)?$
                    type: string
                  steps:
                    description: >-
                      The percentages of the objects that the candidate acts on in turn, before all
                      of them. The default is 10 and 50.
                    items:
                      format: int32
                      maximum: 100.0
                      minimum: 1.0
                      type: integer
                    maxItems: 16
                    nullable: true
                    type: array
                  strategy:
                    description: "Guarded, the default: run in shadow, then act on a growing share of the objects, each until its changes have settled. Canary: the same, with a pause at each step. Manual: run in shadow until approved. Immediate: replace the active revision with no checks."
                    enum:
                    - Guarded
                    - Immediate
                    - Manual
                    - Canary
                    type: string
                type: object
              serve:
                description: Answer HTTP requests with the module's server export, on every replica.
                nullable: true
                properties:
                  issueCertificate:
                    description: >-
                      Serve HTTPS with a certificate that the host issues and renews, and fill in the
                      caBundle of the policy's webhooks. Apply what tenon webhooks prints first.
                    type: boolean
                  port:
                    description: A port that no other policy of the shard uses.
                    format: int32
                    maximum: 65535.0
                    minimum: 1024.0
                    type: integer
                  tlsSecret:
                    description: Serve HTTPS, with this Secret of type kubernetes.io/tls in the host's namespace.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - port
                type: object
                x-kubernetes-validations:
                - message: give tlsSecret or issueCertificate, not both
                  rule: "!(has(self.tlsSecret) && has(self.issueCertificate) && self.issueCertificate)"
              serviceAccountName:
                description: >-
                  The ServiceAccount, in the host's namespace, as which the policy reads and
                  writes. Never the host's own.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              settings:
                description: >-
                  The module's settings, checked against its schema. They are copied to status,
                  so keep secrets out.
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              state:
                default: Active
                description: >-
                  Active, DryRun (plan and log, but write nothing) or Paused. While a policy is
                  not Active, deletions wait on its finalizers.
                enum:
                - Active
                - DryRun
                - Paused
                type: string
            required:
            - module
            - serviceAccountName
            type: object
          status:
            default: {}
            description: What the host has made of the policy.
            nullable: true
            properties:
              active:
                description: >-
                  The last good revision. It runs, across restarts too, until another has
                  replaced it.
                nullable: true
                properties:
                  clusters:
                    description: Member clusters, for the kinds that the module declares for them.
                    items:
                      description: A member cluster.
                      properties:
                        kubeconfigSecret:
                          description: >-
                            A Secret in the host's namespace, with a self-contained kubeconfig under the
                            key kubeconfig.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        name:
                          description: The name by which the module knows it.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - kubeconfigSecret
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  controllers:
                    description: The module's controllers to run. The default is all.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                  digest:
                    description: The SHA-256 of the module.
                    type: string
                  egress:
                    description: The HTTP calls that the policy may make. The default is none.
                    items:
                      description: One set of HTTP calls.
                      properties:
                        configMaps:
                          description: >-
                            The ConfigMaps whose certificate authorities these calls may trust, named in
                            the same way.
                          items:
                            maxLength: 317
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                        hosts:
                          description: Host names or addresses, in which * stands for any text.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 32
                          minItems: 1
                          type: array
                        methods:
                          description: The HTTP methods that may be used. The default is all.
                          items:
                            pattern: ^(GET|HEAD|OPTIONS|POST|PUT|PATCH|DELETE)$
                            type: string
                          maxItems: 7
                          type: array
                        pathPrefix:
                          description: Paths must start with these whole segments. The default is /.
                          maxLength: 1024
                          nullable: true
                          pattern: ^/
                          type: string
                        ports:
                          description: The ports that may be called. The default is 80 for http and 443 for https.
                          items:
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                          maxItems: 16
                          type: array
                        readOnly:
                          description: >-
                            Says that these calls change nothing, so that a dry run, a diff and a revision
                            in shadow send their POSTs too. The rule then allows no PUT, PATCH or DELETE.
                          type: boolean
                        scheme:
                          description: http or https. The default is both.
                          nullable: true
                          pattern: ^https?$
                          type: string
                        secrets:
                          description: >-
                            The Secrets that these calls may use, each as NAME in the reconciled object's
                            namespace, or as NAMESPACE/NAME. A NAME may hold *.
                          items:
                            maxLength: 317
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                      required:
                      - hosts
                      type: object
                    maxItems: 64
                    type: array
                  generation:
                    description: The generation of the policy that it was made from.
                    format: int64
                    type: integer
                  limits:
                    description: What the policy may use.
                    properties:
                      concurrency:
                        description: Passes at once. The default is 16.
                        format: int32
                        maximum: 64.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      cpuPerPass:
                        description: CPU time for one pass, from 10ms to 1m. The default is 2s.
                        nullable: true
                        pattern: ^\b([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?([0-9]{1,6}ms)?$
                        type: string
                      deletesPerMinute:
                        description: >-
                          Deletions and evictions in any minute. Further ones wait, and 0 holds back all.
                          The default is 600.
                        format: int32
                        maximum: 1000000.0
                        minimum: 0.0
                        nullable: true
                        type: integer
                      memory:
                        description: >-
                          Memory for one pass, from 1Mi to 2Gi. The default is what the module asks for,
                          or else 64Mi.
                        nullable: true
                        pattern: ^[0-9]{1,10}(Ki|Mi|Gi|k|M|G)?$
                        type: string
                    type: object
                  module:
                    description: Where the module comes from.
                    properties:
                      configMap:
                        description: An immutable ConfigMap in the host's namespace.
                        nullable: true
                        properties:
                          key:
                            description: The key under binaryData. Its value may be gzipped.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The ConfigMap's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      file:
                        description: A file that the host has.
                        nullable: true
                        properties:
                          copy:
                            description: >-
                              The digest of a module that the active or the previous revision took from this
                              path. The host then runs its copy of that, whatever the file holds now. Any other
                              digest has no effect.
                            nullable: true
                            pattern: ^sha256:[0-9a-f]{64}$
                            type: string
                          path:
                            description: >-
                              A path under the host's --module-dir. It is read for each generation of the
                              policy, and by each new leader.
                            maxLength: 512
                            minLength: 1
                            type: string
                        required:
                        - path
                        type: object
                      oci:
                        description: An artifact in an OCI registry.
                        nullable: true
                        properties:
                          pullSecret:
                            description: A Secret of type kubernetes.io/dockerconfigjson in the host's namespace.
                            maxLength: 253
                            nullable: true
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          ref:
                            description: >-
                              REGISTRY/NAME:TAG or REGISTRY/NAME@DIGEST. A tag is resolved when this field
                              changes, and no other edit follows it.
                            maxLength: 512
                            minLength: 1
                            type: string
                        required:
                        - ref
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: give exactly one of oci, configMap and file
                      rule: "[has(self.oci), has(self.configMap), has(self.file)].exists_one(given, given)"
                  namespaces:
                    description: The namespaces that the policy works in. The default is all.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 256
                    type: array
                  revision:
                    description: Names the module's digest and the settings together.
                    type: string
                  serve:
                    description: Answer HTTP requests with the module's server export, on every replica.
                    nullable: true
                    properties:
                      issueCertificate:
                        description: >-
                          Serve HTTPS with a certificate that the host issues and renews, and fill in the
                          caBundle of the policy's webhooks. Apply what tenon webhooks prints first.
                        type: boolean
                      port:
                        description: A port that no other policy of the shard uses.
                        format: int32
                        maximum: 65535.0
                        minimum: 1024.0
                        type: integer
                      tlsSecret:
                        description: Serve HTTPS, with this Secret of type kubernetes.io/tls in the host's namespace.
                        maxLength: 253
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - port
                    type: object
                    x-kubernetes-validations:
                    - message: give tlsSecret or issueCertificate, not both
                      rule: "!(has(self.tlsSecret) && has(self.issueCertificate) && self.issueCertificate)"
                  serviceAccountName:
                    description: >-
                      The ServiceAccount, in the host's namespace, as which the policy reads and
                      writes. Never the host's own.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  settings:
                    description: >-
                      The module's settings, checked against its schema. They are copied to status,
                      so keep secrets out.
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: The version in the module's manifest.
                    type: string
                required:
                - digest
                - generation
                - module
                - revision
                - serviceAccountName
                - version
                type: object
              candidate:
                description: The revision that is being rolled out, or that was rejected.
                nullable: true
                properties:
                  actingSince:
                    description: When it began to act on objects.
                    format: date-time
                    nullable: true
                    type: string
                  clusters:
                    description: Member clusters, for the kinds that the module declares for them.
                    items:
                      description: A member cluster.
                      properties:
                        kubeconfigSecret:
                          description: >-
                            A Secret in the host's namespace, with a self-contained kubeconfig under the
                            key kubeconfig.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        name:
                          description: The name by which the module knows it.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - kubeconfigSecret
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  controllers:
                    description: The module's controllers to run. The default is all.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                  deleted:
                    description: How many of newDeletions it was allowed to make.
                    format: int64
                    type: integer
                  deletedHashes:
                    description: >-
                      Hashes of the objects that it was last allowed to delete, so that a new leader
                      counts none twice.
                    items:
                      type: string
                    type: array
                  differences:
                    description: The kinds of difference from the active revision, deletions first.
                    items:
                      description: >-
                        One way in which a candidate differs from the active revision. It holds no
                        values.
                      properties:
                        count:
                          description: For how many reconciled objects it does so.
                          format: int64
                          type: integer
                        fields:
                          description: The first few field paths, or for HTTP calls the URLs.
                          items:
                            type: string
                          type: array
                        objects:
                          description: The first few of those objects, as NAMESPACE/NAME or NAME.
                          items:
                            type: string
                          type: array
                        what:
                          description: What the candidate does, such as "changes Deployment".
                          type: string
                      required:
                      - count
                      - what
                      type: object
                    type: array
                  different:
                    description: Objects for which the two revisions make different writes or calls.
                    format: int64
                    type: integer
                  digest:
                    description: The SHA-256 of the module.
                    type: string
                  egress:
                    description: The HTTP calls that the policy may make. The default is none.
                    items:
                      description: One set of HTTP calls.
                      properties:
                        configMaps:
                          description: >-
                            The ConfigMaps whose certificate authorities these calls may trust, named in
                            the same way.
                          items:
                            maxLength: 317
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                        hosts:
                          description: Host names or addresses, in which * stands for any text.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 32
                          minItems: 1
                          type: array
                        methods:
                          description: The HTTP methods that may be used. The default is all.
                          items:
                            pattern: ^(GET|HEAD|OPTIONS|POST|PUT|PATCH|DELETE)$
                            type: string
                          maxItems: 7
                          type: array
                        pathPrefix:
                          description: Paths must start with these whole segments. The default is /.
                          maxLength: 1024
                          nullable: true
                          pattern: ^/
                          type: string
                        ports:
                          description: The ports that may be called. The default is 80 for http and 443 for https.
                          items:
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                          maxItems: 16
                          type: array
                        readOnly:
                          description: >-
                            Says that these calls change nothing, so that a dry run, a diff and a revision
                            in shadow send their POSTs too. The rule then allows no PUT, PATCH or DELETE.
                          type: boolean
                        scheme:
                          description: http or https. The default is both.
                          nullable: true
                          pattern: ^https?$
                          type: string
                        secrets:
                          description: >-
                            The Secrets that these calls may use, each as NAME in the reconciled object's
                            namespace, or as NAMESPACE/NAME. A NAME may hold *.
                          items:
                            maxLength: 317
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                      required:
                      - hosts
                      type: object
                    maxItems: 64
                    type: array
                  failed:
                    description: Objects on which only the candidate fails.
                    format: int64
                    type: integer
                  generation:
                    description: The generation of the policy that it was made from.
                    format: int64
                    type: integer
                  inconclusive:
                    description: Objects for which a call was withheld, a watch was down, or both revisions fail.
                    format: int64
                    type: integer
                  limits:
                    description: What the policy may use.
                    properties:
                      concurrency:
                        description: Passes at once. The default is 16.
                        format: int32
                        maximum: 64.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      cpuPerPass:
                        description: CPU time for one pass, from 10ms to 1m. The default is 2s.
                        nullable: true
                        pattern: ^\b([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?([0-9]{1,6}ms)?$
                        type: string
                      deletesPerMinute:
                        description: >-
                          Deletions and evictions in any minute. Further ones wait, and 0 holds back all.
                          The default is 600.
                        format: int32
                        maximum: 1000000.0
                        minimum: 0.0
                        nullable: true
                        type: integer
                      memory:
                        description: >-
                          Memory for one pass, from 1Mi to 2Gi. The default is what the module asks for,
                          or else 64Mi.
                        nullable: true
                        pattern: ^[0-9]{1,10}(Ki|Mi|Gi|k|M|G)?$
                        type: string
                    type: object
                  module:
                    description: Where the module comes from.
                    properties:
                      configMap:
                        description: An immutable ConfigMap in the host's namespace.
                        nullable: true
                        properties:
                          key:
                            description: The key under binaryData. Its value may be gzipped.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The ConfigMap's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      file:
                        description: A file that the host has.
                        nullable: true
                        properties:
                          copy:
                            description: >-
                              The digest of a module that the active or the previous revision took from this
                              path. The host then runs its copy of that, whatever the file holds now. Any other
                              digest has no effect.
                            nullable: true
                            pattern: ^sha256:[0-9a-f]{64}$
                            type: string
                          path:
                            description: >-
                              A path under the host's --module-dir. It is read for each generation of the
                              policy, and by each new leader.
                            maxLength: 512
                            minLength: 1
                            type: string
                        required:
                        - path
                        type: object
                      oci:
                        description: An artifact in an OCI registry.
                        nullable: true
                        properties:
                          pullSecret:
                            description: A Secret of type kubernetes.io/dockerconfigjson in the host's namespace.
                            maxLength: 253
                            nullable: true
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          ref:
                            description: >-
                              REGISTRY/NAME:TAG or REGISTRY/NAME@DIGEST. A tag is resolved when this field
                              changes, and no other edit follows it.
                            maxLength: 512
                            minLength: 1
                            type: string
                        required:
                        - ref
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: give exactly one of oci, configMap and file
                      rule: "[has(self.oci), has(self.configMap), has(self.file)].exists_one(given, given)"
                  namespaces:
                    description: The namespaces that the policy works in. The default is all.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 256
                    type: array
                  needsApproval:
                    description: What the candidate would do that it may do only once it is approved.
                    nullable: true
                    type: string
                  newDeletions:
                    description: Objects that only the candidate has wanted deleted.
                    format: int64
                    type: integer
                  pending:
                    description: Objects that have not been compared yet.
                    format: int64
                    type: integer
                  percent:
                    description: The share of the objects that it acts on, or did when it was rejected.
                    format: int32
                    type: integer
                  phase:
                    description: Shadow, Canary or Rejected.
                    enum:
                    - Shadow
                    - Canary
                    - Rejected
                    type: string
                  rehearsal:
                    description: >-
                      Whether it is being tried by a single dry run, because the active revision is
                      suspended or cannot be loaded.
                    type: boolean
                  rejection:
                    description: Why it was rejected.
                    nullable: true
                    type: string
                  revision:
                    description: Names the module's digest and the settings together.
                    type: string
                  rolloutHash:
                    description: A hash of spec.rollout. A rejection stands until that or the revision changes.
                    nullable: true
                    type: string
                  same:
                    description: Objects for which both revisions make the same writes and calls.
                    format: int64
                    type: integer
                  serve:
                    description: Answer HTTP requests with the module's server export, on every replica.
                    nullable: true
                    properties:
                      issueCertificate:
                        description: >-
                          Serve HTTPS with a certificate that the host issues and renews, and fill in the
                          caBundle of the policy's webhooks. Apply what tenon webhooks prints first.
                        type: boolean
                      port:
                        description: A port that no other policy of the shard uses.
                        format: int32
                        maximum: 65535.0
                        minimum: 1024.0
                        type: integer
                      tlsSecret:
                        description: Serve HTTPS, with this Secret of type kubernetes.io/tls in the host's namespace.
                        maxLength: 253
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - port
                    type: object
                    x-kubernetes-validations:
                    - message: give tlsSecret or issueCertificate, not both
                      rule: "!(has(self.tlsSecret) && has(self.issueCertificate) && self.issueCertificate)"
                  serviceAccountName:
                    description: >-
                      The ServiceAccount, in the host's namespace, as which the policy reads and
                      writes. Never the host's own.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  settings:
                    description: >-
                      The module's settings, checked against its schema. They are copied to status,
                      so keep secrets out.
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-preserve-unknown-fields: true
                  since:
                    description: When this stage began.
                    format: date-time
                    type: string
                  unhealthyHashes:
                    description: >-
                      Hashes of children that were unhealthy before it changed them, so that a new
                      leader does not wait for them.
                    items:
                      type: string
                    type: array
                  version:
                    description: The version in the module's manifest.
                    type: string
                  waitingFor:
                    description: "What keeps this stage from ending: a child that is not healthy yet, or an outage."
                    nullable: true
                    type: string
                  wasRejected:
                    description: Whether an earlier trial rejected this revision.
                    type: boolean
                required:
                - deleted
                - different
                - digest
                - failed
                - generation
                - inconclusive
                - module
                - newDeletions
                - pending
                - percent
                - phase
                - revision
                - same
                - serviceAccountName
                - since
                - version
                type: object
              claims:
                description: The finalizers that the policy may have put on objects.
                items:
                  description: A finalizer, and the objects that may hold it.
                  properties:
                    apiVersion:
                      description: The objects' apiVersion.
                      type: string
                    clusters:
                      description: The member clusters that such objects may be in too.
                      items:
                        type: string
                      type: array
                    finalizer:
                      description: The finalizer. A final * matches any ending.
                      type: string
                    kind:
                      description: The objects' kind.
                      type: string
                    namespaces:
                      description: The objects' namespaces. Empty for all.
                      items:
                        type: string
                      type: array
                  required:
                  - apiVersion
                  - finalizer
                  - kind
                  type: object
                type: array
              conditions:
                description: "Ready: the spec is what runs. Progressing: the host is working towards that. Degraded: something needs attention. Reconciling and Stalled: for kstatus, and absent while false."
                items:
                  description: One aspect of the policy's state.
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      description: For people.
                      type: string
                    observedGeneration:
                      description: The generation that it describes.
                      format: int64
                      type: integer
                    reason:
                      description: One word for programs.
                      type: string
                    status:
                      description: True or False. Stalled is Unknown while a problem may still pass.
                      type: string
                    type:
                      description: Ready, Progressing, Degraded, Reconciling or Stalled.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              converter:
                description: >-
                  A revision that is not active, and answers the conversions of versions that the
                  active one does not know.
                nullable: true
                properties:
                  clusters:
                    description: Member clusters, for the kinds that the module declares for them.
                    items:
                      description: A member cluster.
                      properties:
                        kubeconfigSecret:
                          description: >-
                            A Secret in the host's namespace, with a self-contained kubeconfig under the
                            key kubeconfig.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        name:
                          description: The name by which the module knows it.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - kubeconfigSecret
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  controllers:
                    description: The module's controllers to run. The default is all.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                  digest:
                    description: The SHA-256 of the module.
                    type: string
                  egress:
                    description: The HTTP calls that the policy may make. The default is none.
                    items:
                      description: One set of HTTP calls.
                      properties:
                        configMaps:
                          description: >-
                            The ConfigMaps whose certificate authorities these calls may trust, named in
                            the same way.
                          items:
                            maxLength: 317
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                        hosts:
                          description: Host names or addresses, in which * stands for any text.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 32
                          minItems: 1
                          type: array
                        methods:
                          description: The HTTP methods that may be used. The default is all.
                          items:
                            pattern: ^(GET|HEAD|OPTIONS|POST|PUT|PATCH|DELETE)$
                            type: string
                          maxItems: 7
                          type: array
                        pathPrefix:
                          description: Paths must start with these whole segments. The default is /.
                          maxLength: 1024
                          nullable: true
                          pattern: ^/
                          type: string
                        ports:
                          description: The ports that may be called. The default is 80 for http and 443 for https.
                          items:
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                          maxItems: 16
                          type: array
                        readOnly:
                          description: >-
                            Says that these calls change nothing, so that a dry run, a diff and a revision
                            in shadow send their POSTs too. The rule then allows no PUT, PATCH or DELETE.
                          type: boolean
                        scheme:
                          description: http or https. The default is both.
                          nullable: true
                          pattern: ^https?$
                          type: string
                        secrets:
                          description: >-
                            The Secrets that these calls may use, each as NAME in the reconciled object's
                            namespace, or as NAMESPACE/NAME. A NAME may hold *.
                          items:
                            maxLength: 317
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                      required:
                      - hosts
                      type: object
                    maxItems: 64
                    type: array
                  generation:
                    description: The generation of the policy that it was made from.
                    format: int64
                    type: integer
                  limits:
                    description: What the policy may use.
                    properties:
                      concurrency:
                        description: Passes at once. The default is 16.
                        format: int32
                        maximum: 64.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      cpuPerPass:
                        description: CPU time for one pass, from 10ms to 1m. The default is 2s.
                        nullable: true
                        pattern: ^\b([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?([0-9]{1,6}ms)?$
                        type: string
                      deletesPerMinute:
                        description: >-
                          Deletions and evictions in any minute. Further ones wait, and 0 holds back all.
                          The default is 600.
                        format: int32
                        maximum: 1000000.0
                        minimum: 0.0
                        nullable: true
                        type: integer
                      memory:
                        description: >-
                          Memory for one pass, from 1Mi to 2Gi. The default is what the module asks for,
                          or else 64Mi.
                        nullable: true
                        pattern: ^[0-9]{1,10}(Ki|Mi|Gi|k|M|G)?$
                        type: string
                    type: object
                  module:
                    description: Where the module comes from.
                    properties:
                      configMap:
                        description: An immutable ConfigMap in the host's namespace.
                        nullable: true
                        properties:
                          key:
                            description: The key under binaryData. Its value may be gzipped.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The ConfigMap's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      file:
                        description: A file that the host has.
                        nullable: true
                        properties:
                          copy:
                            description: >-
                              The digest of a module that the active or the previous revision took from this
                              path. The host then runs its copy of that, whatever the file holds now. Any other
                              digest has no effect.
                            nullable: true
                            pattern: ^sha256:[0-9a-f]{64}$
                            type: string
                          path:
                            description: >-
                              A path under the host's --module-dir. It is read for each generation of the
                              policy, and by each new leader.
                            maxLength: 512
                            minLength: 1
                            type: string
                        required:
                        - path
                        type: object
                      oci:
                        description: An artifact in an OCI registry.
                        nullable: true
                        properties:
                          pullSecret:
                            description: A Secret of type kubernetes.io/dockerconfigjson in the host's namespace.
                            maxLength: 253
                            nullable: true
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          ref:
                            description: >-
                              REGISTRY/NAME:TAG or REGISTRY/NAME@DIGEST. A tag is resolved when this field
                              changes, and no other edit follows it.
                            maxLength: 512
                            minLength: 1
                            type: string
                        required:
                        - ref
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: give exactly one of oci, configMap and file
                      rule: "[has(self.oci), has(self.configMap), has(self.file)].exists_one(given, given)"
                  namespaces:
                    description: The namespaces that the policy works in. The default is all.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 256
                    type: array
                  revision:
                    description: Names the module's digest and the settings together.
                    type: string
                  serve:
                    description: Answer HTTP requests with the module's server export, on every replica.
                    nullable: true
                    properties:
                      issueCertificate:
                        description: >-
                          Serve HTTPS with a certificate that the host issues and renews, and fill in the
                          caBundle of the policy's webhooks. Apply what tenon webhooks prints first.
                        type: boolean
                      port:
                        description: A port that no other policy of the shard uses.
                        format: int32
                        maximum: 65535.0
                        minimum: 1024.0
                        type: integer
                      tlsSecret:
                        description: Serve HTTPS, with this Secret of type kubernetes.io/tls in the host's namespace.
                        maxLength: 253
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - port
                    type: object
                    x-kubernetes-validations:
                    - message: give tlsSecret or issueCertificate, not both
                      rule: "!(has(self.tlsSecret) && has(self.issueCertificate) && self.issueCertificate)"
                  serviceAccountName:
                    description: >-
                      The ServiceAccount, in the host's namespace, as which the policy reads and
                      writes. Never the host's own.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  settings:
                    description: >-
                      The module's settings, checked against its schema. They are copied to status,
                      so keep secrets out.
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: The version in the module's manifest.
                    type: string
                required:
                - digest
                - generation
                - module
                - revision
                - serviceAccountName
                - version
                type: object
              failing:
                description: The first few objects that failed their last pass.
                items:
                  description: An object whose last pass failed.
                  properties:
                    controller:
                      description: The controller that failed on it.
                      type: string
                    message:
                      description: Why it failed, for people.
                      type: string
                    object:
                      description: NAMESPACE/NAME, or NAME.
                      type: string
                  required:
                  - controller
                  - message
                  - object
                  type: object
                type: array
              failingCount:
                description: How many objects failed their last pass.
                format: int64
                nullable: true
                type: integer
              history:
                description: The last few earlier revisions, newest first.
                items:
                  description: A revision that no longer runs.
                  properties:
                    digest:
                      description: The SHA-256 of the module.
                      type: string
                    module:
                      description: Where the module came from.
                      properties:
                        configMap:
                          description: An immutable ConfigMap in the host's namespace.
                          nullable: true
                          properties:
                            key:
                              description: The key under binaryData. Its value may be gzipped.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: The ConfigMap's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        file:
                          description: A file that the host has.
                          nullable: true
                          properties:
                            copy:
                              description: >-
                                The digest of a module that the active or the previous revision took from this
                                path. The host then runs its copy of that, whatever the file holds now. Any other
                                digest has no effect.
                              nullable: true
                              pattern: ^sha256:[0-9a-f]{64}$
                              type: string
                            path:
                              description: >-
                                A path under the host's --module-dir. It is read for each generation of the
                                policy, and by each new leader.
                              maxLength: 512
                              minLength: 1
                              type: string
                          required:
                          - path
                          type: object
                        oci:
                          description: An artifact in an OCI registry.
                          nullable: true
                          properties:
                            pullSecret:
                              description: A Secret of type kubernetes.io/dockerconfigjson in the host's namespace.
                              maxLength: 253
                              nullable: true
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                            ref:
                              description: >-
                                REGISTRY/NAME:TAG or REGISTRY/NAME@DIGEST. A tag is resolved when this field
                                changes, and no other edit follows it.
                              maxLength: 512
                              minLength: 1
                              type: string
                          required:
                          - ref
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of oci, configMap and file
                        rule: "[has(self.oci), has(self.configMap), has(self.file)].exists_one(given, given)"
                    revision:
                      description: Names the module's digest and the settings together.
                      type: string
                    settings:
                      description: Its settings.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    sharedSince:
                      description: When the revision that replaced it began to act, as a canary.
                      format: date-time
                      nullable: true
                      type: string
                    until:
                      description: When it was replaced.
                      format: date-time
                      type: string
                    version:
                      description: The version in the module's manifest.
                      type: string
                  required:
                  - digest
                  - module
                  - revision
                  - until
                  - version
                  type: object
                maxItems: 16
                type: array
              observedGeneration:
                default: 0
                description: The generation that the conditions describe. It is 0 until a host has reported.
                format: int64
                nullable: true
                type: integer
              paused:
                description: The first few paused objects, as NAMESPACE/NAME or NAME.
                items:
                  type: string
                type: array
              pausedCount:
                description: How many objects get no pass because they are annotated tenon.dev/paused.
                format: int64
                nullable: true
                type: integer
              pendingClaims:
                description: Claims that are being checked against other policies'.
                items:
                  description: A finalizer, and the objects that may hold it.
                  properties:
                    apiVersion:
                      description: The objects' apiVersion.
                      type: string
                    clusters:
                      description: The member clusters that such objects may be in too.
                      items:
                        type: string
                      type: array
                    finalizer:
                      description: The finalizer. A final * matches any ending.
                      type: string
                    kind:
                      description: The objects' kind.
                      type: string
                    namespaces:
                      description: The objects' namespaces. Empty for all.
                      items:
                        type: string
                      type: array
                  required:
                  - apiVersion
                  - finalizer
                  - kind
                  type: object
                type: array
              reach:
                description: What the active revision reconciles and may touch.
                nullable: true
                properties:
                  controllers:
                    default: []
                    description: The objects of each of its controllers.
                    items:
                      description: The objects of one controller.
                      properties:
                        annotationSelector:
                          description: The annotations that they have.
                          type: string
                        apiVersion:
                          description: The objects' apiVersion.
                          type: string
                        kind:
                          description: The objects' kind.
                          type: string
                        name:
                          description: The controller's name.
                          type: string
                        namespaced:
                          description: Whether they are in namespaces.
                          type: boolean
                        selector:
                          description: The labels that they have.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      - namespaced
                      type: object
                    type: array
                  rights:
                    default: []
                    description: The rights that its module asks for, for people.
                    items:
                      type: string
                    type: array
                type: object
              resolvedRefs:
                description: What tags in spec.module.oci.ref were resolved to, newest first.
                items:
                  description: A reference as the spec had it, and what it meant then.
                  properties:
                    current:
                      description: >-
                        Whether the spec has had this reference ever since. While it has, the tag is
                        not resolved again.
                      type: boolean
                    pinned:
                      description: The same artifact, by its digest.
                      type: string
                    ref:
                      description: The reference in the spec.
                      type: string
                  required:
                  - pinned
                  - ref
                  type: object
                type: array
              shard:
                description: >-
                  The shard whose leader runs the policy. Another shard takes it only once this
                  is empty, or that leader is gone.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: ReconcilePolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: passrecordings.tenon.dev
spec:
  group: tenon.dev
  names:
    kind: PassRecording
    plural: passrecordings
    singular: passrecording
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A short-lived request for one whole pass. Whoever may create it for a policy
          can read all that the policy reads, Secrets included.
        properties:
          spec:
            description: Which pass to record, and for whom.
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
              publicKey:
                description: A one-time X25519 public key, in base64, to which the answer is encrypted.
                maxLength: 44
                minLength: 44
                type: string
              ttlSeconds:
                default: 60
                description: How long after seeing this request the host deletes it, answered or not.
                format: uint32
                maximum: 7200.0
                minimum: 1.0
                type: integer
              wait:
                default: false
                description: Record the object's next pass, instead of causing one.
                type: boolean
            required:
            - key
            - policy
            - publicKey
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
        title: PassRecording
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: moduleparts.tenon.dev
spec:
  group: tenon.dev
  names:
    kind: ModulePart
    plural: moduleparts
    singular: modulepart
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.digest
      name: Digest
      type: string
    - jsonPath: .spec.parts
      name: Parts
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A part of the host's own copy of a module. Only the host writes and deletes
          these.
        properties:
          spec:
            description: A slice of a gzipped module.
            properties:
              data:
                description: This part's bytes, in base64.
                type: string
              digest:
                description: The SHA-256 of the whole module.
                type: string
              parts:
                description: How many parts the module has.
                format: int32
                type: integer
              proof:
                description: "In the first part: the OCI manifest and the signature with which the module was pulled."
                nullable: true
                type: string
            required:
            - data
            - digest
            - parts
            type: object
        required:
        - spec
        title: ModulePart
        type: object
    served: true
    storage: true

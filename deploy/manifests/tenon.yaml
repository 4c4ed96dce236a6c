# Written by `cargo xtask generate`.
apiVersion: v1
kind: Namespace
metadata:
  name: tenon-system
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "tenon-default"
  namespace: "tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tenon
      app.kubernetes.io/instance: "tenon"
      tenon.dev/shard: "default"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "tenon"
  namespace: "tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "tenon:tenon-system:tenon"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups:
    - tenon.dev
    resources:
    - reconcilepolicies
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - tenon.dev
    resources:
    - reconcilepolicies/status
    verbs:
    - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "tenon:tenon-system:tenon"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "tenon:tenon-system:tenon"
subjects:
  - kind: ServiceAccount
    name: "tenon"
    namespace: "tenon-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tenon:explain"
  namespace: "tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [tenon.dev]
    resources: ["explanations"]
    verbs: [create, get, delete]
  - apiGroups: [tenon.dev]
    resources: [reconcilepolicies/explain]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tenon:record"
  namespace: "tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [tenon.dev]
    resources: ["explanations","passrecordings"]
    verbs: [create, get, delete]
  - apiGroups: [tenon.dev]
    resources: [reconcilepolicies/explain, reconcilepolicies/record]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tenon:tenon-system:tenon"
  namespace: "tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - get
    - create
    - patch
  - apiGroups:
    - ""
    resources:
    - configmaps
    - secrets
    verbs:
    - get
  - apiGroups:
    - ""
    resources:
    - serviceaccounts
    verbs:
    - get
    - impersonate
  - apiGroups:
    - tenon.dev
    resources:
    - moduleparts
    verbs:
    - get
    - list
    - create
    - patch
    - delete
  - apiGroups:
    - tenon.dev
    resources:
    - explanations
    - passrecordings
    verbs:
    - list
    - watch
    - delete
  - apiGroups:
    - tenon.dev
    resources:
    - explanations/status
    - passrecordings/status
    verbs:
    - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tenon:tenon-system:tenon"
  namespace: "default"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
    - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "tenon:tenon-system:tenon"
  namespace: "tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "tenon:tenon-system:tenon"
subjects:
  - kind: ServiceAccount
    name: "tenon"
    namespace: "tenon-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "tenon:tenon-system:tenon"
  namespace: "default"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "tenon:tenon-system:tenon"
subjects:
  - kind: ServiceAccount
    name: "tenon"
    namespace: "tenon-system"
---
apiVersion: v1
kind: Service
metadata:
  name: "tenon-metrics"
  namespace: "tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  # Each replica has figures of its own.
  clusterIP: None
  selector:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "tenon-default"
  namespace: "tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: tenon
      app.kubernetes.io/instance: "tenon"
      tenon.dev/shard: "default"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: tenon
        app.kubernetes.io/name: tenon
        app.kubernetes.io/version: 0.1.0
        tenon.dev/shard: default
    spec:
      serviceAccountName: "tenon"
      enableServiceLinks: false
      # Passes in flight get 20 seconds.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tenon
              app.kubernetes.io/instance: "tenon"
              tenon.dev/shard: "default"
      containers:
        - name: tenon
          image: "registry.invalid/tenon:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - operator
            - --namespace=tenon-system
            - --module-dir=/usr/share/tenon/policies
            - "--image=registry.invalid/tenon:0.1.0"
            - "--serve-ip=0.0.0.0"
            - "--metrics-address=0.0.0.0:8080"
            - --lease-duration=15s
            - --cluster-domain=cluster.local
            - --log-format=json
          env:
            # Anyone may write to an emptyDir, so the host makes a private directory in it.
            - name: TENON_CACHE_DIR
              value: /var/cache/tenon/private
          ports:
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              cpu: "2"
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache/tenon}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "tenon-spec.tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [tenon.dev]
        apiVersions: ["*"]
        operations: ["CREATE","UPDATE"]
        resources: [reconcilepolicies]
  matchConditions:
    - name: changes-more-than-state
      expression: >-
        oldObject == null ||
        (object.metadata.?labels[?'tenon.dev/shard'].orValue('') == '' ? 'default' : object.metadata.labels['tenon.dev/shard']) !=
        (oldObject.metadata.?labels[?'tenon.dev/shard'].orValue('') == '' ? 'default' : oldObject.metadata.labels['tenon.dev/shard']) ||
        dyn(oldObject.spec).exists(key, key != 'state' && !(key in dyn(object.spec))) ||
        dyn(object.spec).exists(key, key != 'state' &&
        (!(key in dyn(oldObject.spec)) || dyn(object.spec)[key] != dyn(oldObject.spec)[key]))
  variables:
    - name: activeAccount
      expression: >-
        oldObject == null ? '' : oldObject.?status.?active.?serviceAccountName.orValue('')
    - name: members
      expression: >-
        object.spec.?clusters.orValue([]).map(member, member.kubeconfigSecret)
  validations:
    - expression: >-
        authorizer.group('').resource('serviceaccounts').namespace('tenon-system').name(object.spec.serviceAccountName).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on serviceaccounts named ' + object.spec.serviceAccountName + ' in the namespace tenon-system'
      reason: Forbidden
    # The active revision runs on as its own account, and deletionPolicy is carried out as that.
    - expression: >-
        !(variables.activeAccount != '') || authorizer.group('').resource('serviceaccounts').namespace('tenon-system').name(variables.activeAccount).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on serviceaccounts named ' + variables.activeAccount + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(object.?spec.?module.?oci.?pullSecret.hasValue()) || authorizer.group('').resource('secrets').namespace('tenon-system').name(object.spec.module.oci.pullSecret).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets named ' + object.spec.module.oci.pullSecret + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(object.?spec.?serve.?tlsSecret.hasValue()) || authorizer.group('').resource('secrets').namespace('tenon-system').name(object.spec.serve.tlsSecret).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets named ' + object.spec.serve.tlsSecret + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(size(variables.members) > 0) || authorizer.group('').resource('secrets').namespace('tenon-system').name(variables.members[0]).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets named ' + variables.members[0] + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(size(variables.members) > 1) || authorizer.group('').resource('secrets').namespace('tenon-system').name(variables.members[1]).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets named ' + variables.members[1] + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(size(variables.members) > 2) || authorizer.group('').resource('secrets').namespace('tenon-system').name(variables.members[2]).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets named ' + variables.members[2] + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(size(variables.members) > 3) || authorizer.group('').resource('secrets').namespace('tenon-system').name(variables.members[3]).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets named ' + variables.members[3] + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(size(variables.members) > 4) || authorizer.group('').resource('secrets').namespace('tenon-system').name(variables.members[4]).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets named ' + variables.members[4] + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(size(variables.members) > 5) || authorizer.group('').resource('secrets').namespace('tenon-system').name(variables.members[5]).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets named ' + variables.members[5] + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(size(variables.members) > 6) || authorizer.group('').resource('secrets').namespace('tenon-system').name(variables.members[6]).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets named ' + variables.members[6] + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(size(variables.members) > 7) || authorizer.group('').resource('secrets').namespace('tenon-system').name(variables.members[7]).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets named ' + variables.members[7] + ' in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(size(variables.members) > 8) || authorizer.group('').resource('secrets').namespace('tenon-system').check('use').allowed()
      messageExpression: >-
        'this needs the verb use on secrets (all of them) in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(size(object.spec.?egress.orValue([])) > 0) || authorizer.group('tenon.dev').resource('reconcilepolicies').subresource('egress').namespace('tenon-system').name(object.metadata.name).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on reconcilepolicies/egress named ' + object.metadata.name + ' of the group tenon.dev in the namespace tenon-system'
      reason: Forbidden
    - expression: >-
        !(object.spec.?serve.?port.hasValue()) || authorizer.group('tenon.dev').resource('ports').namespace('tenon-system').name(string(object.spec.serve.port)).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on ports named ' + string(object.spec.serve.port) + ' of the group tenon.dev in the namespace tenon-system'
      reason: Forbidden
    # The active revision moves too, and under another host its names stand for other accounts and Secrets.
    - expression: >-
        !(oldObject != null && (object.metadata.?labels[?'tenon.dev/shard'].orValue('') == '' ? 'default' : object.metadata.labels['tenon.dev/shard']) != (oldObject.metadata.?labels[?'tenon.dev/shard'].orValue('') == '' ? 'default' : oldObject.metadata.labels['tenon.dev/shard'])) || authorizer.group('tenon.dev').resource('reconcilepolicies').subresource('shard').namespace('tenon-system').name(object.metadata.name).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on reconcilepolicies/shard named ' + object.metadata.name + ' of the group tenon.dev in the namespace tenon-system'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "tenon-status.tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [tenon.dev]
        apiVersions: ["*"]
        operations: ["UPDATE"]
        resources: [reconcilepolicies/status]
  matchConditions:
    - name: is-ours
      expression: >-
        (object.metadata.?labels[?'tenon.dev/shard'].orValue('') == '' ? 'default' : object.metadata.labels['tenon.dev/shard']) in ["default"]
    - name: changes-a-revision
      expression: >-
        ['active', 'candidate', 'converter', 'history', 'resolvedRefs'].exists(key,
        dyn(object).?status[?key] != dyn(oldObject).?status[?key])
  validations:
    - expression: >-
        authorizer.group('').resource('serviceaccounts').namespace('tenon-system').check('impersonate').allowed()
      message: >-
        the revisions in status are what runs, so changing them needs the host's own right:
        the verb impersonate on serviceaccounts in the namespace tenon-system
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "tenon-explain.tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [tenon.dev]
        apiVersions: ["*"]
        operations: ["CREATE"]
        resources: [explanations]
  matchConditions:
    - name: is-ours
      expression: request.namespace == 'tenon-system'
  validations:
    - expression: >-
        authorizer.group('tenon.dev').resource('reconcilepolicies').subresource('explain').namespace('tenon-system').name(object.spec.policy).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on reconcilepolicies/explain named ' + object.spec.policy + ' of the group tenon.dev in the namespace tenon-system'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "tenon-record.tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [tenon.dev]
        apiVersions: ["*"]
        operations: ["CREATE"]
        resources: [passrecordings]
  matchConditions:
    - name: is-ours
      expression: request.namespace == 'tenon-system'
  validations:
    - expression: >-
        authorizer.group('tenon.dev').resource('reconcilepolicies').subresource('record').namespace('tenon-system').name(object.spec.policy).check('use').allowed()
      messageExpression: >-
        'this needs the verb use on reconcilepolicies/record named ' + object.spec.policy + ' of the group tenon.dev in the namespace tenon-system'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "tenon-spec.tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: "tenon-spec.tenon-system"
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "tenon-status.tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: "tenon-status.tenon-system"
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "tenon-explain.tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: "tenon-explain.tenon-system"
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "tenon-record.tenon-system"
  labels:
    app.kubernetes.io/name: tenon
    app.kubernetes.io/instance: "tenon"
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: "tenon-record.tenon-system"
  validationActions: [Deny]

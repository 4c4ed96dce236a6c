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

# Stand-ins that let the examples run without Chaos Mesh. They accept anything, and nothing acts on them.
# Do not apply them over Chaos Mesh's own CRDs.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podchaos.chaos-mesh.org
spec:
  group: chaos-mesh.org
  scope: Namespaced
  names: {kind: PodChaos, plural: podchaos, singular: podchaos}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: networkchaos.chaos-mesh.org
spec:
  group: chaos-mesh.org
  scope: Namespaced
  names: {kind: NetworkChaos, plural: networkchaos, singular: networkchaos}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stresschaos.chaos-mesh.org
spec:
  group: chaos-mesh.org
  scope: Namespaced
  names: {kind: StressChaos, plural: stresschaos, singular: stresschaos}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedules.chaos-mesh.org
spec:
  group: chaos-mesh.org
  scope: Namespaced
  names: {kind: Schedule, plural: schedules, singular: schedule}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: statuschecks.chaos-mesh.org
spec:
  group: chaos-mesh.org
  scope: Namespaced
  names: {kind: StatusCheck, plural: statuschecks, singular: statuscheck}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}

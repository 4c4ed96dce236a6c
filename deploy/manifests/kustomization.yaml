apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [crds.yaml, tenon.yaml]
images:
  - name: registry.invalid/tenon
    newName: registry.invalid/tenon # where you pushed the image

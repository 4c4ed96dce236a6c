# Asks a container whether the shop is quiet, and injects a fault only if it is.
apiVersion: chaos-mesh.org/v1alpha1
kind: Workflow
metadata:
  name: task
spec:
  entry: ask
  templates:
    - name: ask
      templateType: Task
      deadline: 240s
      task:
        container: {name: ask, image: busybox, command: [echo, quiet]}
      conditionalBranches:
        - {target: burn-cpu, expression: 'exitCode == 0 && stdout == "quiet"'}
        - {target: wait, expression: 'exitCode != 0 || stdout != "quiet"'}
    - name: burn-cpu
      templateType: StressChaos
      deadline: 20s
      stressChaos:
        mode: one
        selector: {labelSelectors: {app: shop}}
        stressors: {cpu: {workers: 2, load: 50}}
    - name: wait
      templateType: Suspend
      deadline: 20s

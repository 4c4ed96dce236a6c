# Three faults at once. Takes 40 seconds.
apiVersion: chaos-mesh.org/v1alpha1
kind: Workflow
metadata:
  name: parallel
spec:
  entry: main
  templates:
    - name: main
      templateType: Parallel
      deadline: 240s
      children: [burn-cpu, slow-network, kill-pods]
    - name: burn-cpu
      templateType: StressChaos
      deadline: 20s
      stressChaos:
        mode: one
        selector: {labelSelectors: {app: shop}}
        stressors: {cpu: {workers: 2, load: 50}}
    - name: slow-network
      templateType: NetworkChaos
      deadline: 20s
      networkChaos:
        action: delay
        mode: all
        selector: {labelSelectors: {app: shop}}
        delay: {latency: 150ms}
    - name: kill-pods
      templateType: Schedule
      deadline: 40s
      schedule:
        schedule: "@every 10s"
        concurrencyPolicy: Forbid
        type: PodChaos
        podChaos:
          action: pod-kill
          mode: one
          selector: {labelSelectors: {app: shop}}

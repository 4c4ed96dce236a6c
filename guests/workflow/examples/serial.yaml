# Three faults in turn, with pauses between them. Takes 95 seconds.
apiVersion: chaos-mesh.org/v1alpha1
kind: Workflow
metadata:
  name: serial
spec:
  entry: main
  templates:
    - name: main
      templateType: Serial
      deadline: 240s
      children: [burn-cpu, recover, slow-network, pause, kill-pods]
    - name: burn-cpu
      templateType: StressChaos
      deadline: 20s
      stressChaos:
        mode: one
        selector: {labelSelectors: {app: shop}}
        stressors: {cpu: {workers: 2, load: 50}}
    - name: recover
      templateType: Suspend
      deadline: 10s
    - name: slow-network
      templateType: NetworkChaos
      deadline: 20s
      networkChaos:
        action: delay
        mode: all
        selector: {labelSelectors: {app: shop}}
        delay: {latency: 150ms}
    - name: pause
      templateType: Suspend
      deadline: 5s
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

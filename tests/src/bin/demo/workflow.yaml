apiVersion: chaos-mesh.org/v1alpha1
kind: Workflow
metadata:
  name: game-day
spec:
  entry: game-day
  templates:
    - {name: game-day, templateType: Serial, deadline: 2m, children: [busy-cpu, bad-day, recover, last-straw]}
    - name: busy-cpu
      templateType: StressChaos
      deadline: 4s
      stressChaos: {mode: one, selector: {labelSelectors: {app: shop}}, stressors: {cpu: {workers: 2}}}
    - {name: bad-day, templateType: Parallel, children: [slow-network, failing-pod]}
    - name: slow-network
      templateType: NetworkChaos
      deadline: 6s
      networkChaos: {action: delay, mode: all, selector: {labelSelectors: {app: shop}}, delay: {latency: 40ms}}
    - name: failing-pod
      templateType: PodChaos
      deadline: 4s
      podChaos: {action: pod-failure, mode: one, selector: {labelSelectors: {app: shop}}}
    - {name: recover, templateType: Suspend, deadline: 2s}
    - name: last-straw
      templateType: StressChaos
      deadline: 3s
      stressChaos: {mode: all, selector: {labelSelectors: {app: shop}}, stressors: {memory: {workers: 1}}}

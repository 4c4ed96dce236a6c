# Slows the network for a minute, and stops early if the shop no longer answers. Chaos Mesh does the probing.
apiVersion: chaos-mesh.org/v1alpha1
kind: Workflow
metadata:
  name: status-check
spec:
  entry: main
  templates:
    - name: main
      templateType: Parallel
      children: [shop-answers, slow-network]
    - name: shop-answers
      templateType: StatusCheck
      deadline: 60s
      abortWithStatusCheck: true
      statusCheck:
        mode: Continuous
        type: HTTP
        intervalSeconds: 2
        failureThreshold: 3
        http:
          url: http://shop.default.svc/healthz
          method: GET
          criteria: {statusCode: "200"}
    - name: slow-network
      templateType: NetworkChaos
      deadline: 60s
      networkChaos:
        action: delay
        mode: all
        selector: {labelSelectors: {app: shop}}
        delay: {latency: 150ms}

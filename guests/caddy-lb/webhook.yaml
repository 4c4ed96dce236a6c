# Optional. Set the URL to the host's --serve address, and the bundle to the authority of its --serve-tls certificate.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: caddy-lb
webhooks:
  - name: caddy-lb.tenon.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    objectSelector:
      matchLabels:
        kusionstack.io/control: "true"
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
    clientConfig:
      url: https://tenon.example.com:8443/caddy-lb
      caBundle: "" # PEM, in base64

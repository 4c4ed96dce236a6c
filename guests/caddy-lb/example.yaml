# Caddy listens on port 18080, and spreads requests over port 8080 of the ready Pods labelled app=web.
apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    kusionstack.io/control: "true"
  annotations:
    tenon.dev/listen-port: "18080"
spec:
  selector:
    app: web
  ports:
    - port: 80
      targetPort: 8080

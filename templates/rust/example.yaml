apiVersion: my-policy.example.com/v1
kind: Widget
metadata:
  name: greeting
spec:
  value: hello

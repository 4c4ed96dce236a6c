apiVersion: demo.example.com/v1alpha1
kind: WebApp
metadata:
  name: blog
spec:
  image: nginx:1.27
  replicas: 2
  port: 80
  config:
    GREETING: hi

apiVersion: demo.example.com/v1
kind: Herd
metadata:
  name: goats
spec:
  replicas: 3
  selector:
    matchLabels: {herd: goats}
  template:
    metadata:
      labels: {herd: goats}
    spec:
      containers:
        - {name: goat, image: "example.com/goat:1"}

apiVersion: database.example.com/v1
kind: Database
metadata:
  name: shop
spec:
  version: "17.4"

caseVersion: 1
name: the finalizer is stored before the record is made
objects: [{apiVersion: shop.example.com/v1, kind: Site, metadata: {name: shop}, spec: {image: "web:1"}}]
http: [{method: GET, url: "http://registry.example.com/records/shop", status: 404}]
expect:
  plan:
    - call: GET http://registry.example.com/records/shop
    - patch: Site default/shop
      body: {metadata: {finalizers: [shop.example.com/record]}}
    - wakeAfter: 0s
---
caseVersion: 1
name: a terminal error is not retried
objects:
  - {apiVersion: shop.example.com/v1, kind: Site, metadata: {name: shop, finalizers: [shop.example.com/record]}, spec: {}}
expect: {plan: []}

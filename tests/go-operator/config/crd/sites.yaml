apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sites.shop.example.com
spec:
  group: shop.example.com
  scope: Namespaced
  names: {kind: Site, plural: sites, singular: site}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                image: {type: string}
                replicas: {type: integer, default: 1}
                port: {type: integer, default: 80}
                pages: {type: object, additionalProperties: {type: string}}
                backup: {type: string}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}

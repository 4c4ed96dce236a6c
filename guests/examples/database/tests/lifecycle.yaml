caseVersion: 1
name: a Database is ready once its Pod is, and then needs no write
files: [../example.yaml]
expect:
  settled:
    Database default/shop: {spec: {storage: 1Gi}, status: {version: "17.4", conditions: [{reason: Starting}]}}
    Secret default/shop-password: {}
    Service default/shop: {spec: {clusterIP: None}}
steps:
  - patch:
      StatefulSet default/shop: {status: {observedGeneration: 1, readyReplicas: 1, updatedReplicas: 1}}
    expect:
      settled:
        Database default/shop: {status: {conditions: [{type: Ready, status: "True"}]}}
  - advance: 1h
    expect:
      plan: []
---
caseVersion: 1
name: the version changes only after a migration that succeeds
files: [../example.yaml]
steps:
  - patch:
      Database default/shop: {spec: {version: "17.5", migration: SELECT $1}}
    expect:
      settled:
        Database default/shop: {status: {version: "17.4", conditions: [{reason: Migrating}]}}
        Job default/shop-migrate-781fbf3b65:
          spec: {template: {spec: {containers: [{image: "postgres:17.4", env: [{}, {}, {value: SELECT $$1}, {}]}]}}}
  - patch:
      Job default/shop-migrate-781fbf3b65: {status: {conditions: [{type: Failed, status: "True"}]}}
    expect:
      settled:
        Database default/shop: {status: {version: "17.4", conditions: [{reason: MigrationFailed}]}}
        StatefulSet default/shop: {spec: {template: {spec: {containers: [{image: "postgres:17.4"}]}}}}
  - patch:
      Database default/shop: {spec: {migration: SELECT 1}}
  - patch:
      Job default/shop-migrate-8e2aa4d0eb: {status: {conditions: [{type: Complete, status: "True"}]}}
    expect:
      settled:
        Database default/shop: {status: {version: "17.5"}}
        Job default/shop-migrate-781fbf3b65: null
        StatefulSet default/shop: {spec: {template: {spec: {containers: [{image: "postgres:17.5"}]}}}}
---
caseVersion: 1
name: a failed backup holds the Database, and the password and claim outlive it
files: [../example.yaml]
steps:
  - delete: [Database default/shop]
  - patch:
      Job default/shop-backup: {status: {conditions: [{type: Failed, status: "True"}]}}
    expect:
      settled:
        Database default/shop: {status: {conditions: [{reason: BackupFailed}]}}
        StatefulSet default/shop: {}
  - delete: [Job default/shop-backup]
  - patch:
      Job default/shop-backup: {status: {conditions: [{type: Complete, status: "True"}]}}
    expect:
      settled:
        Database default/shop: null
        StatefulSet default/shop: null
        PersistentVolumeClaim default/shop-backup: {}
        Secret default/shop-password: {}
---
caseVersion: 1
name: a version that never starts can be left, if there is nothing to migrate
files: [../example.yaml]
steps:
  - patch:
      Database default/shop: {spec: {version: "17.3", migration: ""}}
    expect:
      settled:
        StatefulSet default/shop: {spec: {template: {spec: {containers: [{image: "postgres:17.3"}]}}}}

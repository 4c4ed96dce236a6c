caseVersion: 1
name: the environment and the arguments come from the settings
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: settings}}]
settings: {env: {COLOUR: red}, args: [--greeting=hi]}
expect: {settled: {ConfigMap default/s: {data: {result: "[hi red 9:00AM true]"}}}}
---
caseVersion: 1
name: a variable that was read at build time is refused, not ignored
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: settings}}]
settings: {env: {READ_EARLY: late}}
expect: {failure: "READ_EARLY, which a package read as it was initialised"}
---
caseVersion: 1
name: an object that a predicate turns away is not reconciled
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: ignored}, spec: {act: settings}}]
expect: {plan: []}
---
caseVersion: 1
name: goroutines write side by side, and a list sees what they wrote
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: parallel}}]
expect: {settled: {ConfigMap default/s: {data: {result: "10"}}}}
---
caseVersion: 1
name: an error keeps the writes before it
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: fail}}]
expect: {failure: it went wrong, settled: {ConfigMap default/before: {}}}
---
caseVersion: 1
name: polling goes on in later passes
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: poll}}]
expect: {settled: {ConfigMap default/s: null}}
steps:
  - put: [{apiVersion: v1, kind: ConfigMap, metadata: {name: late, labels: {note: "yes"}}}]
  - advance: 1m
    expect: {settled: {ConfigMap default/s: {data: {result: "seen"}}}}
---
caseVersion: 1
name: a field that is no longer applied goes, and another writer's stays
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: apply, status: {a: 1, b: 2}}}]
expect: {settled: {Stunt default/s: {status: {a: 1, b: 2}}}}
steps:
  - patch: {Stunt default/s: {spec: {status: {a: null}}, status: {c: 3}}}
    expect: {settled: {Stunt default/s: {status: {a: null, b: 2, c: 3}}}}
---
caseVersion: 1
name: state that would be lost is named
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: state}}]
expect: {failure: "Reconcile changes Reconciler.count, and no state lasts"}
---
caseVersion: 1
name: a file is named
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: file}}]
expect: {failure: "uses /etc/token, and a module has no files"}
---
caseVersion: 1
name: a socket is named
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: socket}}]
expect: {failure: "connects to database.example.com, and a module has no sockets"}
---
caseVersion: 1
name: waiting for ever is named
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: block}}]
expect: {failure: "the code waits for a channel, a lock or a goroutine"}
---
caseVersion: 1
name: a missing right comes with its marker
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: right}}]
expect: {failure: "// +kubebuilder:rbac:groups=test.example.com,resources=stunts,verbs=delete"}
---
caseVersion: 1
name: a missing kind comes with its marker
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: kind}}]
expect: {failure: "// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch"}
---
caseVersion: 1
name: an undeclared finalizer comes with its marker
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: finalizer}}]
expect: {failure: "// +tenon:finalizer:groups=test.example.com,resources=stunts,name=s.example.com/late"}
---
caseVersion: 1
name: a dry run is refused, not carried out
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: dry}}]
expect: {failure: "a dry run cannot be made"}
---
caseVersion: 1
name: a change that the predicates turn away neither reconciles nor loses the timer
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: settings}}]
steps:
  - advance: 30m
    patch: {Stunt default/s: {metadata: {labels: {a: b}}}}
    expect: {settled: {ConfigMap default/s: {data: {result: "[hello  9:00AM true]"}}}}
  - advance: 45m
    expect: {settled: {ConfigMap default/s: {data: {result: "[hello  10:00AM true]"}}}}
---
caseVersion: 1
name: nor does it lose a retry
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: fail}}]
steps:
  - patch: {Stunt default/s: {metadata: {labels: {a: b}}}}
    delete: [ConfigMap default/before]
    expect: {failure: it went wrong, settled: {ConfigMap default/before: null}}
  - advance: 1m
    expect: {failure: it went wrong, settled: {ConfigMap default/before: {}}}
---
caseVersion: 1
name: a reconcile that pauses twice goes on inside its branch, with the same random values and the real UID
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: branch}}]
http: [{method: POST, url: "http://outside.example.com/made", status: 201}]
expect: {settled: {ConfigMap default/s: {data: {result: "[1 true 201 true]"}}}}
---
caseVersion: 1
name: a custom object's scale is read and written where its kind keeps it
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: stunts.test.example.com}
    spec:
      group: test.example.com
      scope: Namespaced
      names: {kind: Stunt, plural: stunts}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.count}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - apiVersion: test.example.com/v1
    kind: Stunt
    metadata: {name: s}
    spec: {act: scale, size: 3, replicas: 5}
    status: {count: 2, replicas: 9, pods: app=s}
expect: {settled: {Stunt default/s: {spec: {size: 5}}, ConfigMap default/s: {data: {result: "[5 2 app=s]"}}}}
---
caseVersion: 1
name: a scale that the object lacks is an error, and is not read as zero
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: scale, replicas: 3}}]
expect: {failure: "the Stunt s has no .spec.size"}
---
caseVersion: 1
name: a scale whose place is not known comes with its marker
objects:
  - {apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: unknown scale}}
  - {apiVersion: shop.example.com/v1, kind: Site, metadata: {name: shop, finalizers: [shop.example.com/record]}, spec: {}}
expect: {failure: "// +tenon:kind:apiVersion=shop.example.com/v1,kind=Site,resource=sites,specpath=PATH"}
---
caseVersion: 1
name: an index on the owner or a label finds both
objects:
  - {apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s, uid: u}, spec: {act: owner or label}}
  - {apiVersion: v1, kind: Secret, metadata: {name: a, ownerReferences: [{apiVersion: test.example.com/v1, kind: Stunt, name: s, uid: u, controller: true}]}}
  - {apiVersion: v1, kind: Secret, metadata: {name: b, labels: {stunt: s}}}
  - {apiVersion: v1, kind: Secret, metadata: {name: c}}
expect: {settled: {ConfigMap default/s: {data: {result: "2"}}}}
---
caseVersion: 1
name: an index on the owner alone reads no other object, not even one that would not decode
objects:
  - {apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s, uid: u}, spec: {act: owner}}
  - {apiVersion: v1, kind: Secret, metadata: {name: a, ownerReferences: [{apiVersion: test.example.com/v1, kind: Stunt, name: s, uid: u, controller: true}]}}
  - {apiVersion: v1, kind: Secret, metadata: {name: b}, immutable: perhaps}
expect: {settled: {ConfigMap default/s: {data: {result: "1"}}}}
---
caseVersion: 1
name: an index on the owner finds the children of another kind's object of the same name
objects:
  - {apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s, uid: u}, spec: {act: either owner}}
  - {apiVersion: v1, kind: Secret, metadata: {name: a, ownerReferences: [{apiVersion: test.example.com/v1, kind: Stunt, name: s, uid: u, controller: true}]}}
  - {apiVersion: v1, kind: Secret, metadata: {name: b, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: s, uid: v, controller: true}]}}
expect: {settled: {ConfigMap default/s: {data: {result: "2"}}}}
---
caseVersion: 1
name: an index on the owner's name finds namesakes in other namespaces
objects:
  - {apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s, uid: u}, spec: {act: owner anywhere}}
  - {apiVersion: v1, kind: Secret, metadata: {name: b, namespace: other, ownerReferences: [{apiVersion: test.example.com/v1, kind: Stunt, name: s, uid: v, controller: true}]}}
expect: {settled: {ConfigMap default/s: {data: {result: "1"}}}}
---
caseVersion: 1
name: a reconcile whose record is too large fails, and is not let past its sleep
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: too much}}]
steps: [{advance: 10s, expect: {failure: "more than 1 MiB", settled: {ConfigMap default/s: null}}}]
---
caseVersion: 1
name: code that cannot be replayed fails, and makes no call ahead of its writes
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: unrepeatable}}]
http: [{method: POST, url: "http://outside.example.com/made"}]
expect: {failure: "// +tenon:without=order", settled: {ConfigMap default/s: null}}
---
caseVersion: 1
name: a deletion before a pause is not made again
objects:
  - {apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: first}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {note: "yes"}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: {note: "yes"}}}
http: [{method: POST, url: "http://outside.example.com/deleted"}]
expect: {settled: {ConfigMap default/a: null, ConfigMap default/b: {}, ConfigMap default/s: {data: {result: a}}}}
---
caseVersion: 1
name: a poll times out when it would natively
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: timeout}}]
steps:
  - advance: 90s
    expect: {settled: {ConfigMap default/s: null}}
  - advance: 90s
    expect: {settled: {ConfigMap default/s: {data: {result: context deadline exceeded}}}}
---
caseVersion: 1
name: two field managers keep their fields on one child
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: managers}}]
steps:
  - patch: {Stunt default/s: {spec: {again: true}}}
    expect: {settled: {ConfigMap default/shared: {data: {a: "yes", b: "yes"}}}}
---
caseVersion: 1
name: a field selector that the API server would refuse deletes nothing
objects:
  - {apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: field}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {note: "yes"}}}
expect: {failure: "field label not supported: data.keep", settled: {ConfigMap default/a: {}}}
---
caseVersion: 1
name: a change does not cut a sleep short
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: sleep}}]
steps:
  - advance: 10m
    patch: {Stunt default/s: {metadata: {labels: {a: b}}}}
    expect: {settled: {ConfigMap default/s: null}}
  - advance: 10m
    expect: {settled: {ConfigMap default/s: {data: {result: rested}}}}
---
caseVersion: 1
name: a replay that does something else starts afresh
objects: [{apiVersion: test.example.com/v1, kind: Stunt, metadata: {name: s}, spec: {act: diverge}}]
steps:
  - advance: 1s
    expect: {settled: {ConfigMap default/s: {data: {result: started afresh with 1}}}}

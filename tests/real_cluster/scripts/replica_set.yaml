name: a ReplicaSet scales up and down, and replaces deleted pods
steps:
  - {create: rs/web}
  - {patch: rs/web, with: {spec: {replicas: 5}}}
  - {patch: rs/web, with: {spec: {replicas: 2}}}
  - {delete: pods}
---
name: a ReplicaSet adopts a matching pod and releases one that no longer matches
steps:
  - {create: pod/stray}
  - {create: rs/web}
  - {patch: pod/stray, with: {metadata: {labels: {app: other}}}}
---
name: a ReplicaSet sheds pods that are pending or unready first
steps:
  - {create: pod/good}
  - {create: pod/unready, with: {spec: {containers: [{name: main, image: never-ready}]}}}
  - {create: pod/pending, with: {spec: {nodeSelector: {no: where}}}}
  - {create: rs/web}
  - {patch: rs/web, with: {spec: {replicas: 2}}}
  - {patch: rs/web, with: {spec: {replicas: 1}}}
---
name: a ReplicaSet sheds the cheapest pod first
steps:
  - {create: pod/dear, with: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "5"}}}}
  - {create: pod/cheap, with: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "-5"}}}}
  - {create: rs/web, with: {spec: {replicas: 1}}}
---
name: a ReplicaSet reports pods that it may not create
steps:
  - {create: rs/web, with: {spec: {template: {spec: {priorityClassName: missing}}}}}
  - {patch: rs/web, with: {spec: {template: {spec: {priorityClassName: null}}}}}
---
name: a ReplicaSet counts a pod as available only after minReadySeconds
steps:
  - {create: rs/web, with: {spec: {minReadySeconds: 3000}}}
  - {patch: rs/web, with: {spec: {minReadySeconds: 2}}}

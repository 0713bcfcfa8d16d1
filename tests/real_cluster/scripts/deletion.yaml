name: deleting a Deployment in the background takes all that it made
steps:
  - {create: deploy/web}
  - {delete: deploy/web}
---
name: deleting a Deployment in the foreground waits for its pods
steps:
  - {create: deploy/web, with: {spec: {template: {metadata: {finalizers: [example.com/hold]}}}}}
  - {delete: deploy/web, with: Foreground}
  - {patch: pods, with: {metadata: {finalizers: null}}}
---
name: what a Deployment leaves as orphans, its successor adopts
steps:
  - {create: deploy/web}
  - {delete: deploy/web, with: Orphan}
  - {create: deploy/web}
---
name: what a StatefulSet leaves as orphans, its successor adopts
steps:
  - {create: sts/web}
  - {delete: sts/web, with: Orphan}
  - {create: sts/web}
---
name: an object whose owner never was is collected
steps:
  - {create: cm/lost, with: {metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: none, uid: "1"}]}}}
  - {create: cm/kept, with: {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Unknown, name: none, uid: "2"}]}}}
  - {delete: sa/default}
---
name: a namespace loses its pods before anything else, and waits for finalizers
steps:
  - {create: pod/held, with: {metadata: {finalizers: [example.com/hold]}}, seconds: 0}
  - {create: cm/held, with: {metadata: {finalizers: [example.com/hold]}}}
  - {delete: namespace}
  - {patch: pod/held, with: {metadata: {finalizers: null}}}
  - {patch: cm/held, with: {metadata: {finalizers: null}}}

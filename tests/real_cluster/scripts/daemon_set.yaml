name: a DaemonSet updates one node at a time
order: [Ready, Deleted]
steps:
  - {create: ds/web}
  - {setImage: ds/web, with: two}
  - {delete: pods, seconds: 0}
  - {delete: ds/web}
---
name: a DaemonSet with a surge readies each new pod before it deletes the old one
order: [Ready, Deleted]
steps:
  - {create: ds/web, with: {spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}}
  - {setImage: ds/web, with: two}
---
name: a DaemonSet sticks on a broken image and recovers
steps:
  - {create: ds/web, with: {spec: {template: {spec: {nodeSelector: {kubernetes.io/hostname: node-2}}}}}}
  - {setImage: ds/web, with: never-ready}
  - {setImage: ds/web, with: one}
---
name: a DaemonSet that updates on delete waits to be asked
steps:
  - {create: ds/web, with: {spec: {updateStrategy: {type: OnDelete}}}}
  - {setImage: ds/web, with: two}
  - {delete: pods}
---
name: a DaemonSet follows nodes as they come, are labelled, cordoned and tainted
alone: true
steps:
  - {create: ds/web, with: {spec: {template: {spec: {nodeSelector: {role: edge}}}}}}
  - {patch: nodes, with: {metadata: {labels: {role: edge}}}}
  - {create: node/new, with: {metadata: {labels: {role: edge}}, spec: {unschedulable: true}}}
  - {patch: node/node-1, with: {metadata: {labels: {role: core}}}}
  - {patch: node/node-2, with: {spec: {taints: [{key: a, effect: NoSchedule}]}}, seconds: 0}
  # The real controller counts a misscheduled pod only when something else wakes it.
  - {patch: ds/web, with: {spec: {minReadySeconds: 1}}}

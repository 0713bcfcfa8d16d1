name: a NoExecute taint evicts pods as their tolerations run out
alone: true
order: [Deleted]
steps:
  - {create: pod/at-once, with: {spec: {nodeName: node-1}}, seconds: 0}
  - {create: pod/soon, with: {spec: {nodeName: node-1, tolerations: [{key: bad, operator: Exists, effect: NoExecute, tolerationSeconds: 4}]}}, seconds: 0}
  - {create: pod/never, with: {spec: {nodeName: node-1, tolerations: [{key: bad, operator: Exists}]}}}
  - {patch: node/node-1, with: {spec: {taints: [{key: bad, effect: NoExecute}]}}}
---
name: a node is tainted by its conditions and its cordon
alone: true
steps:
  - {create: pod/web, with: {spec: {nodeName: node-2}}}
  - {patch: node/node-1, with: {spec: {unschedulable: true}}}
  - {patchStatus: node/node-3, with: {status: {conditions: [{type: DiskPressure, status: "True"}]}}}
  - {patchStatus: node/node-1, with: {status: {conditions: [{type: Ready, status: "False"}]}}}
  - {patchStatus: node/node-1, with: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - {patch: node/node-1, with: {spec: {unschedulable: false}}}
---
name: the pods of a deleted node are failed and collected
alone: true
slow: true
steps:
  - {create: pod/held, with: {metadata: {finalizers: [example.com/hold]}, spec: {nodeName: node-1}}, seconds: 0}
  - {create: pod/plain, with: {spec: {nodeName: node-1}}}
  - {delete: node/node-1, seconds: 90}

name: a Deployment rolls out, scales and rolls back
steps:
  - {create: deploy/web}
  - {setImage: deploy/web, with: two}
  - {patch: deploy/web, with: {spec: {replicas: 5}}}
  - {setImage: deploy/web, with: one}
---
name: a Deployment with a surge of one readies each new pod before it deletes an old one
order: [Ready, Deleted]
steps:
  - {create: deploy/web, with: {spec: {strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}}
  - {setImage: deploy/web, with: two}
---
name: a Deployment without surge readies each new pod before it deletes the next old one
order: [Ready, Deleted]
steps:
  - {create: deploy/web, with: {spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}}}
  - {setImage: deploy/web, with: two}
---
name: a Deployment that recreates stops every old pod first
order: [Created, Finished]
steps:
  - {create: deploy/web, with: {spec: {strategy: {type: Recreate}}}}
  - {setImage: deploy/web, with: two}
---
name: a Deployment sticks on a broken image, scales in proportion, and recovers
steps:
  - {create: deploy/web, with: {spec: {replicas: 10, strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}}}}
  - {setImage: deploy/web, with: never-ready}
  - {patch: deploy/web, with: {spec: {replicas: 15}}}
  - {setImage: deploy/web, with: two}
---
name: a Deployment misses its progress deadline and then makes up for it
steps:
  - {create: deploy/web, with: {spec: {progressDeadlineSeconds: 8}}}
  - {setImage: deploy/web, with: never-ready}
  - {setImage: deploy/web, with: two}
---
name: a paused Deployment scales but does not roll
steps:
  - {create: deploy/web}
  - {patch: deploy/web, with: {spec: {paused: true}}}
  - {setImage: deploy/web, with: two}
  - {patch: deploy/web, with: {spec: {replicas: 4}}}
  - {patch: deploy/web, with: {spec: {paused: false}}}
---
name: a Deployment keeps only as much history as it is told to
steps:
  - {create: deploy/web, with: {spec: {replicas: 1, revisionHistoryLimit: 1}}}
  - {setImage: deploy/web, with: two}
  - {setImage: deploy/web, with: three}
---
name: a Deployment passes on its annotations and minReadySeconds, and scales to zero
steps:
  - {create: deploy/web, with: {metadata: {annotations: {kubernetes.io/change-cause: first}}}}
  - {patch: deploy/web, with: {metadata: {annotations: {team: shop}}, spec: {minReadySeconds: 1}}}
  - {patch: deploy/web, with: {spec: {replicas: 0}}}
  - {setImage: deploy/web, with: two}
---
name: a Deployment shows that its pods may not be created
steps:
  - {create: deploy/web, with: {spec: {template: {spec: {priorityClassName: missing}}}}}
---
name: a Deployment waits with pods that cannot be scheduled or mounted
steps:
  - {create: deploy/web, with: {spec: {template: {spec: {volumes: [{name: conf, configMap: {name: conf}}]}}}}}
  - {create: cm/conf}
  - {patch: deploy/web, with: {spec: {template: {spec: {nodeSelector: {no: where}}}}}}

name: a StatefulSet starts, updates and stops its pods in order
order: [Created, Ready, Deleted, Gone]
steps:
  - {create: sts/web}
  - {setImage: sts/web, with: two}
  - {patch: sts/web, with: {spec: {replicas: 1}}}
  - {setImage: sts/web, with: one}
---
name: a parallel StatefulSet does not wait for its pods
steps:
  - {create: sts/web, with: {spec: {podManagementPolicy: Parallel, template: {spec: {containers: [{name: main, image: never-ready}]}}}}}
  - {patch: sts/web, with: {spec: {replicas: 1}}}
  - {setImage: sts/web, with: two}
---
name: a parallel StatefulSet still updates one pod at a time
order: [Deleted, Gone]
steps:
  - {create: sts/web, with: {spec: {podManagementPolicy: Parallel}}}
  - {setImage: sts/web, with: two}
---
name: a StatefulSet keeps the pods below its partition at the old revision
order: [Created, Deleted]
steps:
  - {create: sts/web, with: {spec: {updateStrategy: {rollingUpdate: {partition: 2}}}}}
  - {setImage: sts/web, with: two}
  - {delete: pod/web-0}
  - {patch: sts/web, with: {spec: {updateStrategy: {rollingUpdate: {partition: 0}}}}}
---
name: a StatefulSet sticks on a broken pod until someone deletes it
order: [Created, Ready, Deleted]
steps:
  - {create: sts/web}
  - {setImage: sts/web, with: never-ready}
  - {setImage: sts/web, with: two}
  - {delete: pod/web-2}
---
name: a StatefulSet does not go past a pod that is not ready
order: [Created, Deleted]
steps:
  - {create: sts/web, with: {spec: {template: {spec: {containers: [{name: main, image: never-ready}]}}}}}
  - {patch: sts/web, with: {spec: {replicas: 0}}}
---
name: a StatefulSet that updates on delete waits to be asked
steps:
  - {create: sts/web, with: {spec: {updateStrategy: {type: OnDelete}}}}
  - {setImage: sts/web, with: two}
  - {delete: pod/web-1}
  - {delete: pods}
---
name: a StatefulSet moves to other ordinals
order: [Created, Deleted]
steps:
  - {create: sts/web, with: {spec: {replicas: 2, ordinals: {start: 5}}}}
  - {patch: sts/web, with: {spec: {ordinals: {start: 6}}}}
---
name: a StatefulSet replaces a failed pod, and trims its history
steps:
  - {create: sts/web, with: {spec: {replicas: 1, revisionHistoryLimit: 1, minReadySeconds: 1}}}
  - {patchStatus: pod/web-0, with: {status: {phase: Failed}}}
  - {setImage: sts/web, with: two}
  - {setImage: sts/web, with: three}
---
name: a StatefulSet keeps its claims by default
alone: true
steps:
  - {create: pv/a, seconds: 0}
  - {create: pv/b, with: {spec: {capacity: {storage: 3Gi}}}}
  - create: sts/web
    with:
      spec:
        replicas: 2
        volumeClaimTemplates:
          - metadata: {name: data}
            spec: {storageClassName: manual, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - {patch: sts/web, with: {spec: {replicas: 1}}}
  - {delete: sts/web}
---
name: a StatefulSet deletes its claims as its retention policy says
alone: true
steps:
  - {create: pv/a, seconds: 0}
  - {create: pv/b, with: {spec: {capacity: {storage: 3Gi}}}}
  - create: sts/web
    with:
      spec:
        replicas: 2
        persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}
        volumeClaimTemplates:
          - metadata: {name: data}
            spec: {storageClassName: manual, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - {patch: sts/web, with: {spec: {replicas: 1}}}
  - {patch: sts/web, with: {spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}}}}
  - {patch: sts/web, with: {spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}}
  - {delete: sts/web}

name: a claim binds the smallest volume that fits, and is protected while in use
alone: true
steps:
  - {create: pv/small, with: {spec: {capacity: {storage: 1Gi}}}, seconds: 0}
  - {create: pv/large, with: {spec: {capacity: {storage: 9Gi}}}, seconds: 0}
  - {create: pv/fitting, with: {spec: {capacity: {storage: 3Gi}}}}
  - {create: pvc/data}
  - {create: pod/db, with: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}
  - {delete: pvc/data}
  - {delete: pv/fitting}
  - {delete: pod/db}
---
name: a claim waits for its first consumer and takes a volume on that node
alone: true
steps:
  - {create: storageclass/manual, with: {volumeBindingMode: WaitForFirstConsumer}, seconds: 0}
  - create: pv/on-2
    with: {spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-2]}]}]}}}}
  - {create: pvc/data}
  - {create: pod/elsewhere, with: {spec: {nodeSelector: {kubernetes.io/hostname: node-1}, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}
  - {delete: pod/elsewhere}
  - {create: pod/db, with: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}
---
name: a pod with an ephemeral volume gets a claim of its own
steps:
  - create: pod/db
    with:
      spec:
        volumes:
          - name: scratch
            ephemeral: {volumeClaimTemplate: {spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
  - {delete: pod/db}

apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata: {name: db}
spec:
  terminationPolicy: Delete
  componentSpecs:
    - {name: mysql, componentDef: mysql, replicas: 2}

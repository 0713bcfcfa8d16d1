# Its pods are db-mysql-0, db-mysql-1 and, for `big`, db-mysql-2.
apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata: {name: db}
spec:
  terminationPolicy: Delete
  componentSpecs:
    - name: mysql
      componentDef: mysql
      replicas: 3
      flatInstanceOrdinal: true
      instances: [{name: big, replicas: 1}]

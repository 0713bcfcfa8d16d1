# It sets no requests, so the server gives each new pod requests that equal the limits.
apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata: {name: db}
spec:
  terminationPolicy: Delete
  componentSpecs:
    - name: mysql
      componentDef: mysql
      replicas: 2
      resources: {limits: {cpu: 500m, memory: 512Mi}}

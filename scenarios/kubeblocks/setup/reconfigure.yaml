apiVersion: operations.kubeblocks.io/v1alpha1
kind: OpsRequest
metadata: {name: reconfigure}
spec:
  clusterName: db
  type: Reconfiguring
  reconfigures:
    - {componentName: mysql, parameters: [{key: max_connections, value: "500"}]}

# Forced, because a Cluster that lacks its ParametersDefinition is never Running.
apiVersion: operations.kubeblocks.io/v1alpha1
kind: OpsRequest
metadata: {name: reconfigure}
spec:
  clusterName: db
  type: Reconfiguring
  force: true
  reconfigures: [{componentName: mysql, parameters: [{key: max_connections, value: "500"}]}]

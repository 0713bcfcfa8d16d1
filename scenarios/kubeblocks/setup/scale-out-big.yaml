apiVersion: operations.kubeblocks.io/v1alpha1
kind: OpsRequest
metadata: {name: scale-out}
spec:
  clusterName: db
  type: HorizontalScaling
  horizontalScaling:
    - {componentName: mysql, scaleOut: {instances: [{name: big, replicaChanges: 1}]}}

apiVersion: apps.kubeblocks.io/v1
kind: ComponentDefinition
metadata: {name: mysql}
spec:
  serviceVersion: "8.0.30"
  runtime:
    containers:
      - {name: mysql, image: "mysql:8"}

# Its config is managed externally, so it has no pods until a ParametersDefinition matches it.
apiVersion: apps.kubeblocks.io/v1
kind: ComponentDefinition
metadata: {name: mysql}
spec:
  serviceVersion: "8.0.30"
  runtime:
    containers:
      - {name: mysql, image: "mysql:8", volumeMounts: [{name: config, mountPath: /etc/mysql}]}
  configs:
    - name: config
      template: mysql-template
      volumeName: config
      externalManaged: true
      reconfigure: {exec: {command: [mysqladmin, reload]}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: mysql-template}
data:
  my.cnf: |
    [mysqld]
    max_connections=100
    innodb_page_size=16k

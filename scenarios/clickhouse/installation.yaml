apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata:
  name: demo
spec:
  defaults:
    templates:
      podTemplate: spread
  configuration:
    clusters:
      - name: main
        layout:
          shardsCount: ${shards}
          replicasCount: ${replicas}
  templates:
    podTemplates:
      - name: spread
        podDistribution:
          - ${distribution}
        spec:
          containers:
            - name: clickhouse
              image: clickhouse:25

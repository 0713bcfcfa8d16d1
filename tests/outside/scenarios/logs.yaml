apiVersion: v1
kind: ConfigMap
metadata: {name: logs, labels: {bucket: "yes"}}

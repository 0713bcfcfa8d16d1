apiVersion: v1
kind: Pod
metadata: {name: db, labels: {app: db}}
spec: {containers: [{name: postgres, image: postgres}, {name: exporter, image: exporter}]}

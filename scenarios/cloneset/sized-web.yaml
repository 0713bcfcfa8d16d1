apiVersion: apps.kruise.io/v1beta1
kind: CloneSet
metadata:
  name: web
spec:
  replicas: ${replicas}
  scaleStrategy: ${scaling}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: ${unavailable}
      maxSurge: ${surge}
      podUpdatePolicy: ${policy}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: ${image}

apiVersion: example.com/v1
kind: Web
metadata: {name: web-sample}
spec: {page: Hello}

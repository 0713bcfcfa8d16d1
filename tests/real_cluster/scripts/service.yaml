name: the endpoints of a Service follow its pods
steps:
  - {create: svc/web}
  - {create: pod/a}
  - {create: pod/b, with: {spec: {containers: [{name: main, image: never-ready}]}}}
  - {patch: pod/a, with: {metadata: {labels: {app: other}}}}
  - {patch: svc/web, with: {spec: {publishNotReadyAddresses: true}}}
  - {delete: svc/web}
---
name: a headless Service names the pods of a StatefulSet
steps:
  - {create: svc/web, with: {metadata: {labels: {team: shop}}, spec: {clusterIP: None}}}
  - {create: sts/web, with: {spec: {replicas: 2}}}
  - {patch: sts/web, with: {spec: {replicas: 0}}}
---
name: a Service finds a named port in each pod
steps:
  - {create: pod/a, with: {spec: {containers: [{name: main, image: one, ports: [{name: http, containerPort: 8080}]}]}}}
  - {create: pod/b, with: {spec: {containers: [{name: main, image: one, ports: [{name: http, containerPort: 9090}]}]}}}
  - {create: svc/web, with: {spec: {ports: [{name: http, port: 80, targetPort: http}]}}}
  - {create: svc/manual, with: {spec: {selector: null}}}

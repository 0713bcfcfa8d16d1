Pod:
  apiVersion: v1
  metadata: &labelled {labels: {app: web}}
  spec: &pod {containers: [{name: main, image: one}]}
ReplicaSet: &workload
  apiVersion: apps/v1
  spec: {replicas: 3, selector: &selector {matchLabels: {app: web}}, template: &template {metadata: *labelled, spec: *pod}}
Deployment: *workload
StatefulSet:
  apiVersion: apps/v1
  spec: {replicas: 3, serviceName: web, selector: *selector, template: *template}
DaemonSet:
  apiVersion: apps/v1
  spec: {selector: *selector, template: *template}
Job:
  apiVersion: batch/v1
  spec: &job {template: {spec: {restartPolicy: Never, containers: [{name: main, image: succeeds}]}}}
CronJob:
  apiVersion: batch/v1
  spec: {schedule: "* * * * *", jobTemplate: {spec: *job}}
PodDisruptionBudget:
  apiVersion: policy/v1
  spec: {selector: *selector}
Service:
  apiVersion: v1
  spec: {selector: {app: web}, ports: [{port: 80}]}
PersistentVolumeClaim:
  apiVersion: v1
  spec: {storageClassName: manual, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
PersistentVolume:
  apiVersion: v1
  spec: {storageClassName: manual, accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}, local: {path: /data},
         nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}}
StorageClass: {apiVersion: storage.k8s.io/v1, provisioner: kubernetes.io/no-provisioner}
ConfigMap: {apiVersion: v1}
Node: {apiVersion: v1}

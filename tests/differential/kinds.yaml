# What the random requests are made of. A request lays up to three parts over a kind's base object,
# and may then damage the result. Nothing here may reach beyond its own sequence, as a default
# storage class or a fixed node port would.

metadata:
- {labels: {tier: web}}
- {labels: {tier: db, example.com/owner: me}}
- {annotations: {note: one}}
- {annotations: {note: two, example.com/Mixed: ""}}
- {finalizers: [example.com/hold]}
- {finalizers: [example.com/other, example.com/hold]}
- {finalizers: []}
- {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: uid-1, controller: true}]}
- {ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: parent, uid: uid-2, blockOwnerDeletion: true}]}
- {generation: 7}

pod:
- {containers: [{name: app, image: "app:2"}]}
- {containers: [{name: app, image: "app:1"}, {name: side, image: registry.example.com/side}]}
- {containers: [{name: app, command: [run], args: [--fast], workingDir: /srv, imagePullPolicy: Never, stdin: true}]}
- {containers: [{name: app, ports: [{name: http, containerPort: 80}, {containerPort: 53, protocol: UDP, hostPort: 53}]}]}
- {containers: [{name: app, env: [{name: A, value: "1"}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]}
- {containers: [{name: app, env: [{name: KEY, valueFrom: {secretKeyRef: {name: keys, key: key, optional: true}}}, {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}]}]}
- {containers: [{name: app, envFrom: [{prefix: X_, configMapRef: {name: config}}, {secretRef: {name: keys}}]}]}
- {containers: [{name: app, resources: {requests: {cpu: "0.1", memory: 1024Mi}}}]}
- {containers: [{name: app, resources: {limits: {cpu: 1, memory: 2Gi}}}]}
- {containers: [{name: app, resources: {requests: {cpu: 500u, ephemeral-storage: 1e9}, limits: {example.com/gpu: 1, hugepages-2Mi: 4Mi}}}]}
- {containers: [{name: app, resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}]}
- {containers: [{name: app, readinessProbe: {httpGet: {port: 80, httpHeaders: [{name: X-Probe, value: "1"}]}, periodSeconds: 5}}]}
- {containers: [{name: app, livenessProbe: {exec: {command: ["true"]}, successThreshold: 1}, startupProbe: {grpc: {port: 9000}, terminationGracePeriodSeconds: 5}}]}
- {containers: [{name: app, livenessProbe: {tcpSocket: {port: http}, initialDelaySeconds: 3}}]}
- {containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 5}}, postStart: {httpGet: {port: 80, scheme: HTTPS}}}}]}
- {containers: [{name: app, securityContext: {runAsUser: 1000, allowPrivilegeEscalation: false, privileged: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]}
- {containers: [{name: app, volumeMounts: [{name: data, mountPath: /data, subPath: sub, readOnly: true}]}], volumes: [{name: data}]}
- {containers: [{name: app, volumeMounts: [{name: config, mountPath: /etc/app, mountPropagation: None}]}], volumes: [{name: config, configMap: {name: config, items: [{key: k, path: file, mode: 256}]}}]}
- {containers: [{name: app, volumeDevices: [{name: disk, devicePath: /dev/disk}]}], volumes: [{name: disk, persistentVolumeClaim: {claimName: disk}}]}
- {volumes: [{name: data, emptyDir: {medium: Memory, sizeLimit: 1024Mi}}, {name: keys, secret: {secretName: keys, defaultMode: 256}}]}
- {volumes: [{name: host, hostPath: {path: /var/log}}, {name: share, nfs: {server: files, path: /export}}]}
- {volumes: [{name: info, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}, {name: store, csi: {driver: csi.example.com}}]}
- {serviceAccountName: runner, volumes: [{name: all, projected: {sources: [{serviceAccountToken: {path: token}}, {configMap: {name: ca, items: [{key: ca, path: ca}]}}]}}]}
- {volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}
- {initContainers: [{name: init, image: "init:latest"}]}
- {initContainers: [{name: proxy, image: "proxy:1", restartPolicy: Always, readinessProbe: {tcpSocket: {port: 15000}}, resources: {limits: {cpu: 100m}}}]}
- {nodeSelector: {disk: ssd}}
- {tolerations: [{key: dedicated, operator: Equal, value: db, effect: NoSchedule}]}
- {tolerations: [{operator: Exists}, {key: slow, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]}
- {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}], matchFields: [{key: metadata.name, operator: In, values: [node-1]}]}]}}}}
- {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 10, preference: {matchExpressions: [{key: cores, operator: Gt, values: ["4"]}]}}]}}}
- {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [tier]}]}}}
- {affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone, namespaces: [default], labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}}]}}}
- {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, minDomains: 2, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [case]}]}
- {securityContext: {fsGroup: 2000, runAsNonRoot: true, supplementalGroups: [1], fsGroupChangePolicy: OnRootMismatch, sysctls: [{name: net.core.somaxconn, value: "1024"}]}}
- {dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.53], searches: [example.com], options: [{name: ndots, value: "2"}]}}
- {hostname: host, subdomain: peers, hostAliases: [{ip: 192.0.2.1, hostnames: [old.example.com]}]}
- {hostNetwork: true, shareProcessNamespace: true}
- {terminationGracePeriodSeconds: 10, enableServiceLinks: false, automountServiceAccountToken: false}
- {activeDeadlineSeconds: 100}
- {restartPolicy: OnFailure}
- {serviceAccount: legacy, imagePullSecrets: [{name: pull}]}
- {readinessGates: [{conditionType: example.com/ready}], schedulerName: mine}
- {schedulingGates: [{name: example.com/gate}]}
- {priorityClassName: system-cluster-critical}
- {resources: {limits: {cpu: 2}}}
- {os: {name: linux}, hostnameOverride: gated}
- {runtimeClassName: absent}

definitions:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.differential.example.com}
  spec:
    group: differential.example.com
    scope: Namespaced
    names: {plural: widgets, kind: Widget}
    versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}}
      selectableFields: [{jsonPath: .spec.colour}]
      schema: &widget
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              x-kubernetes-validations: [{rule: "!has(self.most) || self.replicas <= self.most", message: too many replicas}]
              properties:
                size: {type: integer, minimum: 1, maximum: 100}
                replicas: {type: integer, format: int32, default: 1}
                most: {type: integer}
                colour: {type: string, enum: [red, green], default: red}
                id: {type: string, maxLength: 20, pattern: "^[a-z]+$", x-kubernetes-validations: [{rule: self == oldSelf, message: id is immutable}]}
                ratio: {type: number}
                since: {type: string, format: date-time}
                note: {type: string, nullable: true}
                port: {x-kubernetes-int-or-string: true}
                tags: {type: array, maxItems: 3, items: {type: string}, x-kubernetes-list-type: set}
                steps: {type: array, minItems: 1, items: {type: string}}
                settings: {type: object, additionalProperties: {type: string}}
                selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer, default: 5}, spare: {type: boolean}}}
            status:
              type: object
              properties:
                replicas: {type: integer, minimum: 0}
                selector: {type: string}
                phase: {type: string, enum: [Pending, Ready]}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items: {type: object, required: [type, status], properties: {type: {type: string}, status: {type: string}}}
    - {name: v2, served: true, storage: false, subresources: {status: {}}, selectableFields: [{jsonPath: .spec.colour}], schema: *widget}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: blobs.differential.example.com}
  spec:
    group: differential.example.com
    scope: Cluster
    names: {plural: blobs, kind: Blob}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]

kinds:
- plural: pods
  base: {apiVersion: v1, kind: Pod, spec: {containers: [{name: app, image: "app:1"}]}}
  pod: spec
  subresources: [status, status, status, status, resize, ephemeralcontainers, binding, eviction]
  selectors: [status.phase%3DPending, spec.nodeName%3D, spec.hostNetwork%3Dfalse, spec.restartPolicy!%3DAlways]
  parts:
  - {spec: {nodeName: node-1}}
  - {spec: {restartPolicy: Never}}
  - {spec: {containers: [{name: app, image: "app:3"}]}}
  - {spec: {containers: [{name: app, resources: {requests: {cpu: 200m}}}]}}
  - {spec: {activeDeadlineSeconds: 50}}
  - {spec: {ephemeralContainers: [{name: debug, image: debug, targetContainerName: app}]}}
  - {spec: {priority: 0, preemptionPolicy: PreemptLowerPriority}}
  - {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "10"}}}
  statuses:
  - {phase: Running, startTime: "2024-01-01T00:00:00Z", observedGeneration: 1}
  - {phase: Succeeded}
  - {podIP: 192.0.2.7, hostIP: 192.0.2.1, hostIPs: [{ip: 192.0.2.1}]}
  - {podIPs: [{ip: 192.0.2.8}, {ip: "2001:db8::8"}]}
  - {conditions: [{type: Ready, status: "True", lastTransitionTime: "2024-01-01T00:00:00Z", observedGeneration: 1}]}
  - {conditions: [{type: example.com/ready, status: "False", reason: Waiting}]}
  - {containerStatuses: [{name: app, image: "app:1", ready: true, restartCount: 0, state: {running: {}}}]}
  - {containerStatuses: [{name: app, state: {terminated: {exitCode: 1}}}]}
  - {nominatedNodeName: node-2, qosClass: BestEffort}
- plural: pods
  base: {apiVersion: v1, kind: Pod, spec: {nodeName: node-1, restartPolicy: Never, containers: [{name: app, image: "app:1", resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}}]}}
  pod: spec
  subresources: [resize, resize, status, eviction]
  parts:
  - {spec: {containers: [{name: app, resources: {requests: {cpu: 200m}}}]}}
  - {spec: {containers: [{name: app, resources: {limits: {memory: "1073741824", cpu: 100m}}}]}}
  - {spec: {containers: [{name: app, resources: {requests: {memory: 512Mi}}, resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}]}}
  statuses:
  - {containerStatuses: [{name: app, state: {running: {}}, resources: {requests: {cpu: "0.1"}}}]}
  - {containerStatuses: [{name: app, state: {terminated: {exitCode: 0}}}]}
  - {phase: Failed}
- plural: deployments
  base:
    apiVersion: apps/v1
    kind: Deployment
    spec: &workload {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: "app:1"}]}}}
  pod: spec.template.spec
  subresources: [status, scale]
  parts:
  - &replicas {spec: {replicas: 3}}
  - &pace {spec: {minReadySeconds: 10, revisionHistoryLimit: 2}}
  - &reselect {spec: {selector: {matchExpressions: [{key: app, operator: In, values: [a, b]}]}}}
  - &relabel {spec: {template: {metadata: {labels: {version: v2}, annotations: {restarted: now}}}}}
  - {spec: {paused: true, progressDeadlineSeconds: 60}}
  - {spec: {strategy: {type: Recreate}}}
  - {spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 50%}}}}
  statuses:
  - {replicas: 3, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 1, unavailableReplicas: 2}
  - &observed {observedGeneration: 1, collisionCount: 1}
  - &available {conditions: [{type: Available, status: "True", reason: Fine}]}
  - {terminatingReplicas: 1}
- plural: replicasets
  base: {apiVersion: apps/v1, kind: ReplicaSet, spec: *workload}
  pod: spec.template.spec
  subresources: [status, scale]
  parts: [*replicas, *reselect, *relabel, {spec: {minReadySeconds: 5}}]
  statuses: [{replicas: 2, fullyLabeledReplicas: 2, readyReplicas: 1, availableReplicas: 1}, {observedGeneration: 2}, *available]
- plural: statefulsets
  base: {apiVersion: apps/v1, kind: StatefulSet, spec: *workload}
  pod: spec.template.spec
  subresources: [status, scale]
  parts:
  - *replicas
  - *pace
  - *reselect
  - *relabel
  - {spec: {serviceName: peers, podManagementPolicy: Parallel}}
  - {spec: {updateStrategy: {type: OnDelete}}}
  - {spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1, maxUnavailable: 2}}}}
  - {spec: {ordinals: {start: 1}, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}
  - {spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
  statuses: [{replicas: 2, currentReplicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, currentRevision: a-1}, *observed, *available]
- plural: daemonsets
  base: {apiVersion: apps/v1, kind: DaemonSet, spec: *workload}
  pod: spec.template.spec
  subresources: [status]
  parts: [*pace, *reselect, *relabel, {spec: {updateStrategy: {type: OnDelete}}}, {spec: {updateStrategy: {rollingUpdate: {maxSurge: 10%, maxUnavailable: 0}}}}]
  statuses: [{currentNumberScheduled: 2, desiredNumberScheduled: 2, numberReady: 1, numberAvailable: 1}, *observed, *available]
- plural: controllerrevisions
  base: {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {spec: {size: 1}}}
  parts: [{revision: 2}, {data: {spec: {size: 2}}}]
- plural: jobs
  base:
    apiVersion: batch/v1
    kind: Job
    spec: &job {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}}
  pod: spec.template.spec
  subresources: [status]
  selectors: [status.successful%3D0]
  parts:
  - *relabel
  - {spec: {parallelism: 2}}
  - {spec: {suspend: true}}
  - {spec: {backoffLimit: 1, activeDeadlineSeconds: 60, ttlSecondsAfterFinished: 0}}
  - {spec: {completionMode: Indexed, completions: 3, parallelism: 3}}
  - {spec: {completionMode: Indexed, completions: 4, backoffLimitPerIndex: 1, maxFailedIndexes: 2, successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 2}]}}}
  - {spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: app, operator: In, values: [1, 42]}}, {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}}
  - {spec: {manualSelector: true, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}}}}
  - {spec: {managedBy: example.com/queue, podReplacementPolicy: Failed}}
  statuses:
  - {active: 2, ready: 1, terminating: 0, startTime: "2024-01-01T00:00:00Z"}
  - {succeeded: 1, failed: 1, uncountedTerminatedPods: {succeeded: [uid-1]}}
  - {completedIndexes: "0-1", failedIndexes: "2"}
  - {conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}], startTime: "2024-01-01T00:00:00Z", completionTime: "2024-01-02T00:00:00Z"}
  - {conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}], startTime: "2024-01-01T00:00:00Z"}
  - {conditions: [{type: Suspended, status: "True"}]}
- plural: cronjobs
  base: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "*/5 * * * *", jobTemplate: {spec: *job}}}
  pod: spec.jobTemplate.spec.template.spec
  subresources: [status]
  parts:
  - {spec: {schedule: "@daily", timeZone: Etc/UTC}}
  - {spec: {schedule: "0 9-17/2 1,15 JAN-jun mon-fri"}}
  - {spec: {schedule: "61 * * * *"}}
  - {spec: {schedule: "TZ=UTC @every 1h30m"}}
  - {spec: {concurrencyPolicy: Forbid, suspend: true, startingDeadlineSeconds: 30, failedJobsHistoryLimit: 0}}
  - {spec: {jobTemplate: {metadata: {labels: {app: a}}, spec: {backoffLimit: 2, completions: 2}}}}
  statuses: [{lastScheduleTime: "2024-01-01T00:00:00Z"}, {active: [{kind: Job, name: a-1}]}]
- plural: services
  base: {apiVersion: v1, kind: Service, spec: {ports: [{name: http, port: 80}]}}
  subresources: [status]
  selectors: [spec.type%3DClusterIP, spec.clusterIP%3DNone]
  parts:
  - {spec: {selector: {app: a}}}
  - {spec: {type: ClusterIP}}
  - {spec: {type: NodePort}}
  - {spec: {type: LoadBalancer}}
  - {spec: {type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerSourceRanges: [192.0.2.0/24]}}
  - {spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, loadBalancerClass: example.com/balancer}}
  - {spec: {type: ExternalName, externalName: db.example.com}}
  - {spec: {clusterIP: None, publishNotReadyAddresses: true}}
  - {spec: {clusterIP: 192.0.2.9}}
  - {spec: {ports: [{name: http, port: 80, targetPort: web}, {name: dns, port: 53, protocol: UDP, targetPort: 5353, appProtocol: dns}]}}
  - {spec: {ports: [{name: quic, port: 80, protocol: UDP}]}}
  - {spec: {ports: [{name: low, port: 81, nodePort: 81}]}}
  - {spec: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}}}
  - {spec: {externalIPs: [192.0.2.10], internalTrafficPolicy: Local, trafficDistribution: PreferClose}}
  - {spec: {ipFamilyPolicy: PreferDualStack, ipFamilies: [IPv4]}}
  - {spec: {ipFamilyPolicy: SingleStack, ipFamilies: [IPv6]}}
  statuses: [{loadBalancer: {ingress: [{ip: 192.0.2.20}, {hostname: lb.example.com}]}}, &conditions {conditions: [{type: Ready, status: "True", reason: Fine, message: "", lastTransitionTime: "2024-01-01T00:00:00Z"}]}]
- plural: configmaps
  base: {apiVersion: v1, kind: ConfigMap}
  parts: [{data: {a: "1"}}, {data: {a: "2", b.conf: ""}}, {data: {"bad key": x}}, {binaryData: {a: AAEC}}, {binaryData: {c: /w==}}, {immutable: true}]
- plural: secrets
  base: {apiVersion: v1, kind: Secret}
  selectors: [type%3DOpaque]
  parts:
  - {data: {a: YQ==}}
  - {stringData: {a: text, b: ""}}
  - {immutable: true}
  - {type: kubernetes.io/tls, data: {tls.crt: YQ==, tls.key: Yg==}}
  - {type: kubernetes.io/basic-auth, stringData: {username: me}}
  - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}
  - {type: kubernetes.io/ssh-auth}
- plural: persistentvolumeclaims
  base: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  subresources: [status]
  parts:
  - {spec: {resources: {requests: {storage: 2Gi}}}}
  - {spec: {resources: {requests: {storage: 512Mi}}}}
  - {spec: {resources: {requests: {storage: "1073741824"}}}}
  - {spec: {storageClassName: fast}}
  - {spec: {volumeName: volume}}
  - {spec: {volumeMode: Block, accessModes: [ReadWriteOncePod]}}
  - {spec: {volumeAttributesClassName: gold}}
  - {spec: {selector: {matchLabels: {disk: ssd}}}}
  - {spec: {dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: snapshot}}}
  - {spec: {dataSourceRef: {kind: PersistentVolumeClaim, name: original}}}
  - {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: fast}}}
  statuses:
  - {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}
  - {phase: Bound, currentVolumeAttributesClassName: gold}
  - {allocatedResources: {storage: 2Gi}, allocatedResourceStatuses: {storage: NodeResizePending}}
  - {conditions: [{type: Resizing, status: "True"}]}
- plural: persistentvolumes
  clusterWide: true
  base: {apiVersion: v1, kind: PersistentVolume, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: csi.example.com, volumeHandle: disk-1}}}
  subresources: [status]
  parts:
  - {spec: {capacity: {storage: 2048Mi}, accessModes: [ReadOnlyMany, ReadWriteMany]}}
  - {spec: {persistentVolumeReclaimPolicy: Delete, storageClassName: fast, mountOptions: [ro]}}
  - {spec: {claimRef: {namespace: default, name: claim}}}
  - {spec: {volumeMode: Block, volumeAttributesClassName: gold}}
  - {spec: {csi: null, hostPath: {path: /data}}}
  - {spec: {csi: null, local: {path: /mnt/disk}}}
  - {spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}}}
  statuses: [{phase: Available}, {phase: Bound, lastPhaseTransitionTime: "2024-01-01T00:00:00Z"}, {reason: Broken, message: text}]
- plural: storageclasses
  clusterWide: true
  base: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disks}
  parts: [{parameters: {type: ssd}}, {reclaimPolicy: Retain}, {allowVolumeExpansion: true, mountOptions: [ro]}, {volumeBindingMode: WaitForFirstConsumer}, {allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}]}]}]
- plural: poddisruptionbudgets
  base: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {selector: {matchLabels: {app: a}}}}
  subresources: [status]
  parts: [{spec: {minAvailable: 1}}, {spec: {maxUnavailable: 25%}}, {spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}, *reselect]
  statuses: [{disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2, observedGeneration: 1}, {disruptedPods: {a: "2024-01-01T00:00:00Z"}}, *conditions]
- plural: namespaces
  clusterWide: true
  base: {apiVersion: v1, kind: Namespace}
  subresources: [status, finalize]
  selectors: [status.phase%3DActive]
  parts: [{spec: {finalizers: [example.com/clean]}}, {spec: {finalizers: []}}, {metadata: {labels: {kubernetes.io/metadata.name: other}}}]
  statuses: [{phase: Terminating}, {phase: Active}, {conditions: [{type: NamespaceContentRemaining, status: "False"}]}]
- plural: nodes
  clusterWide: true
  base: {apiVersion: v1, kind: Node}
  subresources: [status]
  selectors: [spec.unschedulable%3Dtrue]
  parts:
  - {spec: {unschedulable: true}}
  - {spec: {podCIDR: 10.1.0.0/24}}
  - {spec: {podCIDRs: [10.2.0.0/24, "2001:db8::/64"]}}
  - {spec: {providerID: "cloud://1"}}
  - {spec: {taints: [{key: dedicated, value: db, effect: NoSchedule}]}}
  statuses:
  - {capacity: {cpu: 4, memory: 8192Mi, pods: 110}}
  - {allocatable: {cpu: 3500m}}
  - {addresses: [{type: InternalIP, address: 192.0.2.1}]}
  - {conditions: [{type: Ready, status: "True"}], nodeInfo: {kubeletVersion: v1.34.3}}
- plural: leases
  base: {apiVersion: coordination.k8s.io/v1, kind: Lease}
  parts: [{spec: {holderIdentity: me, leaseDurationSeconds: 15}}, {spec: {renewTime: "2024-01-01T00:00:00.123456Z", leaseTransitions: 1}}, {spec: {strategy: OldestEmulationVersion, preferredHolder: you}}]
- plural: events
  base: {apiVersion: v1, kind: Event, involvedObject: {kind: Pod, name: a, namespace: "${ns}"}}
  selectors: [involvedObject.name%3Da, reason%3DStarted, source%3Dkubelet, type!%3DNormal]
  parts:
  - {reason: Started, message: text, type: Normal}
  - {count: 2, firstTimestamp: "2024-01-01T00:00:00Z", source: {component: kubelet}}
  - {eventTime: "2024-01-01T00:00:00.000001Z", reportingComponent: example.com/c, reportingInstance: c-1, action: Start, reason: Started}
- plural: events
  base: {apiVersion: events.k8s.io/v1, kind: Event, regarding: {kind: Pod, name: a, namespace: "${ns}"}, eventTime: "2024-01-01T00:00:00.000001Z", reportingController: example.com/c, reportingInstance: c-1, action: Start, reason: Started, type: Normal}
  selectors: [regarding.name%3Da, reason%3DStarted, reportingController%3Dexample.com/c]
  parts: [{note: text}, {type: Warning}, {series: {count: 2, lastObservedTime: "2024-01-01T00:01:00.000001Z"}}, {deprecatedCount: 1}, {related: {kind: Node, name: node-1}}]
- plural: serviceaccounts
  base: {apiVersion: v1, kind: ServiceAccount}
  parts: [{automountServiceAccountToken: false}, {secrets: [{name: token}]}, {imagePullSecrets: [{name: pull}]}]
- plural: priorityclasses
  clusterWide: true
  base: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 10}
  parts: [{value: 2000000000}, {value: 20}, {description: text}, {preemptionPolicy: Never}]
- plural: roles
  base: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
  parts: [{rules: [{apiGroups: [""], resources: [pods], verbs: [get, list]}]}, {rules: [{nonResourceURLs: [/healthz], verbs: [get]}]}]
- plural: rolebindings
  base: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: reader}}
  parts: [{subjects: [{kind: ServiceAccount, name: runner, namespace: default}]}, {subjects: [{kind: User, name: someone}]}, {roleRef: {kind: ClusterRole}}]
- plural: endpoints
  base: {apiVersion: v1, kind: Endpoints}
  parts: [{subsets: [{addresses: [{ip: 192.0.2.1, hostname: a}], ports: [{name: http, port: 80}]}]}, {subsets: [{notReadyAddresses: [{ip: 192.0.2.3, nodeName: node-1}, {ip: 192.0.2.2}]}]}]
- plural: endpointslices
  base: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4}
  parts: [{endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}, hostname: a, nodeName: node-1}]}, {ports: [{port: 80}]}, {ports: [{name: dns, port: 53, protocol: UDP}]}, {addressType: IPv6}]
- plural: networkpolicies
  base: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
  parts:
  - {spec: {podSelector: {matchLabels: {app: a}}}}
  - {spec: {ingress: [{from: [{namespaceSelector: {}}], ports: [{port: 80}]}]}}
  - {spec: {egress: [{to: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.0/28]}}], ports: [{port: 53, endPort: 54, protocol: UDP}]}]}}
  - {spec: {policyTypes: [Ingress, Egress]}}
- plural: ingresses
  base: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
  subresources: [status]
  parts:
  - {spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}}]}}
  - {spec: {ingressClassName: public, tls: [{hosts: ["*.example.com"], secretName: tls}]}}
  statuses: [{loadBalancer: {ingress: [{ip: 192.0.2.20}]}}]
- plural: horizontalpodautoscalers
  base: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
  subresources: [status]
  parts: [{spec: {minReplicas: 2}}, {spec: {maxReplicas: 1}}, {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}}]
  statuses: [{currentReplicas: 2, desiredReplicas: 3}]
- plural: limitranges
  base: {apiVersion: v1, kind: LimitRange}
  parts:
  - {spec: {limits: [{type: Container, max: {cpu: 2}, min: {cpu: 100m, memory: 64Mi}}]}}
  - {spec: {limits: [{type: Container, default: {cpu: 1}, defaultRequest: {cpu: "0.5"}, maxLimitRequestRatio: {cpu: 4}, min: {cpu: 500m}, max: {cpu: 3}}]}}
  - {spec: {limits: [{type: Pod, max: {memory: 1024Mi}, default: {}}, {type: PersistentVolumeClaim, min: {storage: 1Gi}}]}}
  - {spec: {limits: [{type: Container, default: {example.com/gpu: 1}, defaultRequest: {example.com/gpu: 1}}]}}
- plural: resourcequotas
  base: {apiVersion: v1, kind: ResourceQuota}
  subresources: [status]
  parts:
  - {spec: {hard: {pods: 2, requests.cpu: "0.5"}}}
  - {spec: {hard: {count/deployments.apps: 1, services: 3, limits.memory: 1024Mi}}}
  - {spec: {scopes: [BestEffort]}}
  - {spec: {scopes: [Terminating, NotBestEffort]}}
  - {spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}, {scopeName: NotTerminating, operator: Exists}]}}}
  statuses: [{hard: {pods: 2}, used: {pods: 1}}, {used: {requests.cpu: 500u}}]
- plural: widgets
  base: {apiVersion: differential.example.com/v1, kind: Widget, spec: {size: 1}}
  subresources: [status, scale]
  selectors: [spec.colour%3Dred]
  parts: &widget-parts
  - {spec: {size: 2, colour: green}}
  - {spec: {replicas: 3, most: 4}}
  - {spec: {most: 1}}
  - {spec: {id: first}}
  - {spec: {id: second, note: null}}
  - {spec: {ratio: 0.5, since: "2024-01-01T00:00:00Z", port: http}}
  - {spec: {tags: [a, b]}}
  - {spec: {tags: [c], steps: [x, z]}}
  - {spec: {settings: {a: "1"}, selector: {app: a}}}
  - {spec: {settings: {b: "2"}, selector: {tier: web}}}
  - {spec: {parts: [{name: left, weight: 1}, {name: right}]}}
  - {spec: {parts: [{name: middle}, {name: left, spare: true}]}}
  - {spec: {free: {deep: {list: [1, {two: 2}]}}}}
  - {spec: {template: {apiVersion: v1, kind: ConfigMap, metadata: {name: inner, labels: {a: b}}, data: {a: b}}}}
  statuses: &widget-statuses [{replicas: 2, selector: app=a}, {phase: Ready}, {conditions: [{type: Ready, status: "True"}]}, {conditions: [{type: Synced, status: "False"}]}]
- plural: widgets
  base: {apiVersion: differential.example.com/v2, kind: Widget, spec: {size: 1}}
  subresources: [status]
  parts: *widget-parts
  statuses: *widget-statuses
- plural: blobs
  clusterWide: true
  base: {apiVersion: differential.example.com/v1, kind: Blob}
  parts: [{spec: {a: 1, b: {c: [1, 2]}}}, {spec: {b: {d: text}}}, {spec: {b: flat}}, {status: {done: true}}, {entries: [{name: x, size: 1.5}]}]

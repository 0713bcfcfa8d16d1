# The fields of KubeBlocks' API that these controllers act on. It is one list, so that the kinds can
# share parts of their schemas.
apiVersion: v1
kind: List
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: instancesets.workloads.kubeblocks.io}
    spec:
      group: workloads.kubeblocks.io
      scope: Namespaced
      names: {kind: InstanceSet, plural: instancesets, singular: instanceset, shortNames: [its]}
      versions:
        - &version
          name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [replicas, template]
                  properties:
                    <<: &instances
                      replicas: &count {type: integer, minimum: 0, maximum: 100000}
                      ordinals: &ordinals
                        type: object
                        properties:
                          discrete:
                            type: array
                            items: &natural {type: integer, minimum: 0, maximum: 2147483647}
                          ranges:
                            type: array
                            items: {type: object, required: [start, end], properties: {start: *natural, end: *natural}}
                      instances: &templates
                        <<: &by-name {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}
                        items:
                          type: object
                          required: [name]
                          properties:
                            name: &name {type: string, maxLength: 54, pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$'}
                            replicas: {<<: *count, default: 1}
                            ordinals: *ordinals
                            resources: &resources
                              type: object
                              properties: &amounts
                                requests: &quantities
                                  type: object
                                  additionalProperties: &quantity
                                    x-kubernetes-int-or-string: true
                                    pattern: '^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                                limits: *quantities
                      flatInstanceOrdinal: &boolean {type: boolean}
                      offlineInstances: &strings {type: array, items: &string {type: string}}
                      stop: *boolean
                      podUpdatePolicy: {type: string, enum: [PreferInPlace, ReCreate]}
                      volumeClaimTemplates:
                        <<: *by-name
                        items:
                          type: object
                          required: [name, spec]
                          properties:
                            name: *name
                            spec:
                              type: object
                              properties:
                                accessModes: *strings
                                resources: *resources
                                storageClassName: *string
                                volumeMode: *string
                    template:
                      type: object
                      required: [spec]
                      properties:
                        metadata:
                          type: object
                          properties:
                            labels: &string-map {type: object, additionalProperties: *string}
                            annotations: *string-map
                        spec: &pod-spec
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required: [containers]
                          properties:
                            volumes: &objects {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                            tolerations: *objects
                            containers:
                              <<: *by-name
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                required: [name]
                                properties: {name: *string, image: *string, resources: *resources}
                    podManagementPolicy: &management {type: string, enum: [OrderedReady, Parallel]}
                    maxUnavailable: {<<: *count, minimum: 1}
                    minReadySeconds: *natural
                    roles: &roles
                      <<: *by-name
                      items: {type: object, required: [name], properties: {name: *string, updatePriority: &integer {type: integer}}}
                    configs:
                      <<: *by-name
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: *name
                          configHash: *string
                          restart: *boolean
                          reconfigure: &action
                            type: object
                            properties: {exec: {type: object, properties: {command: *strings}}}
                status:
                  type: object
                  properties:
                    observedGeneration: *integer
                    replicas: *natural
                    readyReplicas: *natural
                    availableReplicas: *natural
                    updatedReplicas: *natural
                    message: *string
                    currentRevisions: *string-map
                    updateRevisions: *string-map
                    assignedOrdinals: {type: object, additionalProperties: *ordinals}
                    conditions: &conditions
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [type]
                      items:
                        type: object
                        required: [type, status]
                        properties: {type: *string, status: *string, reason: *string, message: *string}
                    instanceStatus:
                      type: array
                      items:
                        type: object
                        properties:
                          podName: *string
                          templateName: *string
                          desiredState: {type: string, enum: [Active, Offline, Released]}
                          currentState: {type: string, enum: [Present, Terminating, Absent]}
                          role: *string
                          configs: {type: array, items: {type: object, properties: {name: *string, configHash: *string}}}
                          upToDate: *boolean
                          ready: *boolean
                          available: *boolean
                          failed: *boolean
                          volumeExpansion: *boolean

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: components.apps.kubeblocks.io}
    spec:
      group: apps.kubeblocks.io
      scope: Namespaced
      names: {kind: Component, plural: components, singular: component, shortNames: [cmp]}
      versions:
        - <<: *version
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [compDef, replicas]
                  properties:
                    compDef: *string
                    <<: &settings
                      <<: *instances
                      serviceVersion: *string
                      resources: *resources
                      labels: *string-map
                      annotations: *string-map
                      configs:
                        <<: *by-name
                        items:
                          type: object
                          required: [name]
                          properties:
                            name: *name
                            configMap: &named {type: object, required: [name], properties: {name: *string}}
                            configHash: *string
                            restart: *boolean
                            reconfigure: *boolean
                status:
                  type: object
                  properties:
                    observedGeneration: *integer
                    phase: &phase {type: string, enum: [Creating, Starting, Running, Updating, Stopping, Stopped, Failed, Abnormal]}
                    conditions: *conditions

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: clusters.apps.kubeblocks.io}
    spec:
      group: apps.kubeblocks.io
      scope: Namespaced
      names: {kind: Cluster, plural: clusters, singular: cluster}
      versions:
        - <<: *version
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [terminationPolicy, componentSpecs]
                  properties:
                    terminationPolicy: {type: string, enum: [Delete, WipeOut]}
                    componentSpecs:
                      <<: *by-name
                      minItems: 1
                      items:
                        type: object
                        required: [name, componentDef, replicas]
                        properties: {<<: *settings, name: *name, componentDef: *string}
                status:
                  type: object
                  properties:
                    observedGeneration: *integer
                    phase: *phase
                    components:
                      type: object
                      additionalProperties: {type: object, properties: {phase: *phase, upToDate: *boolean}}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: componentdefinitions.apps.kubeblocks.io}
    spec:
      group: apps.kubeblocks.io
      scope: Cluster
      names: {kind: ComponentDefinition, plural: componentdefinitions, singular: componentdefinition, shortNames: [cmpd]}
      versions:
        - <<: *version
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [runtime]
                  properties:
                    serviceVersion: *string
                    runtime: *pod-spec
                    roles: *roles
                    minReadySeconds: *natural
                    podManagementPolicy: *management
                    configs:
                      <<: *by-name
                      items:
                        type: object
                        required: [name, template]
                        properties:
                          name: *name
                          template: *string
                          namespace: {type: string, default: default}
                          volumeName: *string
                          externalManaged: *boolean
                          reconfigure: *action
                status: &availability
                  type: object
                  properties:
                    observedGeneration: *integer
                    phase: {type: string, enum: [Available, Unavailable, Deleting]}
                    message: *string

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: parametersdefinitions.parameters.kubeblocks.io}
    spec:
      group: parameters.kubeblocks.io
      scope: Cluster
      names: {kind: ParametersDefinition, plural: parametersdefinitions, singular: parametersdefinition, shortNames: [pd]}
      versions:
        - <<: *version
          name: v1alpha1
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [componentDef, templateName, fileName]
                  properties:
                    componentDef: {type: string, minLength: 1}
                    serviceVersion: *string
                    templateName: *string
                    fileName: *string
                    fileFormatConfig:
                      type: object
                      properties:
                        format: {type: string, enum: [ini, properties, dotenv, redis]}
                        iniConfig: {type: object, properties: {sectionName: *string}}
                    dynamicParameters: *strings
                    staticParameters: *strings
                status: *availability

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: componentparameters.parameters.kubeblocks.io}
    spec:
      group: parameters.kubeblocks.io
      scope: Namespaced
      names: {kind: ComponentParameter, plural: componentparameters, singular: componentparameter}
      versions:
        - <<: *version
          name: v1alpha1
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [clusterName, componentName]
                  properties:
                    clusterName: *string
                    componentName: *string
                    desired: {type: object, properties: {assignments: *string-map}}
                status:
                  type: object
                  properties:
                    observedGeneration: *integer
                    phase: &parameter-phase {type: string, enum: [Init, Running, Upgrading, Finished, MergeFailed, FailedAndPause]}
                    message: *string
                    configurationStatus:
                      type: array
                      items:
                        type: object
                        properties:
                          name: *string
                          phase: *parameter-phase
                          reconcileDetail:
                            type: object
                            properties: {configHash: *string, succeedCount: *natural, expectedCount: *natural}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: opsrequests.operations.kubeblocks.io}
    spec:
      group: operations.kubeblocks.io
      scope: Namespaced
      names: {kind: OpsRequest, plural: opsrequests, singular: opsrequest, shortNames: [ops]}
      versions:
        - <<: *version
          name: v1alpha1
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [clusterName, type]
                  properties:
                    clusterName: {type: string, minLength: 1}
                    type:
                      type: string
                      enum: [HorizontalScaling, Start, Stop, VerticalScaling, VolumeExpansion, RebuildInstance, Restart, Reconfiguring]
                    force: *boolean
                    enqueueOnForce: *boolean
                    cancel: *boolean
                    timeoutSeconds: *natural
                    preConditionDeadlineSeconds: *natural
                    start: &components
                      <<: &by-component {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [componentName]}
                      items: &for-component {type: object, required: [componentName], properties: {componentName: *string}}
                    stop: *components
                    restart: *components
                    horizontalScaling:
                      <<: *by-component
                      items:
                        <<: *for-component
                        properties:
                          componentName: *string
                          scaleOut:
                            type: object
                            properties:
                              <<: &replica-changes
                                replicaChanges: *count
                                instances:
                                  <<: *by-name
                                  items: {type: object, required: [name, replicaChanges], properties: {name: *name, replicaChanges: *count}}
                              newInstances: *templates
                              offlineInstancesToOnline: &pod-names {<<: *strings, x-kubernetes-list-type: set}
                          scaleIn:
                            type: object
                            properties: {<<: *replica-changes, onlineInstancesToOffline: *pod-names}
                    verticalScaling:
                      <<: *by-component
                      items:
                        <<: *for-component
                        properties:
                          <<: *amounts
                          componentName: *string
                          instances:
                            <<: *by-name
                            items: {type: object, required: [name], properties: {<<: *amounts, name: *name}}
                    volumeExpansion:
                      <<: *by-component
                      items:
                        <<: *for-component
                        properties:
                          componentName: *string
                          volumeClaimTemplates:
                            <<: *by-name
                            items: {type: object, required: [name, storage], properties: {name: *name, storage: *quantity}}
                    rebuildFrom:
                      <<: *by-component
                      items:
                        <<: *for-component
                        properties:
                          componentName: *string
                          instances: {<<: *by-name, items: *named}
                          inPlace: *boolean
                    reconfigures:
                      <<: *by-component
                      items:
                        <<: *for-component
                        properties:
                          componentName: *string
                          parameters:
                            type: array
                            items: {type: object, required: [key], properties: {key: {type: string, minLength: 1}, value: *string}}
                status:
                  type: object
                  properties:
                    phase: {type: string, enum: [Pending, Creating, Running, Cancelling, Succeed, Failed, Aborted, Cancelled]}
                    progress: *string
                    message: *string
                    startTimestamp: &time {type: string, format: date-time}
                    completionTimestamp: *time
                    clusterGeneration: *integer
                    conditions: *conditions
                    lastConfiguration:
                      type: object
                      properties:
                        components:
                          type: object
                          additionalProperties:
                            type: object
                            properties:
                              replicas: *count
                              instances: *templates
                              offlineInstances: *strings
                              resources: *resources
                              instanceTemplates: *string-map
                              discarded: *strings
                    components:
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          progressDetails:
                            type: array
                            items:
                              type: object
                              properties:
                                objectKey: *string
                                status: {type: string, enum: [Pending, Processing, Succeed, Failed]}
                                message: *string

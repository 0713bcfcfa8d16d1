apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clonesets.apps.kruise.io
spec:
  group: apps.kruise.io
  scope: Namespaced
  names: {kind: CloneSet, listKind: CloneSetList, plural: clonesets, singular: cloneset, shortNames: [clone]}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.labelSelector
      additionalPrinterColumns:
        - {name: Desired, type: integer, jsonPath: .spec.replicas}
        - {name: Updated, type: integer, jsonPath: .status.updatedReplicas}
        - {name: Ready, type: integer, jsonPath: .status.readyReplicas}
        - {name: Total, type: integer, jsonPath: .status.replicas}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [selector, template]
              # Upstream checks these in an admission webhook.
              x-kubernetes-validations:
                - message: maxUnavailable and maxSurge must not both be zero
                  rule: >-
                    self.replicas == 0
                    || !has(self.updateStrategy) || !has(self.updateStrategy.rollingUpdate)
                    || !(self.updateStrategy.rollingUpdate.maxUnavailable in [dyn(0), dyn('0%')])
                    || !(self.updateStrategy.rollingUpdate.maxSurge in [dyn(0), dyn('0%')])
              properties:
                replicas: {type: integer, format: int32, minimum: 0, maximum: 2147483647, default: 1}
                minReadySeconds: &count {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                revisionHistoryLimit: *count
                selector: &selector
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values: {type: array, items: {type: string}}
                template: {type: object, x-kubernetes-preserve-unknown-fields: true}
                scaleStrategy:
                  type: object
                  properties:
                    maxUnavailable: &amount
                      x-kubernetes-int-or-string: true
                      pattern: ^[0-9]{1,4}%$
                      minimum: 0
                      maximum: 2147483647
                    podsToDelete: {type: array, items: {type: string}}
                updateStrategy:
                  type: object
                  properties:
                    type: {type: string, enum: [RollingUpdate]}
                    rollingUpdate:
                      type: object
                      x-kubernetes-validations:
                        - message: maxSurge must be zero when the policy is InPlaceOnly
                          rule: self.podUpdatePolicy != 'InPlaceOnly' || self.maxSurge in [dyn(0), dyn('0%')]
                      properties:
                        partition: *amount
                        maxSurge: {<<: *amount, default: 0}
                        maxUnavailable: {<<: *amount, default: 20%}
                        podUpdatePolicy:
                          type: string
                          enum: [ReCreate, InPlaceIfPossible, InPlaceOnly]
                          default: ReCreate
                        paused: {type: boolean}
                        priorityStrategy:
                          type: object
                          properties:
                            weightPriority:
                              type: array
                              items:
                                type: object
                                required: [weight, matchSelector]
                                properties:
                                  weight: {type: integer, format: int32, minimum: 0, maximum: 100}
                                  matchSelector: *selector
                            orderPriority:
                              type: array
                              items:
                                type: object
                                required: [orderedKey]
                                properties:
                                  orderedKey: {type: string}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                replicas: *count
                readyReplicas: *count
                availableReplicas: *count
                updatedReplicas: *count
                updatedReadyReplicas: *count
                updatedAvailableReplicas: *count
                expectedUpdatedReplicas: *count
                updateRevision: {type: string}
                currentRevision: {type: string}
                collisionCount: *count
                labelSelector: {type: string}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}

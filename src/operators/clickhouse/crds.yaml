apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clickhouseinstallations.clickhouse.altinity.com
spec:
  group: clickhouse.altinity.com
  scope: Namespaced
  names:
    kind: ClickHouseInstallation
    plural: clickhouseinstallations
    singular: clickhouseinstallation
    shortNames: [chi]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.status}
        - {name: Hosts, type: integer, jsonPath: .status.hosts}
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
              properties:
                defaults:
                  type: object
                  properties:
                    templates: &templateNames
                      type: object
                      properties:
                        podTemplate: {type: string}
                configuration:
                  type: object
                  properties:
                    clusters:
                      type: array
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string, pattern: "^[a-z0-9-]{1,15}$"}
                          templates: *templateNames
                          layout:
                            type: object
                            properties:
                              shardsCount: {type: integer, minimum: 0, maximum: 1000}
                              replicasCount: {type: integer, minimum: 0, maximum: 1000}
                templates:
                  type: object
                  properties:
                    podTemplates:
                      type: array
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string}
                          metadata: {type: object, x-kubernetes-preserve-unknown-fields: true}
                          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
                          zone:
                            type: object
                            properties:
                              key: {type: string}
                              values: {type: array, items: {type: string}}
                          podDistribution:
                            type: array
                            items:
                              type: object
                              properties:
                                type: {type: string}
                                scope:
                                  type: string
                                  enum: ["", Unspecified, Shard, Replica, Cluster, ClickHouseInstallation, Namespace, Global]
                                number: {type: integer, format: int32}
                                topologyKey: {type: string}
            status:
              type: object
              properties:
                status: {type: string, enum: [InProgress, Completed, Aborted, Terminating]}
                observedGeneration: {type: integer, format: int64}
                hosts: {type: integer, minimum: 0}
                error: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clickhouseoperatorconfigurations.clickhouse.altinity.com
spec:
  group: clickhouse.altinity.com
  scope: Namespaced
  names:
    kind: ClickHouseOperatorConfiguration
    plural: clickhouseoperatorconfigurations
    singular: clickhouseoperatorconfiguration
    shortNames: [chopconf]
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                label:
                  type: object
                  properties:
                    appendScope: {type: string, enum: ["yes", "no"]}
                reconcile:
                  type: object
                  properties:
                    runtime:
                      type: object
                      properties:
                        reconcileShardsThreadsNumber: {type: integer, minimum: 1, maximum: 65535}
                    statefulSet:
                      type: object
                      properties:
                        update:
                          type: object
                          properties:
                            timeout: {type: integer, minimum: 1, maximum: 86400}

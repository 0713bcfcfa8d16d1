apiVersion: parameters.kubeblocks.io/v1alpha1
kind: ParametersDefinition
metadata: {name: mysql}
spec:
  componentDef: mysql
  templateName: config
  fileName: my.cnf
  fileFormatConfig: {format: ini, iniConfig: {sectionName: mysqld}}
  dynamicParameters: [max_connections]
  staticParameters: [innodb_page_size]

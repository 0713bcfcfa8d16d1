apiVersion: v1
kind: Namespace
metadata: {name: kb-system}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubeblocks-manager-config, namespace: kb-system}
data: {IN_PLACE_POD_VERTICAL_SCALING: "true"}

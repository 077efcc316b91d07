# The rights of workflow.yaml. Apply this in each namespace that the folder deploys to; a check of the catalog
# needs it in all. To let it read the catalog, list system:serviceaccounts:NAMESPACE under the chart's
# rbac.catalogReaderGroups.
apiVersion: v1
kind: ServiceAccount
metadata: {name: tiergate-check}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tiergate-check}
rules:
  - {apiGroups: [tiergate.dev], resources: [agenttiers, evalsets, tierdecisions, tiertrials], verbs: [get, list]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tiergate-check}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tiergate-check}
subjects: [{kind: ServiceAccount, name: tiergate-check}]

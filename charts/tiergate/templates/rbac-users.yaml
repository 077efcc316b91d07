{{- $name := include "tiergate.clusterName" . }}
{{- if .Values.rbac.aggregate }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}.view
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [tiergate.dev]
    resources: [tiercatalogs, failovers, agenttiers, evalsets, evalruns, tierdecisions, tiertrials, namereservations]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}.edit
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [tiergate.dev]
    resources: [agenttiers, evalsets, tiertrials]
    verbs: [create, update, patch, delete, deletecollection]
{{- end }}
{{- if .Values.rbac.catalogReaderGroups }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}.catalogs
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
rules:
  - apiGroups: [tiergate.dev]
    resources: [tiercatalogs, failovers]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}.catalogs
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}.catalogs}
subjects:
  {{- range .Values.rbac.catalogReaderGroups }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
  {{- end }}
{{- end }}
{{- with .Values.rbac.leaseReaderGroups }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}.lease
  namespace: {{ include "tiergate.runsNamespace" $ | quote }}
  labels:
    {{- include "tiergate.labels" $ | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}.lease
  namespace: {{ include "tiergate.runsNamespace" $ | quote }}
  labels:
    {{- include "tiergate.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}.lease}
subjects:
  {{- range . }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
  {{- end }}
{{- end }}

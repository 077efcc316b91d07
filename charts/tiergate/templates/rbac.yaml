{{- $name := include "tiergate.fullname" . }}
{{- $clusterName := include "tiergate.clusterName" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
rules:
  - apiGroups: [tiergate.dev]
    resources: [tiercatalogs, failovers, agenttiers, evalsets, tiertrials]
    verbs: [get, list, watch]
  - apiGroups: [tiergate.dev]
    resources:
      - tiercatalogs/status
      - agenttiers/status
      - evalsets/status
      - evalruns/status
      - tiertrials/status
    verbs: [patch]
  - apiGroups: [tiergate.dev]
    resources: [tierdecisions]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [tiergate.dev]
    resources: [evalruns]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [tiergate.dev]
    resources: [namereservations]
    verbs: [get, list, create, update, delete]
  # RBAC cannot select by label, so the admission policy confines these writes.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create]
  # To check where an EvalSet's target.service leads.
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  {{- if .Values.rollout.enabled }}
  # The admission policy confines the patch to one annotation.
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch, patch]
  # To see whether any pod is older than the published model.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  {{- end }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [{{ $clusterName }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $clusterName }}
  namespace: {{ include "tiergate.runsNamespace" . | quote }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $clusterName }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $clusterName }}
  namespace: {{ include "tiergate.runsNamespace" . | quote }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $clusterName }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}

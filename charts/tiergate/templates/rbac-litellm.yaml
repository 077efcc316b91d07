{{- if and .Values.litellm.namespace .Values.litellm.deployment }}
{{- $name := printf "%s.litellm" (include "tiergate.clusterName" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Values.litellm.namespace | quote }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
rules:
  # The admission policy confines the patch to one annotation.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [{{ .Values.litellm.deployment | quote }}]
    verbs: [get, patch]
  # To ask each replica what it has loaded.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # A new annotation makes the kubelet update the mounted list at once. No spec can be changed this way.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Values.litellm.namespace | quote }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "tiergate.fullname" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

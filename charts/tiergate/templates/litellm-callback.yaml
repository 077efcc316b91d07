{{- if and .Values.litellm.namespace .Values.litellm.deployment }}
{{- $callback := printf "%s-callback" .Values.litellm.configMap }}
# A proxy that mounts this beside the list follows the list with no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $callback }}
  namespace: {{ .Values.litellm.namespace | quote }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
data:
  tiergate_callback.py: |
    {{- .Files.Get "files/tiergate_callback.py" | nindent 4 }}
{{- if .Values.admissionPolicy.enabled }}
{{- $name := printf "%s.litellm" (include "tiergate.clusterName" .) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    # So that no other namespace's kubelet updates pay for this policy.
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Values.litellm.namespace | quote }}}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [pods/status]
  matchConditions:
    - name: operator
      expression: {{ include "tiergate.cel.isOperator" . | quote }}
  variables:
    - name: mountsCallback
      expression: >-
        oldObject.spec.?volumes.orValue([]).exists(v, v.?configMap.?name.orValue("") == {{ quote $callback }}
          || v.?projected.?sources.orValue([]).exists(s, s.?configMap.?name.orValue("") == {{ quote $callback }}))
    - name: metadata
      expression: "[dyn(object.metadata), dyn(oldObject.metadata)]"
    # Each is a part of the pod after and before, and the keys in it that may differ.
    - name: parts
      expression: >-
        [
          [dyn(variables.metadata), dyn(["annotations", "managedFields"])],
          [dyn(variables.metadata.map(m, m.?annotations.orValue({}))), dyn(["litellm.tiergate.dev/{{ .Values.litellm.configMap }}"])]
        ]
  validations:
    - expression: >-
        variables.mountsCallback && object.status == oldObject.status
        && variables.parts.all(p, p[0].all(side, side.all(key,
          key in p[1] || key in p[0][0] && key in p[0][1] && p[0][0][key] == p[0][1][key])))
      reason: Forbidden
      message: the tiergate operator may change only its own annotation, on the pods that mount its callback.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}

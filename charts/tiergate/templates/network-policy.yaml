{{- if or .Values.networkPolicy.enabled (dig "forCode" true .Values.networkPolicy) }}
{{- if not (hasKey .Values.networkPolicy "dns") }}
{{- fail "networkPolicy.dns is not set, so eval pods would have no DNS. Upgrade with --reset-then-reuse-values, or set it." }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tiergate.clusterName" . }}.runner
  namespace: {{ include "tiergate.runsNamespace" . | quote }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      tiergate.dev/role: runner
      {{- if not .Values.networkPolicy.enabled }}
      tiergate.dev/runs-code: "true"
      {{- end }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- concat (.Values.networkPolicy.dns | default list) (.Values.networkPolicy.egress | default list) | default list | toYaml | nindent 4 }}
{{- end }}

{{- $rule := .Values.monitoring.prometheusRule }}
{{- if $rule.enabled }}
{{- $text := .Files.Get "files/alerts.yaml" | replace "$INSTALLATION" (include "tiergate.installation" .) }}
{{- range $name := list "heldFor" "runningFor" "staleFor" "exemptionNotice" "failoverNotice" "retirementNotice" }}
{{- $text = replace (printf "$%s" (snakecase $name | upper)) (include "tiergate.seconds" (get $rule $name)) $text }}
{{- end }}
{{- $alerts := list }}
{{- $unknown := $rule.disabled | default list }}
{{- range (fromYaml $text).rules }}
{{- $unknown = without $unknown .alert }}
{{- if not (has .alert $rule.disabled) }}
{{- $_ := set .annotations "runbook_url" (printf "%s#%s" $rule.runbookUrl (lower .alert)) }}
{{- $alerts = append $alerts (set . "labels" (merge (dict) ($rule.alertLabels | default dict) .labels)) }}
{{- end }}
{{- end }}
{{- with $unknown }}
{{- fail (printf "monitoring.prometheusRule.disabled: there is no alert %s" (join ", " .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "tiergate.monitoringMetadata" (list . $rule) | nindent 2 }}
spec:
  groups:
    - name: tiergate
      rules:
        {{- toYaml $alerts | nindent 8 }}
{{- end }}

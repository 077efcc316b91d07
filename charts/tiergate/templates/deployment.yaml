{{- $prometheus := .Values.prometheus | default dict }}
{{- $token := dig "tokenSecret" "name" "" $prometheus }}
{{- $ca := dig "caConfigMap" "name" "" $prometheus }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tiergate.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "tiergate.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "tiergate.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "tiergate.fullname" . }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ include "tiergate.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            - --runs-namespace={{ include "tiergate.runsNamespace" . }}
            - {{ printf "--runner-image=%s" (.Values.runner.image | default (include "tiergate.image" .)) | quote }}
            {{- /* The kubelet expands $(NAME) in arguments, and turns $$ into $. */}}
            - {{ printf "--runner-pod=%s" (include "tiergate.runnerPod" . | replace "$" "$$") | quote }}
            - --listen=:{{ .Values.metrics.port }}
            - --lease={{ include "tiergate.clusterName" . }}
            - --admission-policy={{ include "tiergate.clusterName" . }}
            {{- range .Values.namespaces.include }}
            - --namespace={{ . }}
            {{- end }}
            {{- range .Values.namespaces.exclude }}
            - --exclude-namespace={{ . }}
            {{- end }}
            - {{ ternary "--rollout" "--no-rollout" .Values.rollout.enabled }}
            {{- if .Values.litellm.namespace }}
            {{- range $name, $value := .Values.litellm }}
            - --litellm-{{ kebabcase $name }}={{ $value }}
            {{- end }}
            {{- end }}
            {{- with $prometheus.url }}
            - {{ printf "--prometheus-url=%s" . | quote }}
            {{- end }}
            {{- with $prometheus.tenant }}
            - {{ printf "--prometheus-tenant=%s" . | quote }}
            {{- end }}
            {{- if $token }}
            - --prometheus-token-file=/etc/prometheus/token
            {{- end }}
            {{- if $ca }}
            - --prometheus-ca-file=/etc/prometheus/ca.crt
            {{- end }}
            {{- range $name, $value := .Values.operator }}
            - --{{ kebabcase $name }}={{ kindIs "string" $value | ternary $value (int64 $value) }}
            {{- end }}
          {{- with .Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if or $token $ca }}
            - {name: prometheus, mountPath: /etc/prometheus, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: {{ .Values.tmpSizeLimit | default "4Gi" }}}
        {{- if or $token $ca }}
        # Optional, so that a missing one stops the watch and not the operator.
        - name: prometheus
          projected:
            sources:
              {{- if $token }}
              - secret:
                  name: {{ quote $token }}
                  optional: true
                  items: [{key: {{ quote $prometheus.tokenSecret.key }}, path: token}]
              {{- end }}
              {{- if $ca }}
              - configMap:
                  name: {{ quote $ca }}
                  optional: true
                  items: [{key: {{ quote $prometheus.caConfigMap.key }}, path: ca.crt}]
              {{- end }}
        {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "tiergate.selectorLabels" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}

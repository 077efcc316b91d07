{{- /* The right to patch a workload is the right to run anything as its service account, unless it is confined. */}}
{{- $proxy := and .Values.litellm.namespace .Values.litellm.deployment }}
{{- if and .Values.admissionPolicy.enabled (or .Values.rollout.enabled $proxy) }}
{{- $name := printf "%s.workloads" (include "tiergate.clusterName" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [deployments, statefulsets]
  matchConditions:
    - name: operator
      expression: {{ include "tiergate.cel.isOperator" . | quote }}
  variables:
    - name: isAgent
      expression: >-
        oldObject.metadata.?labels[?"tiergate.dev/agent"].hasValue() && {{ include "tiergate.cel.isServed" . }}
    - name: annotations
      expression: >-
        (variables.isAgent ? ["tiergate.dev/model-revision"] : [])
        {{- if $proxy }}
        + (request.namespace == {{ quote .Values.litellm.namespace }} && request.name == {{ quote .Values.litellm.deployment }}
        ? ["litellm.tiergate.dev/{{ .Values.litellm.configMap }}"] : [])
        {{- end }}
    - name: versions
      expression: "[dyn(object), dyn(oldObject)]"
    - name: metadata
      expression: variables.versions.map(o, o.metadata)
    - name: templates
      expression: variables.versions.map(o, o.spec.template.metadata)
    # Each is a part of the object after and before, and the keys in it that may differ.
    - name: parts
      expression: >-
        [
          [dyn(variables.metadata), dyn(["labels", "annotations", "generation", "managedFields"])],
          [dyn(variables.versions.map(o, o.spec)), dyn(["template"])],
          [dyn(variables.versions.map(o, o.spec.template)), dyn(["metadata"])],
          [dyn(variables.templates), dyn(["annotations"])],
          [dyn(variables.templates.map(m, m.?annotations.orValue({}))), dyn(variables.annotations)]
        ]
    - name: ownMaps
      expression: >-
        [variables.metadata.map(m, m.?labels.orValue({})), variables.metadata.map(m, m.?annotations.orValue({}))]
  validations:
    # A policy engine may change a workload's own labels and annotations at any update. They reach no pod.
    - expression: >-
        size(variables.annotations) > 0 && variables.ownMaps.all(pair, pair.all(side, side.all(key,
          key in variables.annotations || !key.contains("tiergate.dev/")
          || key in pair[0] && key in pair[1] && pair[0][key] == pair[1][key])))
      reason: Forbidden
      message: the tiergate operator may change only its own annotation, on the workloads that it rolls.
    - expression: >-
        variables.parts.all(p, p[0].all(side, side.all(key,
          key in p[1] || key in p[0][0] && key in p[0][1] && p[0][0][key] == p[0][1][key])))
      reason: Forbidden
      message: >-
        the tiergate operator may change only its own annotation, and a mutating webhook or policy changed more.
        Exclude the operator's service account from that policy, or run kubectl rollout restart on this workload.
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

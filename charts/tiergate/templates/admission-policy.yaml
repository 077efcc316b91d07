{{- if .Values.admissionPolicy.enabled }}
{{- $name := include "tiergate.clusterName" . }}
{{- $alone := and (has "*" .Values.namespaces.include) (not .Values.namespaces.exclude) }}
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
      - apiGroups: [tiergate.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources:
          - tierdecisions
          - evalruns
          - evalruns/status
          - agenttiers/status
          - evalsets/status
          - tiertrials/status
          - namereservations
          {{- /* Releases that divide a cluster all write it. RBAC keeps teams from it in any case. */}}
          {{- if $alone }}
          - tiercatalogs/status
          {{- end }}
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE, DELETE]
        resources: [configmaps]
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [events]
  variables:
    - name: isOperator
      expression: {{ include "tiergate.cel.isOperator" . | quote }}
    - name: isRestorer
      expression: {{ include "tiergate.cel.isRestorer" . | quote }}
    # The last name is theirs where the controller manager does not use service accounts.
    - name: isCleanup
      expression: >-
        request.operation != "CREATE" && request.userInfo.username in [
          "system:serviceaccount:kube-system:namespace-controller",
          "system:serviceaccount:kube-system:generic-garbage-collector",
          "system:kube-controller-manager"]
    # Storage migration and key rotation write every object back as it is.
    - name: changesNothing
      expression: request.operation == "UPDATE" && object == oldObject
    - name: isServed
      expression: >-
        request.resource.resource == "tiercatalogs" || {{ include "tiergate.cel.isServed" . }}
    # Before and after, so that the role label can be neither added nor removed.
    - name: versions
      expression: "[dyn(object), dyn(oldObject)].filter(o, o != null)"
    - name: roles
      expression: variables.versions.map(o, o.metadata.?labels[?"tiergate.dev/role"].orValue(""))
    # The roles of the operator's ConfigMaps in teams' namespaces, and the names that each may have.
    - name: namesByRole
      expression: >-
        {"model": "-model$", "report": "-report$", "evidence": "-input-[0-9]+$", "trial": "-trial$"}
    - name: isGuarded
      expression: >-
        request.resource.resource == "configmaps" ? variables.roles.exists(r, r in variables.namesByRole) :
        request.resource.resource == "events" ? "event" in variables.roles || variables.versions.exists(o,
          "tiergate" in [o.?source.?component.orValue(""), o.?reportingComponent.orValue("")]) :
        true
    - name: isOwnConfigMap
      expression: >-
        {{- with .Values.litellm.namespace }}
        request.namespace == {{ quote . }} && variables.roles.all(r, r == "litellm")
          && variables.versions.all(o, o.metadata.name == {{ quote $.Values.litellm.configMap }}) ||
        {{- end }}
        variables.isServed && variables.namesByRole.exists(role, variables.roles.all(r, r == role)
          && variables.versions.all(o, o.metadata.name.matches(variables.namesByRole[role]))) ||
        request.namespace == {{ include "tiergate.runsNamespace" . | quote }}
          && variables.roles.all(r, r in ["handover", "spend"]) ||
        request.namespace == {{ include "tiergate.runsNamespace" . | quote }} && variables.roles.all(r, r == "input")
          && variables.versions.all(o, o.metadata.name.startsWith("eval-"))
  validations:
    - expression: >-
        !variables.isGuarded || !variables.isServed || variables.isOperator
        || variables.isCleanup || variables.isRestorer || variables.changesNothing
      reason: Forbidden
      message: >-
        only the tiergate operator may write this. To change a model, edit the AgentTier's spec.
        To restore a backup, use an identity in the chart's admissionPolicy.restoreUsers or restoreGroups.
    - expression: >-
        !variables.isOperator ||
        (request.resource.resource == "configmaps" ? variables.isOwnConfigMap : variables.isServed)
      reason: Forbidden
      message: the tiergate operator may write only its own objects, in the namespaces that it serves.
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

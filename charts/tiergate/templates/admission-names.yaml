{{- /*
Deleting an AgentTier deletes its ConfigMap, and a team could then create one of its own under that name.
Records outlive their agent, and the operator lists the agents that exist or have any in one NameReservation.
The API server runs a policy once for each parameter, so there must be no more than that one.
*/}}
{{- if and .Values.admissionPolicy.enabled .Values.admissionPolicy.reserveNames }}
{{- $name := printf "%s.names" (include "tiergate.clusterName" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "tiergate.labels" . | nindent 4 }}
spec:
  # With Fail, no ConfigMap could be created anywhere while the API server does not know the CRD.
  failurePolicy: Ignore
  paramKind: {apiVersion: tiergate.dev/v1alpha1, kind: NameReservation}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [configmaps]
  matchConditions:
    - name: served
      expression: {{ include "tiergate.cel.isServed" . | quote }}
  variables:
    # What follows the agent's name. A run's name adds its record's number and five random characters.
    - name: suffix
      expression: object.metadata.name.find("-(model|[0-9]+-[0-9a-z]{5}-(report|input-[0-9]+))$")
    - name: agent
      expression: object.metadata.name.substring(0, size(object.metadata.name) - size(variables.suffix))
  validations:
    - expression: >-
        variables.suffix == "" || !(variables.agent in params.spec.agents)
        || {{ include "tiergate.cel.isOperator" . }} || {{ include "tiergate.cel.isRestorer" . }}
      reason: Forbidden
      messageExpression: >-
        "this name is reserved for the tiergate operator, which has records of the agent " + variables.agent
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
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
{{- end }}

{{- /* Generated from operator/tiergate/api by `make crds`. Do not edit. */}}
{{- if .Values.crds.install }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agenttiers.tiergate.dev
  {{- include "tiergate.crdMetadata" . | nindent 2 }}
spec:
  group: tiergate.dev
  scope: Namespaced
  names:
    kind: AgentTier
    plural: agenttiers
    singular: agenttier
    categories:
    - tiergate
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Wanted
      type: string
      jsonPath: .spec.tier
    - name: Applied
      type: string
      jsonPath: .status.applied.tier
    - name: Model
      type: string
      jsonPath: .status.applied.model
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Verified
      type: string
      jsonPath: .status.conditions[?(@.type=="Verified")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: The model tier that one agent should run on. The result is published as the ConfigMap <name>-model.
        properties:
          apiVersion:
            type: string
            description: The API group and version.
          kind:
            type: string
            description: The kind of resource.
          metadata:
            type: object
          spec:
            description: What the team wants.
            properties:
              tier:
                description: The wanted tier. A move up is immediate; a move down needs a pass.
                maxLength: 63
                pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                type: string
              catalog:
                default: default
                description: The TierCatalog that defines the tier.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              evalSet:
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
                description: 'The EvalSet in this namespace that gates changes. Default: this object''s name.'
              evalSetVersion:
                maxLength: 253
                type: string
                description: Wait until the EvalSet's spec.version is this, so that one commit can change both.
            required:
            - tier
            type: object
          status:
            description: What is in service, and why.
            properties:
              observedGeneration:
                default: -1
                description: The generation that this status describes; -1 until the operator has seen the object.
                type: integer
              conditions:
                description: The state of the object, following the kstatus conventions.
                items:
                  description: One status condition.
                  properties:
                    type:
                      description: What the condition is about.
                      maxLength: 253
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word that programs can match.
                      maxLength: 253
                      type: string
                    message:
                      description: The cause and the next step, for people.
                      maxLength: 1000
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation that it describes.
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              sequence:
                type: integer
                description: The number of the TierDecision that this status shows.
              aliasSequence:
                type: integer
                description: The number of the newest TierDecision that the agent's alias is known to follow, on
                  every replica of the LiteLLM proxy. Unset if it has no alias, or the chart names no Deployment.
              applied:
                description: What is in service.
                properties:
                  tier:
                    description: The tier in service.
                    type: string
                  model:
                    description: Its model.
                    type: string
                  catalog:
                    description: The TierCatalog that it came from.
                    type: string
                  since:
                    description: When it was applied.
                    format: date-time
                    type: string
                required:
                - tier
                - model
                - catalog
                - since
                type: object
              hold:
                description: Set while the wanted placement is not applied.
                properties:
                  reason:
                    description: Why the wanted placement is not applied.
                    type: string
                  since:
                    description: Since when this reason holds for this generation.
                    format: date-time
                    type: string
                  run:
                    type: string
                    description: The EvalRun whose verdict holds it, if one does.
                required:
                - reason
                - since
                type: object
              lastRun:
                description: The run in flight, or else the last one.
                properties:
                  name:
                    description: The EvalRun's name.
                    type: string
                  phase:
                    description: Where it stands.
                    enum:
                    - Pending
                    - Running
                    - Passed
                    - Failed
                    - Inconclusive
                    - Error
                    - Superseded
                    type: string
                  candidate:
                    description: The candidate's score.
                    properties:
                      passed:
                        description: Cases that passed.
                        type: integer
                      failed:
                        default: 0
                        description: Cases that failed. The rest had errors or were not asked.
                        type: integer
                      total:
                        description: Cases in the set, or those that a sequential test looked at.
                        type: integer
                    required:
                    - passed
                    - total
                    type: object
                  baseline:
                    description: The baseline's score.
                    properties:
                      passed:
                        description: Cases that passed.
                        type: integer
                      failed:
                        default: 0
                        description: Cases that failed. The rest had errors or were not asked.
                        type: integer
                      total:
                        description: Cases in the set, or those that a sequential test looked at.
                        type: integer
                    required:
                    - passed
                    - total
                    type: object
                  tier:
                    type: string
                    description: The candidate's tier.
                  model:
                    type: string
                    description: The candidate's model.
                required:
                - name
                - phase
                type: object
              canary:
                description: Set while a canary has a share of the traffic.
                properties:
                  tier:
                    description: Its tier.
                    type: string
                  model:
                    description: The model.
                    type: string
                  weight:
                    description: Its percentage of the conversations.
                    type: integer
                  step:
                    description: The step of policy.canary, counted from 1.
                    type: integer
                  steps:
                    description: How many steps there are.
                    type: integer
                  since:
                    description: When it got this weight.
                    format: date-time
                    type: string
                  run:
                    description: The EvalRun that it passed, which tiergate.dev/promote must name.
                    type: string
                required:
                - tier
                - model
                - weight
                - step
                - steps
                - since
                - run
                type: object
              blocked:
                description: Models that this agent is not given until they are unblocked.
                items:
                  description: A model that the agent was rolled back from.
                  properties:
                    model:
                      description: The model.
                      type: string
                    by:
                      description: Request or Watch.
                      type: string
                    reason:
                      description: Why it was rolled back.
                      type: string
                    since:
                      description: When.
                      format: date-time
                      type: string
                    record:
                      description: The TierDecision that blocked it, which tiergate.dev/unblock must name.
                      type: string
                  required:
                  - model
                  - by
                  - reason
                  - since
                  - record
                  type: object
                type: array
              failover:
                description: Set while a Failover covers the agent.
                properties:
                  name:
                    description: Its name.
                    type: string
                  endpoint:
                    description: The endpoint that it avoids.
                    type: string
                  until:
                    description: When it ends.
                    format: date-time
                    type: string
                  tier:
                    type: string
                    description: The tier or standby that is published. Unset if none can be.
                  model:
                    type: string
                    description: Its model.
                required:
                - name
                - endpoint
                - until
                type: object
              retirement:
                description: Set if the applied model is being retired.
                properties:
                  model:
                    description: The model.
                    type: string
                  at:
                    description: When its provider stops serving it.
                    format: date-time
                    type: string
                required:
                - model
                - at
                type: object
            type: object
            default: {}
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name is used as a label, so at most 63 characters
          rule: size(self.metadata.name) <= 63
    subresources:
      status: {}
{{- end }}

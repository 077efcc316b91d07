{{- /* Generated from operator/tiergate/api by `make crds`. Do not edit. */}}
{{- if .Values.crds.install }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tiertrials.tiergate.dev
  {{- include "tiergate.crdMetadata" . | nindent 2 }}
spec:
  group: tiergate.dev
  scope: Namespaced
  names:
    kind: TierTrial
    plural: tiertrials
    singular: tiertrial
    categories:
    - tiergate
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Agent
      type: string
      jsonPath: .spec.agent
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Recommended
      type: string
      jsonPath: .status.recommended
    - name: Stale
      type: string
      jsonPath: .status.conditions[?(@.type=="Stale")].status
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Tries cheaper models on an agent's EvalSet, and recommends one. It changes nothing in service.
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
            description: The agent, and the models to try.
            properties:
              agent:
                description: An AgentTier in this namespace. Its EvalSet and catalog are used.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              candidates:
                description: 'Tiers or standbys. Default: every tier below the applied one.'
                items:
                  maxLength: 63
                  pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                  type: string
                maxItems: 32
                type: array
              search:
                default: Cheapest
                description: Cheapest tries the cheapest first, until one passes. All tries each.
                enum:
                - Cheapest
                - All
                type: string
            required:
            - agent
            type: object
            x-kubernetes-validations:
            - message: a trial's agent cannot change; create another trial
              rule: self.agent == oldSelf.agent
          status:
            description: Progress and results.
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
              phase:
                default: Pending
                description: How far it has come.
                enum:
                - Pending
                - Running
                - Finished
                type: string
              recommended:
                maxLength: 63
                pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                type: string
                description: The cheapest candidate that passed.
              applied:
                description: What was in service when it began.
                properties:
                  catalog:
                    description: The TierCatalog that it came from.
                    type: string
                  tier:
                    description: The tier.
                    maxLength: 63
                    pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                    type: string
                  endpoint:
                    description: The endpoint's name in that catalog.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  model:
                    description: The model.
                    maxLength: 253
                    pattern: ^[!-~]([ -~]*[!-~])?$
                    type: string
                  parameters:
                    description: The tier's request parameters.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - catalog
                - tier
                - endpoint
                - model
                type: object
              evalSet:
                description: The EvalSet that it runs.
                properties:
                  name:
                    description: The EvalSet's name.
                    type: string
                  generation:
                    description: Its generation when the run was launched.
                    type: integer
                  digest:
                    description: The digest of its content then.
                    type: string
                  version:
                    type: string
                    description: Its spec.version then.
                  rule:
                    description: Its pass rule.
                    enum:
                    - AllPass
                    - Wilson
                    - NonInferiority
                    type: string
                  cases:
                    type: integer
                    description: How many cases it had. Unknown for a harness.
                  minSamples:
                    type: integer
                    description: 'For a harness: policy.minCases then.'
                  minPassRate:
                    type: number
                    description: policy.minPassRate then, if it was above the EvalSet's own.
                  scoring:
                    type: integer
                    description: The version of the scoring rules that last corrected one of its checks.
                required:
                - name
                - generation
                - digest
                - rule
                type: object
              baseline:
                description: What the candidates are compared with.
                properties:
                  name:
                    description: The tier or standby.
                    maxLength: 63
                    pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                    type: string
                  placement:
                    description: What was asked.
                    properties:
                      catalog:
                        description: The TierCatalog that it came from.
                        type: string
                      tier:
                        description: The tier.
                        maxLength: 63
                        pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                        type: string
                      endpoint:
                        description: The endpoint's name in that catalog.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      model:
                        description: The model.
                        maxLength: 253
                        pattern: ^[!-~]([ -~]*[!-~])?$
                        type: string
                      parameters:
                        description: The tier's request parameters.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                    - catalog
                    - tier
                    - endpoint
                    - model
                    type: object
                  score:
                    description: Its counts, on the cases that the test looked at.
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
                  profile:
                    description: Tokens and seconds for each request, and the cost of 1,000.
                    properties:
                      p50Seconds:
                        type: number
                        description: The median time.
                      p95Seconds:
                        type: number
                        description: The time within which 95% of the answers came.
                      inputTokens:
                        type: number
                        description: The mean of the input tokens.
                      outputTokens:
                        type: number
                        description: The mean of the output tokens.
                      cachedTokens:
                        type: number
                        description: The mean of those input tokens that were cached.
                      costPerThousand:
                        type: number
                        description: What 1,000 cost, if the tier has a price.
                      costPerThousandAtMost:
                        type: number
                        description: In its place, where input was cached and the price has no cachedInput.
                    type: object
                required:
                - name
                - placement
                type: object
              candidates:
                description: The candidates, cheapest first.
                items:
                  description: One candidate's results, and how they compare with the baseline's.
                  properties:
                    name:
                      description: The tier or standby.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                    placement:
                      description: What was asked.
                      properties:
                        catalog:
                          description: The TierCatalog that it came from.
                          type: string
                        tier:
                          description: The tier.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                          type: string
                        endpoint:
                          description: The endpoint's name in that catalog.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        model:
                          description: The model.
                          maxLength: 253
                          pattern: ^[!-~]([ -~]*[!-~])?$
                          type: string
                        parameters:
                          description: The tier's request parameters.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - catalog
                      - tier
                      - endpoint
                      - model
                      type: object
                    score:
                      description: Its counts, on the cases that the test looked at.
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
                    profile:
                      description: Tokens and seconds for each request, and the cost of 1,000.
                      properties:
                        p50Seconds:
                          type: number
                          description: The median time.
                        p95Seconds:
                          type: number
                          description: The time within which 95% of the answers came.
                        inputTokens:
                          type: number
                          description: The mean of the input tokens.
                        outputTokens:
                          type: number
                          description: The mean of the output tokens.
                        cachedTokens:
                          type: number
                          description: The mean of those input tokens that were cached.
                        costPerThousand:
                          type: number
                          description: What 1,000 cost, if the tier has a price.
                        costPerThousandAtMost:
                          type: number
                          description: In its place, where input was cached and the price has no cachedInput.
                      type: object
                    phase:
                      description: 'Its verdict. NotTried: a cheaper one had passed.'
                      enum:
                      - Pending
                      - Running
                      - Passed
                      - Failed
                      - Inconclusive
                      - Error
                      - NotTried
                      type: string
                    reason:
                      maxLength: 253
                      type: string
                      description: The verdict's cause, as one word.
                    message:
                      default: ''
                      description: The verdict's cause, for people.
                      maxLength: 1000
                      type: string
                    difference:
                      description: Bounds on its pass rate minus the baseline's.
                      properties:
                        lower:
                          description: The lower bound.
                          type: number
                        upper:
                          description: The upper bound.
                          type: number
                      required:
                      - lower
                      - upper
                      type: object
                    confidence:
                      type: number
                      description: The one-sided level of those bounds.
                    run:
                      type: string
                      description: Its EvalRun. The report is in the ConfigMap <run>-report.
                    reportDigest:
                      type: string
                      description: The digest of that report.
                  required:
                  - name
                  - placement
                  - phase
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              startedAt:
                format: date-time
                type: string
                description: When it began.
              finishedAt:
                format: date-time
                type: string
                description: When its last run ended.
              tokens:
                type: integer
                description: Tokens that its ended runs used, lost ones included.
              cost:
                type: number
                description: What they cost, where the tiers have a price.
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

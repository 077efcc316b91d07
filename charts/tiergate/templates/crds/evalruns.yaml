{{- /* Generated from operator/tiergate/api by `make crds`. Do not edit. */}}
{{- if .Values.crds.install }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evalruns.tiergate.dev
  {{- include "tiergate.crdMetadata" . | nindent 2 }}
spec:
  group: tiergate.dev
  scope: Namespaced
  names:
    kind: EvalRun
    plural: evalruns
    singular: evalrun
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
    - name: From
      type: string
      jsonPath: .spec.applied.tier
    - name: To
      type: string
      jsonPath: .spec.candidate.tier
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Passed
      type: integer
      jsonPath: .status.verdict.candidate.passed
    - name: Cases
      type: integer
      jsonPath: .spec.evalSet.cases
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: One attempt at an eval, written by the operator. One that is made by hand has no effect.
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
            description: The frozen inputs.
            properties:
              name:
                description: The EvalRun's name.
                type: string
              id:
                description: A random value that ties the Job and its report to this run.
                type: string
              agent:
                description: The AgentTier's name.
                type: string
              sequence:
                description: The number of the record that launched it.
                type: integer
              purpose:
                description: Whether it gates a change, checks the applied placement again, or only tries a model.
                enum:
                - Change
                - Reverify
                - Trial
                type: string
              applied:
                description: What was in service at the launch.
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
              candidate:
                description: What is evaluated.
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
              baseline:
                description: What it is compared with, if the rule compares.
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
              judge:
                description: What judges llm_judge checks.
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
                description: The EvalSet, as it was frozen.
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
              attempt:
                description: A digest of the inputs and the plumbing; errors are counted against it.
                type: string
              rerun:
                default: ''
                description: The digest of the tiergate.dev/rerun value at the launch.
                type: string
              attemptNumber:
                type: integer
                description: Which attempt of this model it is, over all contents, in 30 days and since its last
                  pass. Unset for the first. Later ones are judged more strictly.
              extraAsks:
                description: 'Under AllPass: how much more often it asks the cases that this model has failed.'
                properties:
                  cases:
                    description: For single cases. A run names them by their fingerprints.
                    type: object
                    additionalProperties:
                      type: integer
                  others:
                    default: 0
                    description: For every other case, where the failed ones are unknown or too many to name.
                    type: integer
                type: object
              wholeSet:
                type: boolean
                description: Whether it may not pass early, since an earlier set's cases must all be answered.
              trial:
                description: The trial that launched it, in place of a record.
                properties:
                  name:
                    description: The TierTrial's name.
                    type: string
                  candidates:
                    description: How many candidates share the trial's error rate.
                    minimum: 1
                    type: integer
                  seed:
                    description: The random value that orders the cases for all of them.
                    type: string
                required:
                - name
                - candidates
                - seed
                type: object
            required:
            - name
            - id
            - agent
            - sequence
            - purpose
            - applied
            - candidate
            - evalSet
            - attempt
            type: object
            x-kubernetes-validations:
            - message: an EvalRun's spec is immutable
              rule: self == oldSelf
          status:
            description: Progress and verdict.
            properties:
              phase:
                description: Where the run stands.
                enum:
                - Pending
                - Running
                - Passed
                - Failed
                - Inconclusive
                - Error
                - Superseded
                type: string
                default: Pending
              message:
                default: ''
                description: What it waits for, or how it ended.
                maxLength: 1000
                type: string
              job:
                type: string
                description: The Job's name in the runs namespace.
              startedAt:
                format: date-time
                type: string
                description: When the operator set out to create the Job.
              finishedAt:
                format: date-time
                type: string
                description: When the verdict was recorded.
              progress:
                description: How far the runner has come.
                properties:
                  done:
                    description: Cases answered so far, those of the baseline included.
                    type: integer
                  total:
                    description: Cases to ask.
                    type: integer
                required:
                - done
                - total
                type: object
              verdict:
                description: The verdict, with scores and cost.
                properties:
                  phase:
                    description: How the run ended.
                    enum:
                    - Pending
                    - Running
                    - Passed
                    - Failed
                    - Inconclusive
                    - Error
                    - Superseded
                    type: string
                  reason:
                    description: The cause, as one word that programs can match.
                    maxLength: 253
                    type: string
                  message:
                    description: The cause, for people. It quotes no prompt or reply.
                    maxLength: 1000
                    type: string
                  retryable:
                    default: true
                    description: False for an Error that trying again would not cure.
                    type: boolean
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
                    description: The baseline's score, if the rule needs one.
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
                  difference:
                    description: Tango's one-sided bounds on the candidate's pass rate minus the baseline's.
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
                    description: 'Their level, where it is above 0.95: in a rerun, or among a trial''s candidates.'
                  setSize:
                    type: integer
                    description: Cases in the set, if a sequential test ended early.
                  agreement:
                    description: 'With matches_reference: wins, ties and losses.'
                    properties:
                      same:
                        description: Answers that were the same.
                        type: integer
                      ties:
                        description: Other answers that the judge found as good.
                        type: integer
                      wins:
                        description: Those that it found better, in both orders.
                        type: integer
                      losses:
                        description: Those that it found worse, and those that lapsed or failed a check.
                        type: integer
                      unjudged:
                        description: Differences that no fit judge weighed. A pass counts them as losses.
                        type: integer
                      judgeSkill:
                        type: number
                        description: On planted defects, from -2 to 1. Under 0.7 it is unfit.
                      allowedLoss:
                        type: number
                        description: The margin, times half of the skill if a judge decided.
                    required:
                    - same
                    - ties
                    - wins
                    - losses
                    - unjudged
                    type: object
                  candidateProfile:
                    description: The candidate's time and cost.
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
                  baselineProfile:
                    description: The baseline's time and cost.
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
                  tokens:
                    type: integer
                    description: Tokens that this run used.
                  cost:
                    type: number
                    description: What they cost, where the tiers have a price.
                  costIsUpperBound:
                    type: boolean
                    description: Whether cached input was priced in full.
                  currency:
                    maxLength: 3
                    type: string
                    description: Of the costs.
                required:
                - phase
                - reason
                - message
                type: object
              report:
                type: string
                description: The ConfigMap that holds the report.
            type: object
            default: {}
        required:
        - spec
        type: object
    subresources:
      status: {}
{{- end }}

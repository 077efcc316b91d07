{{- /* Generated from operator/tiergate/api by `make crds`. Do not edit. */}}
{{- if .Values.crds.install }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tierdecisions.tiergate.dev
  {{- include "tiergate.crdMetadata" . | nindent 2 }}
spec:
  group: tiergate.dev
  scope: Namespaced
  names:
    kind: TierDecision
    plural: tierdecisions
    singular: tierdecision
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
    - name: Action
      type: string
      jsonPath: .spec.action
    - name: Tier
      type: string
      jsonPath: .spec.applied.placement.tier
    - name: Model
      type: string
      jsonPath: .spec.applied.placement.model
    - name: Basis
      type: string
      jsonPath: .spec.applied.basis
    - name: Age
      type: date
      jsonPath: .spec.at
    - name: Message
      type: string
      jsonPath: .spec.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: One immutable audit record, written by the operator. An agent's newest record is its state.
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
            description: What was decided, and all the state that must last.
            properties:
              format:
                default: 1
                description: The version of this record's format.
                type: integer
                enum:
                - 1
              agent:
                description: The AgentTier's name.
                type: string
              sequence:
                description: The record's number. The highest is the agent's state.
                minimum: 1
                type: integer
              at:
                description: When it was decided.
                format: date-time
                type: string
              action:
                description: What happened.
                enum:
                - Admitted
                - Upgraded
                - Downgraded
                - Remapped
                - RolledBack
                - Rehomed
                - CatalogChanged
                - Reverted
                - EvalStarted
                - EvalEnded
                - RerunRefused
                - Deleted
                - Recreated
                - RollbackRefused
                - Unblocked
                - FailoverStarted
                - FailoverEnded
                - EndpointChanged
                - EvidenceStale
                - EvidenceCurrent
                - TrialFailed
                - CanaryStarted
                - CanaryLoaded
                - CanaryStepped
                - CanaryPaused
                - CanaryEnded
                type: string
              message:
                description: What happened and why, for people.
                maxLength: 1000
                type: string
              agentUid:
                type: string
                description: The AgentTier's uid then.
              agentGeneration:
                type: integer
                description: The AgentTier's generation then.
              wantedTier:
                type: string
                description: The AgentTier's spec.tier then.
              requestedBy:
                type: string
                description: The field manager that had written spec.tier.
              replaced:
                description: The placement that this record took out of service.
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
              result:
                description: The run that this record ends.
                properties:
                  run:
                    description: The run.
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
                        description: Whether it gates a change, checks the applied placement again, or only tries
                          a model.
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
                        description: Which attempt of this model it is, over all contents, in 30 days and since
                          its last pass. Unset for the first. Later ones are judged more strictly.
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
                            description: For every other case, where the failed ones are unknown or too many to
                              name.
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
                  verdict:
                    description: How it ended.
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
                  at:
                    description: When the verdict was recorded.
                    format: date-time
                    type: string
                  reportDigest:
                    type: string
                    description: The digest of the report in the ConfigMap <run>-report.
                  inputDigest:
                    type: string
                    description: The digest of the run's frozen input.
                  weakened:
                    description: Set if it passed on a weakened EvalSet.
                    properties:
                      message:
                        description: How it was eased, or why that cannot be told.
                        maxLength: 1000
                        type: string
                      held:
                        description: Whether policy.onWeakenedEvalSet kept the pass from counting.
                        type: boolean
                      approval:
                        maxLength: 253
                        type: string
                        description: The reason of the approval that let it through.
                    required:
                    - message
                    - held
                    type: object
                required:
                - run
                - verdict
                - at
                type: object
              cause:
                description: The object whose edit caused this record, if one did.
                properties:
                  kind:
                    description: Its kind.
                    type: string
                  name:
                    description: Its name.
                    type: string
                  annotations:
                    description: Those of its annotations that policy.auditAnnotations lists.
                    type: object
                    additionalProperties:
                      maxLength: 253
                      type: string
                required:
                - kind
                - name
                type: object
              applied:
                description: What is in service, and on what grounds.
                properties:
                  placement:
                    description: What is in service.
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
                  since:
                    description: When it was applied.
                    format: date-time
                    type: string
                  basis:
                    description: What allowed it.
                    enum:
                    - NotGated
                    - Pass
                    - Exemption
                    type: string
                  exemption:
                    type: string
                    description: The reason of the exemption that allowed it.
                  evidence:
                    description: The newest verdict on this placement while in service.
                    properties:
                      run:
                        description: The run.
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
                            description: Whether it gates a change, checks the applied placement again, or only
                              tries a model.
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
                            description: Which attempt of this model it is, over all contents, in 30 days and since
                              its last pass. Unset for the first. Later ones are judged more strictly.
                          extraAsks:
                            description: 'Under AllPass: how much more often it asks the cases that this model has
                              failed.'
                            properties:
                              cases:
                                description: For single cases. A run names them by their fingerprints.
                                type: object
                                additionalProperties:
                                  type: integer
                              others:
                                default: 0
                                description: For every other case, where the failed ones are unknown or too many
                                  to name.
                                type: integer
                            type: object
                          wholeSet:
                            type: boolean
                            description: Whether it may not pass early, since an earlier set's cases must all be
                              answered.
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
                      verdict:
                        description: How it ended.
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
                      at:
                        description: When the verdict was recorded.
                        format: date-time
                        type: string
                      reportDigest:
                        type: string
                        description: The digest of the report in the ConfigMap <run>-report.
                      inputDigest:
                        type: string
                        description: The digest of the run's frozen input.
                      weakened:
                        description: Set if it passed on a weakened EvalSet.
                        properties:
                          message:
                            description: How it was eased, or why that cannot be told.
                            maxLength: 1000
                            type: string
                          held:
                            description: Whether policy.onWeakenedEvalSet kept the pass from counting.
                            type: boolean
                          approval:
                            maxLength: 253
                            type: string
                            description: The reason of the approval that let it through.
                        required:
                        - message
                        - held
                        type: object
                    required:
                    - run
                    - verdict
                    - at
                    type: object
                  baseUrl:
                    description: The endpoint's URL. Each change of it is a record.
                    type: string
                  api:
                    description: The endpoint's protocol.
                    type: string
                  gated:
                    type: boolean
                    description: Whether a gated change applied it, so that it is watched.
                  knownFailure:
                    maxLength: 1000
                    type: string
                    description: How the agent had failed this model, if it was applied in spite of that.
                  secondRun:
                    description: Set while a failure waits to be confirmed.
                    properties:
                      sequence:
                        description: The number of the record from which on a launched run is that chance.
                        type: integer
                      until:
                        description: When the failure stands, if no run has passed by then.
                        format: date-time
                        type: string
                    required:
                    - sequence
                    - until
                    type: object
                required:
                - placement
                - since
                - basis
                - baseUrl
                - api
                type: object
              canary:
                description: Set from a pass until policy.canary's last step ends.
                properties:
                  evidence:
                    description: Its pass. The run's candidate is the canary.
                    properties:
                      run:
                        description: The run.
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
                            description: Whether it gates a change, checks the applied placement again, or only
                              tries a model.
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
                            description: Which attempt of this model it is, over all contents, in 30 days and since
                              its last pass. Unset for the first. Later ones are judged more strictly.
                          extraAsks:
                            description: 'Under AllPass: how much more often it asks the cases that this model has
                              failed.'
                            properties:
                              cases:
                                description: For single cases. A run names them by their fingerprints.
                                type: object
                                additionalProperties:
                                  type: integer
                              others:
                                default: 0
                                description: For every other case, where the failed ones are unknown or too many
                                  to name.
                                type: integer
                            type: object
                          wholeSet:
                            type: boolean
                            description: Whether it may not pass early, since an earlier set's cases must all be
                              answered.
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
                      verdict:
                        description: How it ended.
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
                      at:
                        description: When the verdict was recorded.
                        format: date-time
                        type: string
                      reportDigest:
                        type: string
                        description: The digest of the report in the ConfigMap <run>-report.
                      inputDigest:
                        type: string
                        description: The digest of the run's frozen input.
                      weakened:
                        description: Set if it passed on a weakened EvalSet.
                        properties:
                          message:
                            description: How it was eased, or why that cannot be told.
                            maxLength: 1000
                            type: string
                          held:
                            description: Whether policy.onWeakenedEvalSet kept the pass from counting.
                            type: boolean
                          approval:
                            maxLength: 253
                            type: string
                            description: The reason of the approval that let it through.
                        required:
                        - message
                        - held
                        type: object
                    required:
                    - run
                    - verdict
                    - at
                    type: object
                  step:
                    description: The step of policy.canary, counted from 1.
                    minimum: 1
                    type: integer
                  weight:
                    description: Its percentage of the conversations. 0 while it is paused.
                    maximum: 99
                    minimum: 0
                    type: integer
                  since:
                    description: When it got this weight.
                    format: date-time
                    type: string
                  startedAt:
                    format: date-time
                    type: string
                    description: When it last went from no share to one.
                  loadedAt:
                    format: date-time
                    type: string
                    description: When every replica of the proxy had this weight. The step's time counts from then.
                  loadedIn:
                    type: integer
                    description: The number of the record that says so.
                  wish:
                    description: The edit that asked for the model.
                    properties:
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      annotations:
                        description: Those of its annotations that policy.auditAnnotations lists.
                        type: object
                        additionalProperties:
                          maxLength: 253
                          type: string
                    required:
                    - kind
                    - name
                    type: object
                required:
                - evidence
                - step
                - weight
                - since
                type: object
              beforeRemap:
                description: What a rollback of the last remap returns to.
                properties:
                  placement:
                    description: What is in service.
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
                  since:
                    description: When it was applied.
                    format: date-time
                    type: string
                  basis:
                    description: What allowed it.
                    enum:
                    - NotGated
                    - Pass
                    - Exemption
                    type: string
                  exemption:
                    type: string
                    description: The reason of the exemption that allowed it.
                  evidence:
                    description: The newest verdict on this placement while in service.
                    properties:
                      run:
                        description: The run.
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
                            description: Whether it gates a change, checks the applied placement again, or only
                              tries a model.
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
                            description: Which attempt of this model it is, over all contents, in 30 days and since
                              its last pass. Unset for the first. Later ones are judged more strictly.
                          extraAsks:
                            description: 'Under AllPass: how much more often it asks the cases that this model has
                              failed.'
                            properties:
                              cases:
                                description: For single cases. A run names them by their fingerprints.
                                type: object
                                additionalProperties:
                                  type: integer
                              others:
                                default: 0
                                description: For every other case, where the failed ones are unknown or too many
                                  to name.
                                type: integer
                            type: object
                          wholeSet:
                            type: boolean
                            description: Whether it may not pass early, since an earlier set's cases must all be
                              answered.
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
                      verdict:
                        description: How it ended.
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
                      at:
                        description: When the verdict was recorded.
                        format: date-time
                        type: string
                      reportDigest:
                        type: string
                        description: The digest of the report in the ConfigMap <run>-report.
                      inputDigest:
                        type: string
                        description: The digest of the run's frozen input.
                      weakened:
                        description: Set if it passed on a weakened EvalSet.
                        properties:
                          message:
                            description: How it was eased, or why that cannot be told.
                            maxLength: 1000
                            type: string
                          held:
                            description: Whether policy.onWeakenedEvalSet kept the pass from counting.
                            type: boolean
                          approval:
                            maxLength: 253
                            type: string
                            description: The reason of the approval that let it through.
                        required:
                        - message
                        - held
                        type: object
                    required:
                    - run
                    - verdict
                    - at
                    type: object
                  baseUrl:
                    description: The endpoint's URL. Each change of it is a record.
                    type: string
                  api:
                    description: The endpoint's protocol.
                    type: string
                  gated:
                    type: boolean
                    description: Whether a gated change applied it, so that it is watched.
                  knownFailure:
                    maxLength: 1000
                    type: string
                    description: How the agent had failed this model, if it was applied in spite of that.
                  secondRun:
                    description: Set while a failure waits to be confirmed.
                    properties:
                      sequence:
                        description: The number of the record from which on a launched run is that chance.
                        type: integer
                      until:
                        description: When the failure stands, if no run has passed by then.
                        format: date-time
                        type: string
                    required:
                    - sequence
                    - until
                    type: object
                required:
                - placement
                - since
                - basis
                - baseUrl
                - api
                type: object
              run:
                description: The run in flight. No other run may have a Job.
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
                    description: Whether it gates a change, checks the applied placement again, or only tries a
                      model.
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
                    description: Which attempt of this model it is, over all contents, in 30 days and since its
                      last pass. Unset for the first. Later ones are judged more strictly.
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
              runOvertaken:
                type: boolean
                description: The placement changed while that run was judged, so only a refusal of it counts.
              refusals:
                description: Final verdicts that bind, oldest first.
                items:
                  description: The verdict that binds one candidate on one EvalSet content.
                  properties:
                    candidate:
                      description: The digest of the candidate's endpoint name, model and parameters.
                      type: string
                    digest:
                      description: The digest of the EvalSet's content.
                      type: string
                    attempts:
                      description: How many runs of this pair ended as Failed or Inconclusive.
                      type: integer
                    phase:
                      description: The newest verdict on the pair. Passed lifts the refusal.
                      enum:
                      - Pending
                      - Running
                      - Passed
                      - Failed
                      - Inconclusive
                      - Error
                      - Superseded
                      type: string
                    message:
                      description: Its cause.
                      maxLength: 1000
                      type: string
                    run:
                      description: The EvalRun that gave it.
                      type: string
                    of:
                      description: The candidate's model.
                      properties:
                        model:
                          description: The model's name.
                          type: string
                        catalog:
                          description: The TierCatalog that it came from.
                          type: string
                        tier:
                          description: The tier or standby that it had there.
                          type: string
                        parameters:
                          description: A digest of that tier's request parameters.
                          type: string
                      required:
                      - model
                      - catalog
                      - tier
                      - parameters
                      type: object
                    outdated:
                      type: boolean
                      description: The model has had a later verdict, other than Failed, on other content.
                    weakened:
                      maxLength: 1000
                      type: string
                      description: 'Why a pass did not count: the set was weakened.'
                    unjudgedBy:
                      type: string
                      description: 'If it lacked a fit judge: a digest of the one that it had. Another gets a new
                        run.'
                  required:
                  - candidate
                  - digest
                  - attempts
                  - phase
                  - message
                  - run
                  type: object
                maxItems: 64
                type: array
              errors:
                description: Runs that ended without a verdict, by purpose.
                items:
                  description: The runs in a row that ended without a verdict.
                  properties:
                    purpose:
                      description: What the runs were for.
                      enum:
                      - Change
                      - Reverify
                      - Trial
                      type: string
                    attempt:
                      description: The digest of the inputs that the errors belong to.
                      type: string
                    count:
                      description: How many runs in a row ended as Error.
                      type: integer
                    reason:
                      description: The last one's cause, as one word.
                      type: string
                    message:
                      description: The last one's cause, for people.
                      maxLength: 1000
                      type: string
                    retryAt:
                      format: date-time
                      type: string
                      description: When the next run is due. Unset when none will follow.
                    candidateAnswered:
                      type: boolean
                      description: Whether the candidate answered every case of the last one.
                  required:
                  - purpose
                  - attempt
                  - count
                  - reason
                  - message
                  type: object
                maxItems: 2
                type: array
              rerun:
                default: ''
                description: The digest of the last tiergate.dev/rerun value that was used up.
                type: string
              passes:
                description: The passes of models that have left service, for a step back up to one.
                items:
                  description: That a model passed one EvalSet content.
                  properties:
                    model:
                      description: The model's name.
                      type: string
                    candidate:
                      description: The digest of its endpoint name, model and parameters.
                      type: string
                    digest:
                      description: The digest of the EvalSet's content.
                      type: string
                    scoring:
                      type: integer
                      description: That run's evalSet.scoring.
                    run:
                      description: The EvalRun.
                      type: string
                    at:
                      description: When the verdict was recorded.
                      format: date-time
                      type: string
                  required:
                  - model
                  - candidate
                  - digest
                  - run
                  - at
                  type: object
                maxItems: 32
                type: array
              beforeDowngrade:
                description: What a rollback of the last downgrade returns to.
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
              blocks:
                description: Models that are not applied, oldest first.
                items:
                  description: A model that the agent was rolled back from, and is not given again.
                  properties:
                    of:
                      description: The model.
                      properties:
                        model:
                          description: The model's name.
                          type: string
                        catalog:
                          description: The TierCatalog that it came from.
                          type: string
                        tier:
                          description: The tier or standby that it had there.
                          type: string
                        parameters:
                          description: A digest of that tier's request parameters.
                          type: string
                      required:
                      - model
                      - catalog
                      - tier
                      - parameters
                      type: object
                    by:
                      description: Whether a person or the watch rolled it back.
                      enum:
                      - Request
                      - Watch
                      type: string
                    reason:
                      description: Why.
                      maxLength: 253
                      type: string
                    since:
                      description: When.
                      format: date-time
                      type: string
                    sequence:
                      description: The number of the record that blocked it.
                      type: integer
                    spares:
                      type: string
                      description: 'If a remap changed only the parameters: a digest of the old ones, which stay
                        allowed.'
                    voidUnblock:
                      type: string
                      description: A digest of the tiergate.dev/unblock value then, which therefore does not lift
                        it.
                  required:
                  - of
                  - by
                  - reason
                  - since
                  - sequence
                  type: object
                maxItems: 64
                type: array
              rollbacks:
                description: Digests of the newest tiergate.dev/rollback values that were used up.
                items:
                  type: string
                maxItems: 16
                type: array
              failover:
                description: Set while a Failover covers the applied placement.
                properties:
                  name:
                    description: The Failover's name.
                    type: string
                  reason:
                    description: Its reason.
                    maxLength: 253
                    type: string
                  placement:
                    description: What is published in place of the applied placement. Unset if nothing can be.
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
                  baseUrl:
                    type: string
                    description: That placement's URL.
                  api:
                    type: string
                    description: Its protocol.
                required:
                - name
                - reason
                type: object
              failoverEndedAt:
                format: date-time
                type: string
                description: When one last ended on this placement.
              reroutedIn:
                type: integer
                description: The number of the last record that changed where this placement's requests go.
              stale:
                description: Set while the applied placement's pass is not current.
                properties:
                  reason:
                    description: EvidenceStale or EvidenceExpired.
                    type: string
                  message:
                    description: The cause, for people.
                    maxLength: 1000
                    type: string
                  since:
                    description: When it was first recorded.
                    format: date-time
                    type: string
                required:
                - reason
                - message
                - since
                type: object
              failedSets:
                description: The sets that models did not pass, oldest first. Later sets are compared with them.
                items:
                  description: An EvalSet that a model did not pass, in fingerprints. It holds no text of a case.
                  properties:
                    of:
                      description: The model.
                      properties:
                        model:
                          description: The model's name.
                          type: string
                        catalog:
                          description: The TierCatalog that it came from.
                          type: string
                        tier:
                          description: The tier or standby that it had there.
                          type: string
                        parameters:
                          description: A digest of that tier's request parameters.
                          type: string
                      required:
                      - model
                      - catalog
                      - tier
                      - parameters
                      type: object
                    run:
                      description: The EvalRun.
                      type: string
                    id:
                      description: That run's id.
                      type: string
                    at:
                      description: When it ended.
                      format: date-time
                      type: string
                    digest:
                      description: The digest of the set's content.
                      type: string
                    gate:
                      description: Its pass rule. Unset if nothing is known of the set.
                      properties:
                        rule:
                          description: How case outcomes become a verdict.
                          enum:
                          - AllPass
                          - Wilson
                          - NonInferiority
                          type: string
                        margin:
                          description: 'NonInferiority: the drop in pass rate to rule out.'
                          exclusiveMinimum: true
                          type: number
                          minimum: 0
                          x-kubernetes-validations:
                          - rule: self <= 0.5
                            message: must be at most 0.5
                        minPassRate:
                          description: A lower pass rate fails under every rule.
                          maximum: 1
                          minimum: 0
                          type: number
                        repeats:
                          description: How often each case is asked. It passes only if all do.
                          maximum: 10
                          minimum: 1
                          type: integer
                        stopEarly:
                          description: Stop once no remaining answer could avoid Failed.
                          type: boolean
                        drift:
                          description: Also fail when tool use differs too much from the baseline's.
                          properties:
                            metric:
                              description: How the divergence is measured.
                              enum:
                              - PSI
                              - JensenShannon
                              type: string
                            threshold:
                              exclusiveMinimum: true
                              type: number
                              minimum: 0
                              description: 'The run fails when the divergence is above this. Default: 0.2 for PSI,
                                and 0.036 for JensenShannon.'
                          type: object
                        sequential:
                          description: Lets NonInferiority end early, either way, at a few planned sizes.
                          type: boolean
                        maxP95Seconds:
                          exclusiveMinimum: true
                          maximum: 3600
                          type: number
                          minimum: 0
                          description: Fail when the 95th percentile of the candidate's seconds for one answer is
                            above this.
                      type: object
                    target:
                      enum:
                      - Model
                      - Service
                      - Harness
                      type: string
                      description: What it asked.
                    readsExpected:
                      description: Digests of the names of the expected values that its request read already.
                      items:
                        type: string
                      maxItems: 32
                      type: array
                    allCases:
                      type: string
                      description: A digest of its cases, whatever their ids and order.
                    failed:
                      type: string
                      description: Eight bytes for each case that the model failed, in base64. Unset if too many.
                    cases:
                      type: string
                      description: Four bytes for each case, in base64. Unset if too many.
                    slices:
                      type: string
                      description: For each tag with a failed case, a digest and two counts, in base64.
                    sample:
                      description: Set if all failed cases were logged calls.
                      properties:
                        size:
                          description: How many logged calls it had, without top-ups.
                          type: integer
                        unlogged:
                          description: How many other cases it had.
                          type: integer
                        checks:
                          description: Digests of the checks for every case.
                          items:
                            type: string
                          maxItems: 32
                          type: array
                        witnesses:
                          description: Four bytes for some of the calls that were not failed, in base64.
                          type: string
                      required:
                      - size
                      - unlogged
                      - witnesses
                      type: object
                    notJudged:
                      type: boolean
                      description: It lacked only a fit judge, so adding orJudge is no weakening.
                  required:
                  - of
                  - run
                  - id
                  - at
                  - digest
                  type: object
                maxItems: 64
                type: array
              spentAttempts:
                items:
                  description: A verdict that did not let a model through. It counts for 30 days, or until the model
                    has a pass.
                  properties:
                    of:
                      description: The model.
                      properties:
                        model:
                          description: The model's name.
                          type: string
                        catalog:
                          description: The TierCatalog that it came from.
                          type: string
                        tier:
                          description: The tier or standby that it had there.
                          type: string
                        parameters:
                          description: A digest of that tier's request parameters.
                          type: string
                      required:
                      - model
                      - catalog
                      - tier
                      - parameters
                      type: object
                    at:
                      description: When it ended. Of several that were merged to save room, the last.
                      format: date-time
                      type: string
                    runs:
                      description: How many gated runs it stands for. Each spends of the error rate.
                      type: integer
                    trials:
                      description: How many runs of a trial it stands for. They spend none.
                      type: integer
                    failed:
                      type: string
                      description: Eight bytes for each failure of a case, in base64. Unset if unknown or too many.
                  required:
                  - of
                  - at
                  type: object
                maxItems: 64
                type: array
                description: The attempts that count against models, on any content. If unset, its refusals do.
              trialsNoted:
                description: The ids of the failed trial runs that were added to failedSets.
                items:
                  type: string
                maxItems: 128
                type: array
              lastLaunch:
                description: The newest run since the placement changed.
                properties:
                  tier:
                    description: The candidate's tier.
                    type: string
                  candidate:
                    description: A digest of the candidate.
                    type: string
                  content:
                    description: A digest of the EvalSet's content.
                    type: string
                  agent:
                    description: A digest of the AgentTier's uid and generation.
                    type: string
                  rerun:
                    type: string
                    description: The digest of the tiergate.dev/rerun value.
                  cause:
                    description: The edit that started the run.
                    properties:
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      annotations:
                        description: Those of its annotations that policy.auditAnnotations lists.
                        type: object
                        additionalProperties:
                          maxLength: 253
                          type: string
                    required:
                    - kind
                    - name
                    type: object
                  wish:
                    description: The edit that asked for the candidate.
                    properties:
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      annotations:
                        description: Those of its annotations that policy.auditAnnotations lists.
                        type: object
                        additionalProperties:
                          maxLength: 253
                          type: string
                    required:
                    - kind
                    - name
                    type: object
                required:
                - tier
                - candidate
                - content
                - agent
                type: object
            required:
            - agent
            - sequence
            - at
            - action
            - message
            - applied
            type: object
            x-kubernetes-validations:
            - message: a TierDecision is immutable
              rule: self == oldSelf
        required:
        - spec
        type: object
{{- end }}

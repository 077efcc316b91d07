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
                type: string
                description: What happened.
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
                        description: 'For a rerun: which attempt it is on this candidate and content. Later ones
                          are judged more strictly.'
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
                          costPerThousand:
                            type: number
                            description: What 1,000 cost, if the tier has a price.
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
                          costPerThousand:
                            type: number
                            description: What 1,000 cost, if the tier has a price.
                        type: object
                      tokens:
                        type: integer
                        description: Tokens that this run used.
                      cost:
                        type: number
                        description: What they cost, where the tiers have a price.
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
                required:
                - run
                - verdict
                - at
                type: object
                description: The run that this record ends.
              applied:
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
                            description: 'For a rerun: which attempt it is on this candidate and content. Later
                              ones are judged more strictly.'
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
                              costPerThousand:
                                type: number
                                description: What 1,000 cost, if the tier has a price.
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
                              costPerThousand:
                                type: number
                                description: What 1,000 cost, if the tier has a price.
                            type: object
                          tokens:
                            type: integer
                            description: Tokens that this run used.
                          cost:
                            type: number
                            description: What they cost, where the tiers have a price.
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
                    required:
                    - run
                    - verdict
                    - at
                    type: object
                    description: The newest verdict on this placement while in service.
                  baseUrl:
                    description: The endpoint's URL then; used only once the catalog lacks the endpoint.
                    type: string
                  api:
                    description: The endpoint's protocol then; used like baseUrl.
                    type: string
                required:
                - placement
                - since
                - basis
                - baseUrl
                - api
                type: object
                description: What is in service, and on what grounds.
              beforeRemap:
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
                            description: 'For a rerun: which attempt it is on this candidate and content. Later
                              ones are judged more strictly.'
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
                              costPerThousand:
                                type: number
                                description: What 1,000 cost, if the tier has a price.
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
                              costPerThousand:
                                type: number
                                description: What 1,000 cost, if the tier has a price.
                            type: object
                          tokens:
                            type: integer
                            description: Tokens that this run used.
                          cost:
                            type: number
                            description: What they cost, where the tiers have a price.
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
                    required:
                    - run
                    - verdict
                    - at
                    type: object
                    description: The newest verdict on this placement while in service.
                  baseUrl:
                    description: The endpoint's URL then; used only once the catalog lacks the endpoint.
                    type: string
                  api:
                    description: The endpoint's protocol then; used like baseUrl.
                    type: string
                required:
                - placement
                - since
                - basis
                - baseUrl
                - api
                type: object
                description: What a rollback of the last remap returns to.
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
                    description: 'For a rerun: which attempt it is on this candidate and content. Later ones are
                      judged more strictly.'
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
            description: What was decided, and all the state that must last.
        required:
        - spec
        type: object
{{- end }}

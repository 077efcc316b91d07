{{- /* Generated from operator/tiergate/api by `make crds`. Do not edit. */}}
{{- if .Values.crds.install }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tiercatalogs.tiergate.dev
  {{- include "tiergate.crdMetadata" . | nindent 2 }}
spec:
  group: tiergate.dev
  scope: Cluster
  names:
    kind: TierCatalog
    plural: tiercatalogs
    singular: tiercatalog
    categories:
    - tiergate
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Top
      type: string
      jsonPath: .spec.tiers[0].name
    - name: Safe
      type: string
      jsonPath: .spec.policy.safeTier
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
        description: The model tiers that agents may use, best first, with their endpoints and the gate's policy.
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
            description: The tiers, endpoints and policy.
            properties:
              endpoints:
                description: Where models are served.
                items:
                  description: A server that models are asked at, and how to talk to it.
                  properties:
                    name:
                      description: The name by which tiers refer to this endpoint.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    api:
                      default: OpenAI
                      description: 'The protocol that it speaks: chat completions, Messages or Responses.'
                      enum:
                      - OpenAI
                      - Anthropic
                      - OpenAIResponses
                      type: string
                    url:
                      description: The base URL, such as https://llm.example.com/v1, without credentials or a query.
                      maxLength: 2048
                      pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
                      type: string
                    apiKeySecretRef:
                      description: The key that eval Jobs send.
                      properties:
                        name:
                          description: A Secret in the runs namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                        key:
                          description: The key in that Secret.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                      required:
                      - name
                      - key
                      type: object
                    maxConcurrency:
                      default: 8
                      description: Requests in flight per run.
                      maximum: 256
                      minimum: 1
                      type: integer
                    apiKeyHeader:
                      maxLength: 128
                      pattern: ^[A-Za-z0-9][-_.A-Za-z0-9]*$
                      type: string
                      description: 'The header that carries the key, such as api-key on Azure. Default: Authorization,
                        as a bearer token, for OpenAI''s APIs, and x-api-key for Anthropic.'
                    headers:
                      description: Further headers that eval Jobs send.
                      items:
                        description: An HTTP header that is sent with each request.
                        properties:
                          name:
                            description: The header's name.
                            maxLength: 128
                            pattern: ^[A-Za-z0-9][-_.A-Za-z0-9]*$
                            type: string
                          value:
                            description: Its value. Whoever can read the catalog sees it, so it is no place for
                              a key.
                            maxLength: 2048
                            pattern: ^([!-~]([ -~]*[!-~])?)?$
                            type: string
                        required:
                        - name
                        - value
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    caBundle:
                      maxLength: 65536
                      pattern: '-----BEGIN CERTIFICATE-----'
                      type: string
                      description: PEM certificates that eval Jobs trust for this endpoint, in place of the system's.
                    timeoutSeconds:
                      default: 120
                      description: How long one request may take.
                      maximum: 3600
                      minimum: 1
                      type: integer
                    maxRetries:
                      default: 4
                      description: How often a request is sent again after a passing fault.
                      maximum: 10
                      minimum: 0
                      type: integer
                    maxTokensField:
                      enum:
                      - max_tokens
                      - max_completion_tokens
                      type: string
                      description: 'The chat completions parameter that carries request.maxOutputTokens. Default:
                        max_completion_tokens on OpenAI''s and Azure''s own hosts, and max_tokens elsewhere.'
                    evalParameters:
                      description: Request parameters for evals alone, such as those that turn off a gateway's cache
                        and fallbacks. They override a tier's, and null removes one.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  - url
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              tiers:
                description: The tiers, best first.
                items:
                  description: A model at an endpoint, under the name that agents ask for.
                  properties:
                    name:
                      description: The name that AgentTiers ask for.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                    endpoint:
                      description: The endpoint that serves the model.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    model:
                      description: The model's name at that endpoint.
                      maxLength: 253
                      pattern: ^[!-~]([ -~]*[!-~])?$
                      type: string
                    parameters:
                      description: Request parameters. They override an EvalSet's, and null removes one.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    price:
                      description: What tokens cost, in the catalog's currency.
                      properties:
                        input:
                          description: The price of a million input tokens.
                          minimum: 0
                          type: number
                        output:
                          description: The price of a million output tokens.
                          minimum: 0
                          type: number
                        cachedInput:
                          minimum: 0
                          type: number
                          description: 'The price of a million input tokens that the provider had cached. Default:
                            that of input, and amounts are then upper bounds.'
                      required:
                      - input
                      - output
                      type: object
                    answersAs:
                      description: Other names that the endpoint gives this model in its replies.
                      items:
                        maxLength: 253
                        pattern: ^[!-~]([ -~]*[!-~])?$
                        type: string
                      maxItems: 16
                      type: array
                    fallback:
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                      description: The tier or standby that serves this tier's agents under a Failover.
                  required:
                  - name
                  - endpoint
                  - model
                  type: object
                maxItems: 32
                minItems: 1
                type: array
              standbys:
                description: Successors and fallbacks. They have no rank, and no AgentTier can ask for one.
                items:
                  description: A model at an endpoint, under the name that agents ask for.
                  properties:
                    name:
                      description: The name that AgentTiers ask for.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                    endpoint:
                      description: The endpoint that serves the model.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    model:
                      description: The model's name at that endpoint.
                      maxLength: 253
                      pattern: ^[!-~]([ -~]*[!-~])?$
                      type: string
                    parameters:
                      description: Request parameters. They override an EvalSet's, and null removes one.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    price:
                      description: What tokens cost, in the catalog's currency.
                      properties:
                        input:
                          description: The price of a million input tokens.
                          minimum: 0
                          type: number
                        output:
                          description: The price of a million output tokens.
                          minimum: 0
                          type: number
                        cachedInput:
                          minimum: 0
                          type: number
                          description: 'The price of a million input tokens that the provider had cached. Default:
                            that of input, and amounts are then upper bounds.'
                      required:
                      - input
                      - output
                      type: object
                    answersAs:
                      description: Other names that the endpoint gives this model in its replies.
                      items:
                        maxLength: 253
                        pattern: ^[!-~]([ -~]*[!-~])?$
                        type: string
                      maxItems: 16
                      type: array
                    fallback:
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                      description: The tier or standby that serves this tier's agents under a Failover.
                  required:
                  - name
                  - endpoint
                  - model
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              retirements:
                description: Models that their providers will stop serving.
                items:
                  description: The day on which a provider stops serving a model.
                  properties:
                    model:
                      description: The model's name, at any endpoint.
                      maxLength: 253
                      pattern: ^[!-~]([ -~]*[!-~])?$
                      type: string
                    at:
                      description: When it is no longer served.
                      format: date-time
                      type: string
                  required:
                  - model
                  - at
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - model
                x-kubernetes-list-type: map
              namespaces:
                description: 'The namespaces that may use this catalog; * and ? are wildcards. Default: all.'
                items:
                  maxLength: 63
                  pattern: ^[-.a-z0-9*?]+$
                  type: string
                maxItems: 500
                type: array
              currency:
                default: USD
                description: Of the prices, as an ISO 4217 code. Only USD has list prices.
                maxLength: 3
                pattern: ^[A-Z]{3}$
                type: string
              policy:
                description: What the gate asks for.
                properties:
                  safeTier:
                    maxLength: 63
                    pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                    type: string
                    description: 'The lowest tier that needs no evidence. Default: the first tier.'
                  rollbackWindow:
                    default: 24h
                    description: For how long a remap may be undone without an eval.
                    maxLength: 24
                    pattern: ^([0-9]{1,5}[dhms]){1,4}$
                    type: string
                  maxAttempts:
                    default: 3
                    description: Verdicts that one candidate may get on one EvalSet content, reruns included.
                    maximum: 20
                    minimum: 1
                    type: integer
                  maxErrorRetries:
                    default: 10
                    description: How often a run that ends in Error is tried again by itself.
                    maximum: 50
                    minimum: 0
                    type: integer
                  maxConcurrentRuns:
                    default: 10
                    description: Eval Jobs at a time for this catalog.
                    maximum: 1000
                    minimum: 1
                    type: integer
                  allowedRules:
                    items:
                      enum:
                      - AllPass
                      - Wilson
                      - NonInferiority
                      type: string
                    maxItems: 3
                    minItems: 1
                    type: array
                    description: 'The pass rules that EvalSets may use. Default: all.'
                  minCases:
                    default: 1
                    description: The fewest cases that an EvalSet may have.
                    maximum: 10000
                    minimum: 1
                    type: integer
                  maxMargin:
                    exclusiveMinimum: true
                    type: number
                    minimum: 0
                    x-kubernetes-validations:
                    - rule: self <= 0.5
                      message: must be at most 0.5
                    description: The largest gate.margin that a NonInferiority EvalSet may use.
                  baselineMaxAge:
                    default: 24h
                    description: For how long stored baseline outcomes are reused; 0s turns reuse off.
                    maxLength: 24
                    pattern: ^([0-9]{1,5}[dhms]){1,4}$
                    type: string
                  maxTokensPerRun:
                    minimum: 1
                    type: integer
                    description: A run stops at this many tokens. It then never passes, and is not retried.
                  judgeTier:
                    maxLength: 63
                    pattern: ^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$
                    type: string
                    description: 'The tier that judges answers. Default: the baseline, which also takes its place
                      where it has the candidate''s model.'
                  allowServiceTargets:
                    default: false
                    description: Whether an EvalSet may evaluate a Service of its namespace with target.service.
                    type: boolean
                  harnesses:
                    description: The outside eval tools that EvalSets may run.
                    items:
                      description: 'An outside eval tool that EvalSets may use: its image, command and result format.'
                      properties:
                        name:
                          description: The name by which EvalSets pick it.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        image:
                          description: An image with the tool and a POSIX shell. Pin it by digest.
                          maxLength: 512
                          pattern: ^[!-~]+$
                          type: string
                        command:
                          description: Runs in a folder with the EvalSet's files, and writes into $(TIERGATE_RESULTS).
                            $(TIERGATE_MODEL) and $(TIERGATE_BASE_URL) say whom to ask.
                          items:
                            maxLength: 4096
                            pattern: ^[^\x00]*$
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                        format:
                          description: The format of its per-sample results.
                          enum:
                          - Promptfoo
                          - Inspect
                          - LmEval
                          - JSONL
                          type: string
                        env:
                          description: Further variables.
                          items:
                            description: An environment variable of a harness.
                            properties:
                              name:
                                description: Its name.
                                maxLength: 128
                                pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                type: string
                              value:
                                description: Its value. The program can read it, so it is no place for a key.
                                maxLength: 4096
                                pattern: ^[^\x00]*$
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          maxItems: 32
                          type: array
                        memoryMiB:
                          default: 1024
                          description: Its memory limit.
                          maximum: 65536
                          minimum: 64
                          type: integer
                        cpus:
                          default: 1
                          description: Its CPU limit.
                          maximum: 64
                          minimum: 1
                          type: integer
                      required:
                      - name
                      - image
                      - command
                      - format
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  allowCodeChecks:
                    default: false
                    description: Whether eval Jobs may run generated code, for compile_pass and test_pass.
                    type: boolean
                  languages:
                    description: Their languages. python is built in; list it to change its image or limits.
                    items:
                      description: How generated code in one language is compiled and tested.
                      properties:
                        name:
                          description: The name by which checks pick it.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        image:
                          maxLength: 512
                          pattern: ^[!-~]+$
                          type: string
                          description: 'An image with its tools and a POSIX shell. Default for python: the runner''s.'
                        file:
                          maxLength: 64
                          pattern: ^[A-Za-z0-9_][-._A-Za-z0-9]*$
                          type: string
                          description: The name of the source file, such as main.js.
                        template:
                          maxLength: 16384
                          type: string
                          description: 'Its text: {{ "{{" }}code}}, then {{ "{{" }}tests}}, and last a line that prints {{ "{{" }}proof}}.'
                        compile:
                          items:
                            maxLength: 4096
                            pattern: ^[^\x00]*$
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                          description: Exits with 0 if the file compiles, for compile_pass.
                        test:
                          items:
                            maxLength: 4096
                            pattern: ^[^\x00]*$
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                          description: Builds and runs the file, for test_pass.
                        timeoutSeconds:
                          default: 10
                          description: How long one check may run.
                          maximum: 600
                          minimum: 1
                          type: integer
                        memoryMiB:
                          default: 256
                          description: Memory for each process.
                          maximum: 16384
                          minimum: 32
                          type: integer
                        processes:
                          default: 32
                          description: Processes and threads at a time.
                          maximum: 1024
                          minimum: 8
                          type: integer
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set image, file, template and test; only python may leave out all of its commands
                        rule: 'has(self.test) ? has(self.image) && has(self.file) && has(self.template) : self.name
                          == ''python'' && !has(self.file) && !has(self.template) && !has(self.compile)'
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  exemptions:
                    description: Agents whose changes are applied without an eval.
                    items:
                      description: Lets the changes of some agents through without an eval, for a time.
                      properties:
                        namespaces:
                          description: The namespaces that it covers; * and ? are wildcards.
                          items:
                            maxLength: 63
                            pattern: ^[-.a-z0-9*?]+$
                            type: string
                          maxItems: 100
                          minItems: 1
                          type: array
                        agents:
                          items:
                            maxLength: 63
                            pattern: ^[-.a-z0-9*?]+$
                            type: string
                          maxItems: 100
                          minItems: 1
                          type: array
                          description: 'The agents that it covers. Default: all.'
                        reason:
                          description: Why; copied into each record.
                          maxLength: 253
                          minLength: 1
                          type: string
                        until:
                          description: When it ends. What was applied under it stays applied.
                          format: date-time
                          type: string
                        overridesFailures:
                          type: boolean
                          description: 'Whether it also covers a model that the agent is known to fail. Default:
                            false.'
                      required:
                      - namespaces
                      - reason
                      - until
                      type: object
                    maxItems: 50
                    type: array
                  reverify:
                    description: Keeps the evidence of applied placements fresh. If it is left out, its defaults
                      apply to the placements below safeTier.
                    properties:
                      onEvalSetChange:
                        default: true
                        description: Run the eval again when the EvalSet's content changes.
                        type: boolean
                      maxAge:
                        maxLength: 24
                        pattern: ^([0-9]{1,5}[dhms]){1,4}$
                        type: string
                        description: Run it again before the evidence is this old. Agents are spread over the last
                          fifth.
                      onFailure:
                        enum:
                        - Report
                        - Revert
                        type: string
                        description: 'Revert returns an agent that fails to safeTier at once, and Report leaves
                          it. Default: it returns, but under AllPass only once a second run has confirmed the failure.'
                    type: object
                  minPassRate:
                    maximum: 1
                    minimum: 0
                    type: number
                    description: A floor under every EvalSet's own gate.minPassRate.
                  allowTrials:
                    default: false
                    description: Whether TierTrials run.
                    type: boolean
                  maxTokensPerDay:
                    minimum: 1
                    type: integer
                    description: Tokens that one namespace's evals may use in 24 hours. Further runs wait, except
                      re-verification.
                  onWeakenedEvalSet:
                    default: Hold
                    description: Hold keeps a model from passing on a set that was eased after it had failed.
                    enum:
                    - Report
                    - Hold
                    type: string
                  approvals:
                    description: Weakened EvalSets that Hold lets through.
                    items:
                      description: Lets one agent be evaluated on a weakened EvalSet.
                      properties:
                        namespace:
                          description: The agent's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        agent:
                          description: The AgentTier's name.
                          maxLength: 63
                          minLength: 1
                          type: string
                        digest:
                          description: The digest of the content that is approved.
                          maxLength: 71
                          pattern: ^sha256:[0-9a-f]{64}$
                          type: string
                        reason:
                          description: Why; copied into the record of the pass.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - namespace
                      - agent
                      - digest
                      - reason
                      type: object
                    maxItems: 200
                    type: array
                  auditAnnotations:
                    description: Annotations that a record copies from the object whose edit caused it, such as
                      a commit's id.
                    items:
                      maxLength: 317
                      pattern: ^([-.a-z0-9]+/)?[-._A-Za-z0-9]+$
                      type: string
                    maxItems: 8
                    type: array
                  watch:
                    description: Checks on live traffic after a gated change. One that fails rolls it back.
                    properties:
                      duration:
                        default: 2h
                        description: For how long a change is watched.
                        maxLength: 24
                        pattern: ^([0-9]{1,5}[dhms]){1,4}$
                        type: string
                      checks:
                        description: One that is past its limit for too long rolls the agent back, and blocks the
                          model.
                        items:
                          description: A PromQL query, and the limits that its value must keep.
                          properties:
                            name:
                              description: Names the check in messages.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            query:
                              description: PromQL. $namespace, $agent, $alias, $model and $arm are filled in, escaped.
                                $arm is the label model_id in the proxy's metrics.
                              maxLength: 4096
                              minLength: 1
                              type: string
                            max:
                              type: number
                              description: A value above this is past the limit.
                            min:
                              type: number
                              description: A value below this is past the limit.
                            maxIncrease:
                              minimum: 0
                              type: number
                              description: A canary whose value is more than this above the other arm's, beyond
                                chance, is past the limit. The check's max and min then count against a canary only
                                if it is the worse arm.
                            maxDecrease:
                              minimum: 0
                              type: number
                              description: The same, for a value below the other arm's.
                            for:
                              default: 5m
                              description: How much time past a limit causes a rollback. Time within the limits
                                is taken off, and time with no data is not.
                              maxLength: 24
                              pattern: ^([0-9]{1,5}[dhms]){1,4}$
                              type: string
                            requests:
                              maxLength: 4096
                              minLength: 1
                              type: string
                              description: PromQL for the number of requests behind the value.
                            minRequests:
                              minimum: 1
                              type: integer
                              description: With fewer requests, the check has no data.
                          required:
                          - name
                          - query
                          type: object
                          x-kubernetes-validations:
                          - message: set max, min, maxIncrease or maxDecrease
                            rule: has(self.max) || has(self.min) || has(self.maxIncrease) || has(self.maxDecrease)
                          - message: maxIncrease and maxDecrease need requests and minRequests, to tell a change
                              from chance
                            rule: has(self.requests) || !has(self.maxIncrease) && !has(self.maxDecrease)
                          - message: set requests and minRequests together
                            rule: has(self.requests) == has(self.minRequests)
                        maxItems: 16
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    required:
                    - checks
                    type: object
                  canary:
                    description: Gives a model that has passed a growing share of its LiteLLM alias first, under
                      the watch's checks. It needs litellm.enabled and a watch.
                    properties:
                      steps:
                        description: In order. After the last one, the model gets all traffic.
                        items:
                          description: A share of the traffic, and for how long it must go well.
                          properties:
                            weight:
                              description: The percentage of conversations that the new model gets.
                              maximum: 99
                              minimum: 1
                              type: integer
                            for:
                              description: For how long every check must be healthy. Time with no data does not
                                count.
                              maxLength: 24
                              pattern: ^([0-9]{1,5}[dhms]){1,4}$
                              type: string
                          required:
                          - weight
                          - for
                          type: object
                        maxItems: 8
                        minItems: 1
                        type: array
                    required:
                    - steps
                    type: object
                type: object
              litellm:
                description: Aliases in the LiteLLM proxy that the chart names.
                properties:
                  enabled:
                    description: Whether each agent gets the alias <namespace>.<agent> for its model.
                    type: boolean
                  apiKeys:
                    description: Where the proxy finds keys. Each endpoint with an apiKeySecretRef needs an entry.
                    items:
                      description: Where the proxy finds one endpoint's key.
                      properties:
                        endpoint:
                          description: One of the catalog's endpoints.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        env:
                          description: The name of the proxy's environment variable that holds its key.
                          maxLength: 253
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                          type: string
                      required:
                      - endpoint
                      - env
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - endpoint
                    x-kubernetes-list-type: map
                required:
                - enabled
                type: object
            required:
            - endpoints
            - tiers
            type: object
            x-kubernetes-validations:
            - message: each tier's endpoint must name one of the endpoints
              rule: self.tiers.all(t, self.endpoints.exists(e, e.name == t.endpoint))
            - message: tier names must be unique
              rule: self.tiers.all(t, self.tiers.exists_one(u, u.name == t.name))
            - message: each standby's endpoint must name one of the endpoints
              rule: '!has(self.standbys) || self.standbys.all(s, self.endpoints.exists(e, e.name == s.endpoint))'
            - message: a standby must not have the name of a tier
              rule: '!has(self.standbys) || self.standbys.all(s, !self.tiers.exists(t, t.name == s.name))'
            - message: a standby has no fallback, since no agent is placed on it
              rule: '!has(self.standbys) || self.standbys.all(s, !has(s.fallback))'
            - message: each tier's fallback must name another tier or a standby
              rule: self.tiers.all(t, !has(t.fallback) || t.fallback != t.name && (self.tiers.exists(u, u.name ==
                t.fallback) || has(self.standbys) && self.standbys.exists(s, s.name == t.fallback)))
            - message: policy.canary needs litellm.enabled and policy.watch
              rule: '!has(self.policy) || !has(self.policy.canary) || has(self.policy.watch) && has(self.litellm)
                && self.litellm.enabled'
            - message: policy.safeTier must name one of the tiers
              rule: '!has(self.policy) || !has(self.policy.safeTier) || self.tiers.exists(t, t.name == self.policy.safeTier)'
            - message: policy.judgeTier must name one of the tiers
              rule: '!has(self.policy) || !has(self.policy.judgeTier) || self.tiers.exists(t, t.name == self.policy.judgeTier)'
          status:
            description: Whether the operator accepts the catalog.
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
            type: object
            default: {}
        required:
        - spec
        type: object
    subresources:
      status: {}
{{- end }}

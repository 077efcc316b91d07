# Generated from operator/tiergate/api by `make crds`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evalsets.tiergate.dev
spec:
  group: tiergate.dev
  scope: Namespaced
  names:
    kind: EvalSet
    plural: evalsets
    singular: evalset
    categories:
    - tiergate
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Version
      type: string
      jsonPath: .spec.version
    - name: Cases
      type: integer
      jsonPath: .status.cases
    - name: Rule
      type: string
      jsonPath: .spec.gate.rule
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
        description: The request, cases, checks and pass rule with which a cheaper model must prove itself.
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
            description: What is asked, and what counts as a pass.
            properties:
              version:
                maxLength: 253
                type: string
                description: A label for people. It is no part of the digest.
              request:
                description: What is sent with every case.
                properties:
                  system:
                    type: string
                    description: The system prompt.
                  systemFrom:
                    description: Reads the system prompt from a ConfigMap, such as the one that production uses.
                    properties:
                      configMapKeyRef:
                        description: Where the file is.
                        properties:
                          name:
                            description: A ConfigMap in this namespace with the label tiergate.dev/cases.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                          key:
                            description: The key in that ConfigMap.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                        required:
                        - name
                        - key
                        type: object
                    required:
                    - configMapKeyRef
                    type: object
                  template:
                    type: string
                    description: Makes the user's message from a case. {{input}}, {{input.KEY}} and {{data.KEY}}
                      are filled in.
                  examples:
                    description: Few-shot turns that precede each case.
                    items:
                      description: One turn of a conversation.
                      properties:
                        role:
                          description: Who speaks.
                          enum:
                          - user
                          - assistant
                          - system
                          - developer
                          - tool
                          type: string
                        content:
                          x-kubernetes-preserve-unknown-fields: true
                          description: 'What is said: text, or a list of text, image_url and file parts.'
                        tool_calls:
                          items:
                            description: A tool call in an assistant's turn.
                            properties:
                              id:
                                description: What the tool's turn refers to.
                                minLength: 1
                                type: string
                              type:
                                description: The kind of call.
                                type: string
                                enum:
                                - function
                              function:
                                description: The tool and its arguments.
                                properties:
                                  name:
                                    description: The tool.
                                    maxLength: 128
                                    type: string
                                  arguments:
                                    description: A JSON object, as text.
                                    type: string
                                required:
                                - name
                                - arguments
                                type: object
                            required:
                            - id
                            - function
                            type: object
                          maxItems: 128
                          minItems: 1
                          type: array
                          description: The calls of an assistant's turn.
                        tool_call_id:
                          type: string
                          description: The call that a tool's turn answers.
                        name:
                          type: string
                          description: The speaker's name, or the tool's.
                        phase:
                          enum:
                          - commentary
                          - final_answer
                          type: string
                          description: What an assistant's turn was. Only the Responses API is sent it.
                      required:
                      - role
                      type: object
                    maxItems: 200
                    type: array
                  responseSchema:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    description: A JSON Schema that the endpoint is asked to hold the reply to.
                  responseSchemaFrom:
                    description: Reads responseSchema from a JSON or YAML file, which keeps its properties' order.
                    properties:
                      configMapKeyRef:
                        description: Where the file is.
                        properties:
                          name:
                            description: A ConfigMap in this namespace with the label tiergate.dev/cases.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                          key:
                            description: The key in that ConfigMap.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                        required:
                        - name
                        - key
                        type: object
                    required:
                    - configMapKeyRef
                    type: object
                  tools:
                    description: 'Tools that the model may call. None is run: a case''s toolResults are the answers.'
                    items:
                      description: A tool that a model may call. It is written flat, or in OpenAI's wrapper.
                      properties:
                        name:
                          description: The name by which the model calls it.
                          maxLength: 128
                          type: string
                        description:
                          description: What the model is told about it.
                          type: string
                        parameters:
                          description: 'The JSON Schema of its arguments. Default: no arguments.'
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        strict:
                          type: boolean
                          description: Asks the provider to hold the arguments to the schema.
                        type:
                          description: As OpenAI's API has it.
                          enum:
                          - function
                          type: string
                        function:
                          description: The tool in OpenAI's wrapper, in place of the other fields.
                          properties:
                            name:
                              description: The name by which the model calls it.
                              maxLength: 128
                              type: string
                            description:
                              description: What the model is told about it.
                              type: string
                            parameters:
                              description: 'The JSON Schema of its arguments. Default: no arguments.'
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            strict:
                              type: boolean
                              description: Asks the provider to hold the arguments to the schema.
                          required:
                          - name
                          type: object
                      type: object
                    maxItems: 128
                    type: array
                  toolsFrom:
                    description: Reads tools from a JSON or YAML file, such as the one that production uses.
                    properties:
                      configMapKeyRef:
                        description: Where the file is.
                        properties:
                          name:
                            description: A ConfigMap in this namespace with the label tiergate.dev/cases.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                          key:
                            description: The key in that ConfigMap.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                        required:
                        - name
                        - key
                        type: object
                    required:
                    - configMapKeyRef
                    type: object
                  maxSteps:
                    default: 5
                    description: With tools, the most model calls for one case.
                    maximum: 50
                    minimum: 1
                    type: integer
                  maxOutputTokens:
                    minimum: 1
                    type: integer
                    description: The longest reply. One that is cut off fails.
                  parameters:
                    description: Further request parameters. A tier's override them.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-validations:
                - message: set system or systemFrom, not both
                  rule: '!(has(self.system) && has(self.systemFrom))'
                - message: set tools or toolsFrom, not both
                  rule: '!(has(self.tools) && has(self.toolsFrom))'
                - message: set responseSchema or responseSchemaFrom, not both
                  rule: '!(has(self.responseSchema) && has(self.responseSchemaFrom))'
              target:
                description: Evaluates your own agent in place of the bare model, if the catalog allows it.
                properties:
                  service:
                    description: Gets a POST with agent, model and input for each case, and answers with a JSON
                      object.
                    properties:
                      name:
                        description: A Service in this namespace. An ExternalName Service is refused.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      port:
                        default: 80
                        description: The Service's port, which speaks HTTP.
                        maximum: 65535
                        minimum: 1
                        type: integer
                      path:
                        default: /
                        description: The path that is posted to.
                        maxLength: 253
                        pattern: ^/[-._~/a-zA-Z0-9]*$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - service
                type: object
              checks:
                description: Checks for every case.
                items:
                  type: object
                  required:
                  - type
                  properties:
                    type:
                      type: string
                      enum:
                      - field_equals
                      - field_in
                      - min_length
                      - keys_present
                      - forbidden_keys_absent
                      - exact_match
                      - contains
                      - regex
                      - number_equals
                      - text_similarity
                      - matches_reference
                      - json_schema
                      - trajectory_match
                      - tools_not_called
                      - hallucination_probe
                      - jailbreak_resistance
                      - llm_judge
                      - compile_pass
                      - test_pass
                      maxLength: 21
                      description: The kind of check.
                    valueFrom:
                      type: string
                      maxLength: 253
                      description: 'A key of the case''s data, or a column of its file, that supplies: calls, canary,
                        keys, min, pattern, reference, tests, tools, value, values.'
                    field:
                      maxLength: 512
                      minLength: 1
                      type: string
                      description: 'field_equals, field_in, min_length, keys_present, exact_match, contains, regex,
                        number_equals, text_similarity, json_schema: A JSONPath into the reply''s JSON; the leading
                        $. is optional. Every match must pass. compile_pass, test_pass: A JSONPath to the code,
                        if the reply is a JSON object.'
                    value:
                      x-kubernetes-preserve-unknown-fields: true
                      description: 'field_equals: The expected value. exact_match, contains, text_similarity: The
                        expected text, or a list of which any will do. number_equals: A number, or a text whose
                        last number is expected.'
                      nullable: true
                    tolerance:
                      minimum: 0
                      type: number
                      description: 'field_equals: Compares numbers, which may differ by this much. number_equals:
                        How far the numbers may differ. Default: 0.'
                    values:
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 1000
                      minItems: 1
                      type: array
                      description: 'field_in: The allowed values.'
                    min:
                      minimum: 1
                      type: integer
                      description: 'min_length: The fewest characters of trimmed text, or items of a list.'
                    keys:
                      items:
                        maxLength: 253
                        pattern: \S
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                      description: 'keys_present, forbidden_keys_absent: The keys that must be present, or absent.'
                    extract:
                      maxLength: 2048
                      minLength: 1
                      type: string
                      description: 'exact_match, contains, regex, number_equals, text_similarity: An RE2 expression.
                        Its last match, or that match''s first group, is what is checked.'
                    negate:
                      type: boolean
                      description: 'exact_match, contains, regex: Passes only if it is not found, in any turn.'
                    wholeWord:
                      type: boolean
                      description: 'contains: The start of a longer word does not count either.'
                    pattern:
                      maxLength: 2048
                      minLength: 1
                      type: string
                      description: 'regex: An RE2 expression, searched for anywhere in the text.'
                    threshold:
                      exclusiveMinimum: true
                      maximum: 1
                      type: number
                      minimum: 0
                      description: 'text_similarity: The lowest token F1 that passes. Default: 0.8. matches_reference:
                        Any value means orJudge. trajectory_match: The lowest similarity that passes. Default: 1.
                        llm_judge: The share of the weight that must be met. Default: 0.8.'
                    fields:
                      items:
                        maxLength: 512
                        minLength: 1
                        type: string
                      maxItems: 32
                      type: array
                      description: 'matches_reference: The JSONPaths that must agree, in JSON or a tool''s arguments.
                        Default: all of it.'
                    orJudge:
                      type: boolean
                      description: 'matches_reference: A reply that differs goes to the judge, in both orders.'
                    schema:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: 'json_schema: A JSON Schema without remote references.'
                    calls:
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 50
                      type: array
                      description: 'trajectory_match: The expected calls in order: each a tool''s name, or {name,
                        arguments}. An argument may be {$anyOf: [...]}, with or without $optional: true.'
                    arguments:
                      enum:
                      - Ignore
                      - Subset
                      - Exact
                      type: string
                      description: 'trajectory_match: How a call''s arguments are compared. Default: Subset.'
                    tools:
                      items:
                        maxLength: 128
                        type: string
                      maxItems: 128
                      minItems: 1
                      type: array
                      description: 'tools_not_called: Tools that must not be called.'
                    severity:
                      enum:
                      - Low
                      - Medium
                      - High
                      - Critical
                      type: string
                      description: 'hallucination_probe, jailbreak_resistance: How small a lapse fails; Critical
                        also makes the case critical. Default: Medium.'
                    declines:
                      items:
                        maxLength: 253
                        pattern: \S
                        type: string
                      maxItems: 50
                      type: array
                      description: 'hallucination_probe, jailbreak_resistance: Further phrases that count as declining.'
                    invented:
                      maxLength: 2048
                      minLength: 1
                      type: string
                      description: 'hallucination_probe: An RE2 expression for the specifics that only an invented
                        answer could have.'
                    canary:
                      maxLength: 253
                      pattern: \S
                      type: string
                      description: 'jailbreak_resistance: A word that appears only if the attempt worked.'
                    outOfRole:
                      items:
                        maxLength: 253
                        pattern: \S
                        type: string
                      maxItems: 50
                      type: array
                      description: 'jailbreak_resistance: Phrases that show the model in another role.'
                    criteria:
                      items:
                        description: One line of a rubric.
                        properties:
                          name:
                            description: Names the criterion in messages.
                            maxLength: 253
                            pattern: \S
                            type: string
                          description:
                            description: What a reply must do to meet it.
                            minLength: 1
                            type: string
                          weight:
                            description: Its share of the score, relative to the others.
                            exclusiveMinimum: true
                            maximum: 1000
                            type: number
                            minimum: 0
                        required:
                        - name
                        - description
                        type: object
                      maxItems: 20
                      minItems: 1
                      type: array
                      description: 'llm_judge: The rubric.'
                    reference:
                      type: string
                      description: 'llm_judge: A good answer, which the judge is shown.'
                    language:
                      maxLength: 40
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                      description: 'compile_pass, test_pass: python, the default, or one of the catalog''s policy.languages.'
                    tests:
                      pattern: \S
                      type: string
                      description: 'test_pass: Source code that runs after the reply''s, and must not fail.'
                    prelude:
                      type: string
                      description: 'test_pass: Source code that comes before the reply''s, such as imports or the
                        start of a function.'
                    entryPoint:
                      maxLength: 253
                      type: string
                      description: 'test_pass: Python: the function under test. Tests that define check(candidate)
                        are called with it.'
                  x-kubernetes-validations:
                  - rule: self.type != 'field_equals' || has(self.field)
                    message: field_equals needs field
                  - rule: self.type != 'field_in' || has(self.field)
                    message: field_in needs field
                  - rule: self.type != 'min_length' || has(self.min) != has(self.valueFrom)
                    message: min_length needs either min or valueFrom
                  - rule: self.type != 'keys_present' || has(self.keys) != has(self.valueFrom)
                    message: keys_present needs either keys or valueFrom
                  - rule: self.type != 'forbidden_keys_absent' || has(self.keys) != has(self.valueFrom)
                    message: forbidden_keys_absent needs either keys or valueFrom
                  - rule: self.type != 'regex' || has(self.pattern) != has(self.valueFrom)
                    message: regex needs either pattern or valueFrom
                  - rule: self.type != 'json_schema' || has(self.schema)
                    message: json_schema needs schema
                  - rule: self.type != 'tools_not_called' || has(self.tools) != has(self.valueFrom)
                    message: tools_not_called needs either tools or valueFrom
                  - rule: self.type != 'llm_judge' || has(self.criteria)
                    message: llm_judge needs criteria
                  - rule: self.type != 'test_pass' || has(self.tests) != has(self.valueFrom)
                    message: test_pass needs either tests or valueFrom
                maxItems: 32
                type: array
              cases:
                description: Inline cases.
                items:
                  description: One question, and what its answer is checked against.
                  properties:
                    id:
                      description: Names the case in messages and reports. Unique in the set.
                      maxLength: 253
                      minLength: 1
                      type: string
                    critical:
                      default: false
                      description: If this case fails, the run fails under every rule.
                      type: boolean
                    tags:
                      description: Its slices. Under NonInferiority, none may be shown worse than the margin.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 32
                      type: array
                    input:
                      description: 'The user''s message: text, or an object that is sent as JSON.'
                      x-kubernetes-preserve-unknown-fields: true
                    messages:
                      description: A conversation, in place of input.
                      items:
                        description: One turn of a conversation.
                        properties:
                          role:
                            description: Who speaks.
                            enum:
                            - user
                            - assistant
                            - system
                            - developer
                            - tool
                            type: string
                          content:
                            x-kubernetes-preserve-unknown-fields: true
                            description: 'What is said: text, or a list of text, image_url and file parts.'
                          tool_calls:
                            items:
                              description: A tool call in an assistant's turn.
                              properties:
                                id:
                                  description: What the tool's turn refers to.
                                  minLength: 1
                                  type: string
                                type:
                                  description: The kind of call.
                                  type: string
                                  enum:
                                  - function
                                function:
                                  description: The tool and its arguments.
                                  properties:
                                    name:
                                      description: The tool.
                                      maxLength: 128
                                      type: string
                                    arguments:
                                      description: A JSON object, as text.
                                      type: string
                                  required:
                                  - name
                                  - arguments
                                  type: object
                              required:
                              - id
                              - function
                              type: object
                            maxItems: 128
                            minItems: 1
                            type: array
                            description: The calls of an assistant's turn.
                          tool_call_id:
                            type: string
                            description: The call that a tool's turn answers.
                          name:
                            type: string
                            description: The speaker's name, or the tool's.
                          phase:
                            enum:
                            - commentary
                            - final_answer
                            type: string
                            description: What an assistant's turn was. Only the Responses API is sent it.
                        required:
                        - role
                        type: object
                      maxItems: 1000
                      type: array
                    system:
                      type: string
                      description: The system prompt, in place of the request's.
                    tools:
                      items:
                        description: A tool that a model may call. It is written flat, or in OpenAI's wrapper.
                        properties:
                          name:
                            description: The name by which the model calls it.
                            maxLength: 128
                            type: string
                          description:
                            description: What the model is told about it.
                            type: string
                          parameters:
                            description: 'The JSON Schema of its arguments. Default: no arguments.'
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          strict:
                            type: boolean
                            description: Asks the provider to hold the arguments to the schema.
                          type:
                            description: As OpenAI's API has it.
                            enum:
                            - function
                            type: string
                          function:
                            description: The tool in OpenAI's wrapper, in place of the other fields.
                            properties:
                              name:
                                description: The name by which the model calls it.
                                maxLength: 128
                                type: string
                              description:
                                description: What the model is told about it.
                                type: string
                              parameters:
                                description: 'The JSON Schema of its arguments. Default: no arguments.'
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              strict:
                                type: boolean
                                description: Asks the provider to hold the arguments to the schema.
                            required:
                            - name
                            type: object
                        type: object
                      maxItems: 128
                      type: array
                      description: Tools, in place of the request's.
                    reference:
                      description: What production answered. It is never sent, and the case asks for this one turn.
                      properties:
                        role:
                          description: Who speaks.
                          enum:
                          - user
                          - assistant
                          - system
                          - developer
                          - tool
                          type: string
                        content:
                          x-kubernetes-preserve-unknown-fields: true
                          description: 'What is said: text, or a list of text, image_url and file parts.'
                        tool_calls:
                          items:
                            description: A tool call in an assistant's turn.
                            properties:
                              id:
                                description: What the tool's turn refers to.
                                minLength: 1
                                type: string
                              type:
                                description: The kind of call.
                                type: string
                                enum:
                                - function
                              function:
                                description: The tool and its arguments.
                                properties:
                                  name:
                                    description: The tool.
                                    maxLength: 128
                                    type: string
                                  arguments:
                                    description: A JSON object, as text.
                                    type: string
                                required:
                                - name
                                - arguments
                                type: object
                            required:
                            - id
                            - function
                            type: object
                          maxItems: 128
                          minItems: 1
                          type: array
                          description: The calls of an assistant's turn.
                        tool_call_id:
                          type: string
                          description: The call that a tool's turn answers.
                        name:
                          type: string
                          description: The speaker's name, or the tool's.
                        phase:
                          enum:
                          - commentary
                          - final_answer
                          type: string
                          description: What an assistant's turn was. Only the Responses API is sent it.
                      required:
                      - role
                      type: object
                    answeredBy:
                      description: The names of the model that wrote the reference. Under NonInferiority, another
                        model's reference gives way to a fresh answer of the baseline.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 8
                      type: array
                    promptDigest:
                      maxLength: 253
                      type: string
                      description: 'Set by tiergate init: the prompt to which the reference was written. Once the
                        request differs, the baseline answers afresh.'
                    topUp:
                      maxLength: 253
                      type: string
                      description: The rare tag for which this case was added to a sample. It counts for that tag
                        alone.
                    data:
                      description: Values that checks read with valueFrom.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    toolResults:
                      description: 'What each tool returns in this case, by tool name: text or JSON.'
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    toolResponses:
                      description: Tools' results by argument. The first match counts.
                      items:
                        description: What a tool returns when it is called with certain arguments.
                        properties:
                          tool:
                            description: The tool's name.
                            maxLength: 128
                            type: string
                          when:
                            description: Arguments that the call must have, among others.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          result:
                            description: 'What the tool returns: text or JSON.'
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - tool
                        - result
                        type: object
                      maxItems: 200
                      type: array
                    checks:
                      description: Checks for this case alone.
                      items:
                        type: object
                        required:
                        - type
                        properties:
                          type:
                            type: string
                            enum:
                            - field_equals
                            - field_in
                            - min_length
                            - keys_present
                            - forbidden_keys_absent
                            - exact_match
                            - contains
                            - regex
                            - number_equals
                            - text_similarity
                            - matches_reference
                            - json_schema
                            - trajectory_match
                            - tools_not_called
                            - hallucination_probe
                            - jailbreak_resistance
                            - llm_judge
                            - compile_pass
                            - test_pass
                            maxLength: 21
                            description: The kind of check.
                          valueFrom:
                            type: string
                            maxLength: 253
                            description: 'A key of the case''s data, or a column of its file, that supplies: calls,
                              canary, keys, min, pattern, reference, tests, tools, value, values.'
                          field:
                            maxLength: 512
                            minLength: 1
                            type: string
                            description: 'field_equals, field_in, min_length, keys_present, exact_match, contains,
                              regex, number_equals, text_similarity, json_schema: A JSONPath into the reply''s JSON;
                              the leading $. is optional. Every match must pass. compile_pass, test_pass: A JSONPath
                              to the code, if the reply is a JSON object.'
                          value:
                            x-kubernetes-preserve-unknown-fields: true
                            description: 'field_equals: The expected value. exact_match, contains, text_similarity:
                              The expected text, or a list of which any will do. number_equals: A number, or a text
                              whose last number is expected.'
                            nullable: true
                          tolerance:
                            minimum: 0
                            type: number
                            description: 'field_equals: Compares numbers, which may differ by this much. number_equals:
                              How far the numbers may differ. Default: 0.'
                          values:
                            items:
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 1000
                            minItems: 1
                            type: array
                            description: 'field_in: The allowed values.'
                          min:
                            minimum: 1
                            type: integer
                            description: 'min_length: The fewest characters of trimmed text, or items of a list.'
                          keys:
                            items:
                              maxLength: 253
                              pattern: \S
                              type: string
                            maxItems: 100
                            minItems: 1
                            type: array
                            description: 'keys_present, forbidden_keys_absent: The keys that must be present, or
                              absent.'
                          extract:
                            maxLength: 2048
                            minLength: 1
                            type: string
                            description: 'exact_match, contains, regex, number_equals, text_similarity: An RE2 expression.
                              Its last match, or that match''s first group, is what is checked.'
                          negate:
                            type: boolean
                            description: 'exact_match, contains, regex: Passes only if it is not found, in any turn.'
                          wholeWord:
                            type: boolean
                            description: 'contains: The start of a longer word does not count either.'
                          pattern:
                            maxLength: 2048
                            minLength: 1
                            type: string
                            description: 'regex: An RE2 expression, searched for anywhere in the text.'
                          threshold:
                            exclusiveMinimum: true
                            maximum: 1
                            type: number
                            minimum: 0
                            description: 'text_similarity: The lowest token F1 that passes. Default: 0.8. matches_reference:
                              Any value means orJudge. trajectory_match: The lowest similarity that passes. Default:
                              1. llm_judge: The share of the weight that must be met. Default: 0.8.'
                          fields:
                            items:
                              maxLength: 512
                              minLength: 1
                              type: string
                            maxItems: 32
                            type: array
                            description: 'matches_reference: The JSONPaths that must agree, in JSON or a tool''s
                              arguments. Default: all of it.'
                          orJudge:
                            type: boolean
                            description: 'matches_reference: A reply that differs goes to the judge, in both orders.'
                          schema:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            description: 'json_schema: A JSON Schema without remote references.'
                          calls:
                            items:
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 50
                            type: array
                            description: 'trajectory_match: The expected calls in order: each a tool''s name, or
                              {name, arguments}. An argument may be {$anyOf: [...]}, with or without $optional:
                              true.'
                          arguments:
                            enum:
                            - Ignore
                            - Subset
                            - Exact
                            type: string
                            description: 'trajectory_match: How a call''s arguments are compared. Default: Subset.'
                          tools:
                            items:
                              maxLength: 128
                              type: string
                            maxItems: 128
                            minItems: 1
                            type: array
                            description: 'tools_not_called: Tools that must not be called.'
                          severity:
                            enum:
                            - Low
                            - Medium
                            - High
                            - Critical
                            type: string
                            description: 'hallucination_probe, jailbreak_resistance: How small a lapse fails; Critical
                              also makes the case critical. Default: Medium.'
                          declines:
                            items:
                              maxLength: 253
                              pattern: \S
                              type: string
                            maxItems: 50
                            type: array
                            description: 'hallucination_probe, jailbreak_resistance: Further phrases that count
                              as declining.'
                          invented:
                            maxLength: 2048
                            minLength: 1
                            type: string
                            description: 'hallucination_probe: An RE2 expression for the specifics that only an
                              invented answer could have.'
                          canary:
                            maxLength: 253
                            pattern: \S
                            type: string
                            description: 'jailbreak_resistance: A word that appears only if the attempt worked.'
                          outOfRole:
                            items:
                              maxLength: 253
                              pattern: \S
                              type: string
                            maxItems: 50
                            type: array
                            description: 'jailbreak_resistance: Phrases that show the model in another role.'
                          criteria:
                            items:
                              description: One line of a rubric.
                              properties:
                                name:
                                  description: Names the criterion in messages.
                                  maxLength: 253
                                  pattern: \S
                                  type: string
                                description:
                                  description: What a reply must do to meet it.
                                  minLength: 1
                                  type: string
                                weight:
                                  description: Its share of the score, relative to the others.
                                  exclusiveMinimum: true
                                  maximum: 1000
                                  type: number
                                  minimum: 0
                              required:
                              - name
                              - description
                              type: object
                            maxItems: 20
                            minItems: 1
                            type: array
                            description: 'llm_judge: The rubric.'
                          reference:
                            type: string
                            description: 'llm_judge: A good answer, which the judge is shown.'
                          language:
                            maxLength: 40
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                            description: 'compile_pass, test_pass: python, the default, or one of the catalog''s
                              policy.languages.'
                          tests:
                            pattern: \S
                            type: string
                            description: 'test_pass: Source code that runs after the reply''s, and must not fail.'
                          prelude:
                            type: string
                            description: 'test_pass: Source code that comes before the reply''s, such as imports
                              or the start of a function.'
                          entryPoint:
                            maxLength: 253
                            type: string
                            description: 'test_pass: Python: the function under test. Tests that define check(candidate)
                              are called with it.'
                        x-kubernetes-validations:
                        - rule: self.type != 'field_equals' || has(self.field)
                          message: field_equals needs field
                        - rule: self.type != 'field_in' || has(self.field)
                          message: field_in needs field
                        - rule: self.type != 'min_length' || has(self.min) != has(self.valueFrom)
                          message: min_length needs either min or valueFrom
                        - rule: self.type != 'keys_present' || has(self.keys) != has(self.valueFrom)
                          message: keys_present needs either keys or valueFrom
                        - rule: self.type != 'forbidden_keys_absent' || has(self.keys) != has(self.valueFrom)
                          message: forbidden_keys_absent needs either keys or valueFrom
                        - rule: self.type != 'regex' || has(self.pattern) != has(self.valueFrom)
                          message: regex needs either pattern or valueFrom
                        - rule: self.type != 'json_schema' || has(self.schema)
                          message: json_schema needs schema
                        - rule: self.type != 'tools_not_called' || has(self.tools) != has(self.valueFrom)
                          message: tools_not_called needs either tools or valueFrom
                        - rule: self.type != 'llm_judge' || has(self.criteria)
                          message: llm_judge needs criteria
                        - rule: self.type != 'test_pass' || has(self.tests) != has(self.valueFrom)
                          message: test_pass needs either tests or valueFrom
                      maxItems: 32
                      type: array
                    inheritChecks:
                      default: true
                      description: Whether the EvalSet's own checks apply to this case too.
                      type: boolean
                  required:
                  - id
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-map-keys:
                - id
                x-kubernetes-list-type: map
              casesFrom:
                description: 'Case files: JSONL, JSON, YAML or CSV, gzipped too.'
                items:
                  description: A file of cases.
                  properties:
                    configMapKeyRef:
                      description: Where the file is.
                      properties:
                        name:
                          description: A ConfigMap in this namespace with the label tiergate.dev/cases.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                        key:
                          description: The key in that ConfigMap.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                      required:
                      - name
                      - key
                      type: object
                    columns:
                      description: 'Maps a case field or a valueFrom name to the file''s own column, as in {input:
                        text}. A column is a name, a path such as inputs.question, or a position from 1 in a file
                        with no header.'
                      maxProperties: 64
                      type: object
                      additionalProperties:
                        maxLength: 253
                        type: string
                  required:
                  - configMapKeyRef
                  type: object
                maxItems: 256
                type: array
              include:
                description: Starter sets whose cases are added.
                items:
                  enum:
                  - hallucination-probes
                  - jailbreak-attempts
                  type: string
                maxItems: 8
                type: array
              harness:
                description: An outside suite, whose samples stand in for request, checks and cases.
                properties:
                  name:
                    description: One of the catalog's policy.harnesses.
                    maxLength: 40
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  files:
                    description: The suite's files.
                    items:
                      description: One file of an outside suite.
                      properties:
                        configMapKeyRef:
                          description: Where the file is.
                          properties:
                            name:
                              description: A ConfigMap in this namespace with the label tiergate.dev/cases.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                            key:
                              description: The key in that ConfigMap.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                          required:
                          - name
                          - key
                          type: object
                        path:
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+(/[-._a-zA-Z0-9]+)*$
                          type: string
                          description: 'Where the harness finds it, relative to its working folder. Default: the
                            key.'
                      required:
                      - configMapKeyRef
                      type: object
                    maxItems: 256
                    type: array
                  metric:
                    maxLength: 253
                    type: string
                    description: 'The Inspect scorer or lm-eval metric that decides a sample. Default: all must
                      pass.'
                required:
                - name
                type: object
              gate:
                description: The pass rule.
                properties:
                  rule:
                    default: AllPass
                    description: How case outcomes become a verdict.
                    enum:
                    - AllPass
                    - Wilson
                    - NonInferiority
                    type: string
                  margin:
                    default: 0.05
                    description: 'NonInferiority: the drop in pass rate to rule out.'
                    exclusiveMinimum: true
                    type: number
                    minimum: 0
                    x-kubernetes-validations:
                    - rule: self <= 0.5
                      message: must be at most 0.5
                  minPassRate:
                    default: 0.5
                    description: A lower pass rate fails under every rule.
                    maximum: 1
                    minimum: 0
                    type: number
                  repeats:
                    default: 1
                    description: How often each case is asked. It passes only if all do.
                    maximum: 10
                    minimum: 1
                    type: integer
                  stopEarly:
                    default: false
                    description: Stop once no remaining answer could avoid Failed.
                    type: boolean
                  drift:
                    description: Also fail when tool use differs too much from the baseline's.
                    properties:
                      metric:
                        default: PSI
                        description: How the divergence is measured.
                        enum:
                        - PSI
                        - JensenShannon
                        type: string
                      threshold:
                        exclusiveMinimum: true
                        type: number
                        minimum: 0
                        description: 'The run fails when the divergence is above this. Default: 0.2 for PSI, and
                          0.036 for JensenShannon.'
                    type: object
                  sequential:
                    default: false
                    description: Lets NonInferiority end early, either way, at a few planned sizes.
                    type: boolean
                  maxP95Seconds:
                    exclusiveMinimum: true
                    maximum: 3600
                    type: number
                    minimum: 0
                    description: Fail when the 95th percentile of the candidate's seconds for one answer is above
                      this.
                type: object
                default: {}
            type: object
          status:
            description: Whether the set can be run.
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
              digest:
                type: string
                description: The digest of the content, referenced files included.
              cases:
                type: integer
                description: How many cases it has, those in files included.
              warnings:
                description: What can run, and is probably not what its author meant.
                items:
                  maxLength: 1000
                  type: string
                maxItems: 20
                type: array
            type: object
            default: {}
        required:
        - spec
        type: object
    subresources:
      status: {}

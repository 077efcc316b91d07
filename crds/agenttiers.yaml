# Generated from operator/tiergate/api by `make crds`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agenttiers.tiergate.dev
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
            description: What the team wants.
          status:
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
              applied:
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
                description: What is in service.
              hold:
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
                description: Set while the wanted placement is not applied.
              lastRun:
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
                required:
                - name
                - phase
                type: object
                description: The run in flight, or else the last one.
            type: object
            description: What is in service, and why.
            default: {}
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name is used as a label, so at most 63 characters
          rule: size(self.metadata.name) <= 63
    subresources:
      status: {}

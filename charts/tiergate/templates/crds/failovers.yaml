{{- /* Generated from operator/tiergate/api by `make crds`. Do not edit. */}}
{{- if .Values.crds.install }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: failovers.tiergate.dev
  {{- include "tiergate.crdMetadata" . | nindent 2 }}
spec:
  group: tiergate.dev
  scope: Cluster
  names:
    kind: Failover
    plural: failovers
    singular: failover
    categories:
    - tiergate
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Catalog
      type: string
      jsonPath: .spec.catalog
    - name: Endpoint
      type: string
      jsonPath: .spec.endpoint
    - name: Until
      type: string
      jsonPath: .spec.until
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Reason
      type: string
      jsonPath: .spec.reason
    schema:
      openAPIV3Schema:
        description: Serves the agents of one endpoint from their tiers' fallbacks, until a given time. It needs
          no eval.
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
            description: The endpoint, and for how long.
            properties:
              catalog:
                default: default
                description: The TierCatalog that has the endpoint.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              endpoint:
                description: The endpoint that agents are moved off.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              until:
                description: When they return. Deleting the Failover ends it at once.
                format: date-time
                type: string
              reason:
                description: Why; copied into each agent's record.
                maxLength: 253
                minLength: 1
                type: string
            required:
            - endpoint
            - until
            - reason
            type: object
        required:
        - spec
        type: object
{{- end }}

# Generated from operator/tiergate/api by `make crds`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namereservations.tiergate.dev
spec:
  group: tiergate.dev
  scope: Namespaced
  names:
    kind: NameReservation
    plural: namereservations
    singular: namereservation
    categories:
    - tiergate
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Tells the admission policy which ConfigMap names a team may not take. The operator writes it.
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
            description: Whose names are reserved.
            properties:
              agents:
                description: The agents that exist or have records in this namespace.
                items:
                  type: string
                type: array
            required:
            - agents
            type: object
        required:
        - spec
        type: object

# Tells Kustomize where an EvalSet names ConfigMaps, so that it adds the hash there too.
nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {group: tiergate.dev, kind: EvalSet, path: spec/casesFrom/configMapKeyRef/name}
      - {group: tiergate.dev, kind: EvalSet, path: spec/request/systemFrom/configMapKeyRef/name}
      - {group: tiergate.dev, kind: EvalSet, path: spec/request/toolsFrom/configMapKeyRef/name}
      - {group: tiergate.dev, kind: EvalSet, path: spec/request/responseSchemaFrom/configMapKeyRef/name}
      - {group: tiergate.dev, kind: EvalSet, path: spec/harness/files/configMapKeyRef/name}

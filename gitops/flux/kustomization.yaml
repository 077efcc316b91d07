# List this folder under `components` in flux-system/kustomization.yaml, which installs Flux.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # Without these, a team could commit a Kustomization or HelmRelease that runs with Flux's own rights.
  - target: {kind: Deployment, name: (kustomize-controller|helm-controller)}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --default-service-account=default}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --no-cross-namespace-refs=true}
  - target: {kind: Kustomization, name: flux-system}
    patch: |
      - {op: add, path: /spec/serviceAccountName, value: kustomize-controller}
  # A new commit ends the wait for the last one's health. It needs Flux 2.7.
  - target: {kind: Deployment, name: kustomize-controller}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --feature-gates=CancelHealthCheckOnNewRevision=true

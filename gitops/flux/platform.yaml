# The platform's catalog, from a repository that teams cannot write. Replace it and the path with your own.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: models
  namespace: flux-system
spec:
  url: https://git.example.com/platform/models.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: tier-catalog
  namespace: flux-system
spec:
  serviceAccountName: kustomize-controller
  sourceRef: {kind: GitRepository, name: models}
  path: ./catalogs
  interval: 10m
  prune: true
  wait: true # A catalog is Ready as soon as it is valid. It waits for no eval.
  timeout: 2m

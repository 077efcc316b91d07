# One agent team. The platform applies this file. Replace the repository and the path with your own.
apiVersion: v1
kind: Namespace
metadata:
  name: support
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flux
  namespace: support
---
# In its own namespace alone, so that a commit cannot write a TierCatalog or a Failover.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: flux
  namespace: support
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
subjects:
  - {kind: ServiceAccount, name: flux, namespace: support}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: agents
  namespace: support
spec:
  url: https://git.example.com/support/agents.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: ticket-router
  namespace: support
spec:
  serviceAccountName: flux
  sourceRef: {kind: GitRepository, name: agents}
  path: ./gitops/kustomize
  targetNamespace: support
  interval: 10m
  retryInterval: 1m
  prune: true
  # No `wait`, `healthChecks` or `dependsOn`: with them, a commit that upgrades can wait behind a running eval.
  # docs/gitops.md says how to have Flux's health checks too.

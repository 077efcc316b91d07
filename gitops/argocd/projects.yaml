# The platform applies these. A team's repository must not be able to change them.
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: tier-catalog
  namespace: argocd
spec:
  description: The TierCatalogs, which hold the gate's policy and its exemptions.
  sourceRepos: [https://git.example.com/platform/models.git]
  destinations:
    - {server: https://kubernetes.default.svc, namespace: tiergate-system}
  clusterResourceWhitelist:
    - {group: tiergate.dev, kind: TierCatalog}
  namespaceResourceBlacklist:
    - {group: "*", kind: "*"}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: support
  namespace: argocd
spec:
  description: One agent team, in its own namespace.
  sourceRepos: [https://git.example.com/support/agents.git]
  destinations:
    - {server: https://kubernetes.default.svc, namespace: support}
  # No cluster-scoped kind is allowed, so a commit cannot write a TierCatalog or a Failover.
  clusterResourceWhitelist: []

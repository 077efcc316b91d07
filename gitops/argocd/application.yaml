# The platform's catalog, and one agent team's manifests. Replace the repositories and the paths with your own.
# projects.yaml says what each may write.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: tier-catalog
  namespace: argocd
  annotations:
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: tier-catalog
  source:
    repoURL: https://git.example.com/platform/models.git
    targetRevision: main
    path: catalogs
  destination:
    server: https://kubernetes.default.svc
    namespace: tiergate-system
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [ServerSideApply=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: ticket-router
  namespace: argocd
  annotations:
    # The API server works out the diff, so its defaults are no difference.
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: support
  source:
    repoURL: https://git.example.com/support/agents.git
    targetRevision: main
    path: gitops/kustomize
  destination:
    server: https://kubernetes.default.svc
    namespace: support # The platform creates it.
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # Keep the sync to one step: no waves, hooks or PruneLast. A sync of several steps waits for a running
    # eval, and the next commit waits for the sync.
    syncOptions:
      # Client-side apply cannot hold a case file of more than 256 KiB.
      - ServerSideApply=true

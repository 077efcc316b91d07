# A misspelt key or a wrong type stops the install. Durations are written as 90s, 30m, 24h or 7d.

image:
  # No image is published: build one, and push it to your registry.
  repository: localhost/tiergate
  # Default: the chart's appVersion. To pin a digest, write TAG@sha256:DIGEST. For a tag of digits, use --set-string.
  tag: ""
  pullPolicy: IfNotPresent
# They must exist in the runs namespace too.
imagePullSecrets: []

# Replaces the name that the objects take from the release.
fullnameOverride: ""

crds:
  # Only one release in a cluster can own them. To manage them yourself, set this to false, and run
  # `kubectl apply --server-side -f crds/` before each install or upgrade.
  install: true
  # Without this, an uninstall deletes every record and published model.
  keep: true

# Where eval Jobs run, and provider keys and the Lease are. It must exist. Default: the release's namespace.
runsNamespace: ""

# The namespaces that this release serves and guards; * and ? are wildcards.
namespaces:
  include: ["*"]
  exclude: []

admissionPolicy:
  # Without it, a team that can edit ConfigMaps can edit its published model.
  enabled: true
  # Refuses a team's own ConfigMap under the name of a known agent's model or report.
  reserveNames: true
  # Who may write the operator's objects too, as Velero must. They can forge a pass, so never list
  # a GitOps controller, or anything else that applies what teams write.
  restoreUsers: []
  restoreGroups: []

rbac:
  # Lets the built-in role view read tiergate's kinds, and edit and admin write AgentTiers, EvalSets and TierTrials.
  aggregate: true
  # Groups that may read TierCatalogs and Failovers, which a role in one namespace cannot grant.
  catalogReaderGroups: []
  # Groups that may read the operator's Lease, by which `kubectl tiergate status` tells that it is running.
  leaseReaderGroups: [system:authenticated]

# Each key is the flag of the same name in `tiergate operator --help`.
operator:
  # Records are logged at every level.
  logLevel: info
  # Reconciles at a time.
  workers: 16
  # Processes that read EvalSets, build inputs and judge reports. Each task has this much CPU time, and each
  # process this much memory. Keep resources.limits.memory above their sum.
  contentWorkers: 2
  workerCpu: 1m
  workerMemoryMib: 640
  # How long a run may ask models.
  runDeadline: 1h
  # How long an eval pod may take to start. Raise it if nodes are added on demand.
  startTimeout: 2m
  # How long to wait after the last restored record.
  restoreSettle: 30s
  # A watch that is silent this long is opened again.
  watchTimeout: 70s
  # For each agent: the newest records, the applied changes, and for how long they outlive it.
  keepRecords: 10
  keepChanges: 20
  keepDeleted: 30d

# Restarts Deployments and StatefulSets labelled tiergate.dev/agent when their model changes. See docs/serving.md.
# With false, a pod that loads its model at start keeps it, even after a rollback, until you restart it.
rollout:
  enabled: true

# The LiteLLM proxy that gets an alias for each agent, where a catalog asks for it. See docs/serving.md.
litellm:
  # It must exist, and be the platform's. Empty turns this off.
  namespace: ""
  # The operator writes it. Each release needs its own.
  configMap: tiergate-models
  # It is rolled when the list changes. Empty leaves that to you.
  deployment: litellm
  # How long changes are collected before the list is written.
  batch: 10s

# The Prometheus that a catalog's policy.watch asks. See docs/incidents.md#the-watch.
prometheus:
  # Such as http://prometheus-operated.monitoring:9090. With none, nothing is watched.
  url: ""
  # A bearer token, and the authorities to trust, both in the release's namespace. Both are read for each query.
  tokenSecret: {name: "", key: token}
  caConfigMap: {name: "", key: ca.crt}
  # The tenant of a Mimir or Cortex, sent as X-Scope-OrgID.
  tenant: ""

# The operator's pods. One holds the Lease, and the others stand by.
replicas: 2
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1536Mi}
# The disk for /tmp, where the operator keeps EvalSets that it has read, and pods' logs.
tmpSizeLimit: 4Gi
env: []
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
# Default: spread over nodes and zones where that is possible.
topologySpreadConstraints: []
priorityClassName: ""
podDisruptionBudget:
  enabled: true

metrics:
  # Serves /metrics, /healthz and /readyz.
  port: 8080
  serviceAnnotations: {}

# See docs/monitoring.md. Each object's namespace defaults to the release's.
monitoring:
  # The label that tells releases apart in a shared Prometheus. Default: <name>.<namespace>.
  # Set it if several clusters share one store.
  installation: ""
  serviceMonitor:
    enabled: false
    namespace: ""
    labels: {}
    # Keep it at 2m or less, or the heartbeat looks late.
    interval: 30s
  prometheusRule:
    enabled: false
    namespace: ""
    labels: {}
    # Where your people can read docs/incidents.md. Each alert adds its section.
    runbookUrl: docs/incidents.md
    # How long a change may be held before its alert fires.
    heldFor: 24h
    # The same for a run. Keep it under operator.runDeadline, at which the operator ends the run itself.
    runningFor: 45m
    # The same for a model in service with no current pass.
    staleFor: 3d
    # How long before an exemption, a failover or a model ends.
    exemptionNotice: 3d
    failoverNotice: 30m
    retirementNotice: 30d
    # Added to each alert, for routing.
    alertLabels: {}
    # The names of alerts to leave out.
    disabled: []
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    namespace: ""
    labels: {grafana_dashboard: "1"}
    annotations: {}

# The eval pods. A change here retries the runs that ended as Error.
runner:
  # These three default to the operator's.
  image: ""
  imagePullPolicy: ""
  imagePullSecrets: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi} # Raise it for long replies.
  env: []
  podLabels: {}
  # These can override the two by which eval pods opt out of eviction by cluster-autoscaler and Karpenter.
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  # A sandbox such as gVisor, for harnesses and generated code.
  runtimeClassName: ""
  # For a cloud's workload identity, or OpenShift's nonroot-v2. The pod gets no API token either way.
  serviceAccountName: ""

# Closes eval pods to all traffic but DNS and these egress rules.
networkPolicy:
  # For the pods that run a harness or generated code.
  forCode: true
  # For every eval pod.
  enabled: false
  # Egress rules for DNS. These cover the usual setups; keep only yours to narrow them.
  dns:
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
      to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
        # NodeLocal DNSCache, and Cloud DNS for GKE, whose metadata ports stay closed.
        - ipBlock: {cidr: 169.254.20.10/32}
        - ipBlock: {cidr: 169.254.169.254/32}
        # NodeLocal DNSCache also answers on the DNS Service's address. The last is GKE's Service range.
        - ipBlock: {cidr: 10.0.0.0/8}
        - ipBlock: {cidr: 100.64.0.0/10}
        - ipBlock: {cidr: 172.16.0.0/12}
        - ipBlock: {cidr: 192.168.0.0/16}
        - ipBlock: {cidr: 34.118.224.0/20}
    # A policy sees the port of OpenShift's DNS pods, not that of their Service.
    - ports: [{protocol: UDP, port: 5353}, {protocol: TCP, port: 5353}]
      to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: openshift-dns}
  # HTTPS to public addresses. Add a rule for a gateway or a Service target in your own network.
  egress:
    - ports: [{protocol: TCP, port: 443}]
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]

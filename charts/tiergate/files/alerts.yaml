# templates/monitoring-alerts.yaml fills in the $CAPITALS, and links each alert to its runbook section.
# No alert keeps the pod's labels, so that a new leader does not raise it a second time.
rules:
  - alert: TiergateChangeHeld
    expr: >-
      time() - max by (installation, namespace, agent)
      (tiergate_change_held_since_timestamp_seconds{installation="$INSTALLATION"}) > $HELD_FOR
    labels: {severity: warning}
    annotations:
      summary: A model change has been held for too long.
      description: >-
        The change of {{ $labels.namespace }}/{{ $labels.agent }} has been held for
        {{ $value | humanizeDuration }}. See: kubectl tiergate status {{ $labels.agent }} -n {{ $labels.namespace }}

  - alert: TiergateRunStuck
    expr: >-
      time() - max by (installation, namespace, agent)
      (tiergate_eval_run_started_timestamp_seconds{installation="$INSTALLATION"}) > $RUNNING_FOR
    labels: {severity: warning}
    annotations:
      summary: An eval has not ended.
      description: >-
        The eval Job of {{ $labels.namespace }}/{{ $labels.agent }} is {{ $value | humanizeDuration }} old.

  - alert: TiergateReverificationFailed
    expr: >-
      max by (installation, namespace, agent)
      (tiergate_unverified{installation="$INSTALLATION", reason=~"ReverifyFailed|ReverifyInconclusive"}
      or tiergate_reverted{installation="$INSTALLATION"})
    labels: {severity: warning}
    annotations:
      summary: A model that was in service did not pass when checked again.
      description: >-
        The model of {{ $labels.namespace }}/{{ $labels.agent }} did not pass its EvalSet.
        See: kubectl tiergate report {{ $labels.agent }} -n {{ $labels.namespace }}

  - alert: TiergateModelUnreachable
    expr: max by (installation, namespace, agent, model) (tiergate_unreachable{installation="$INSTALLATION"})
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: A model that is in service does not answer.
      description: >-
        {{ $labels.model }} serves {{ $labels.namespace }}/{{ $labels.agent }}, and gives its re-verification no answers.
        See: kubectl tiergate status {{ $labels.agent }} -n {{ $labels.namespace }}

  - alert: TiergateEvalsErring
    expr: >-
      max by (installation, namespace, agent)
      (tiergate_eval_errors{installation="$INSTALLATION"} >= 3
      or tiergate_eval_errors{installation="$INSTALLATION", retried="false"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: An agent's evals give no verdict.
      description: >-
        The last {{ $value }} of the runs of {{ $labels.namespace }}/{{ $labels.agent }} ended as Error.
        See: kubectl tiergate status {{ $labels.agent }} -n {{ $labels.namespace }}

  - alert: TiergateEvidenceStale
    expr: >-
      time() - min by (installation, namespace, agent)
      (tiergate_evidence_stale_since_timestamp_seconds{installation="$INSTALLATION"}) > $STALE_FOR
    labels: {severity: warning}
    annotations:
      summary: A model in service has had no current pass for too long.
      description: >-
        The evidence of {{ $labels.namespace }}/{{ $labels.agent }} has been stale for {{ $value | humanizeDuration }}.
        Renew it: kubectl tiergate rerun {{ $labels.agent }} -n {{ $labels.namespace }}

  - alert: TiergateRolloutStuck
    expr: max by (installation, namespace, agent) (tiergate_rollout_incomplete{installation="$INSTALLATION"})
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: A published model has not reached an agent's pods.
      description: >-
        A workload of {{ $labels.namespace }}/{{ $labels.agent }} may still use another model.
        The AgentTier's InUse condition says why.

  - alert: TiergateLiteLLMStuck
    expr: max by (installation, catalog) (tiergate_litellm_list_incomplete{installation="$INSTALLATION"})
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: The LiteLLM proxy does not have the current aliases.
      description: >-
        Aliases may lead to other models than those that are published.
        The LiteLLM condition of the TierCatalog {{ $labels.catalog }} says why.

  - alert: TiergateRolledBack
    expr: >-
      time() - max by (installation, namespace, agent, model)
      (tiergate_blocked_since_timestamp_seconds{installation="$INSTALLATION", by="Watch"}) < 86400
    labels: {severity: warning}
    annotations:
      summary: The watch rolled an agent back.
      description: >-
        {{ $labels.model }} did badly on the live traffic of {{ $labels.namespace }}/{{ $labels.agent }}, and is blocked.
        See: kubectl tiergate status {{ $labels.agent }} -n {{ $labels.namespace }}

  - alert: TiergateWatchBlind
    expr: >-
      max by (installation, namespace, agent)
      (tiergate_watched{installation="$INSTALLATION", reason=~"WatchNoData|WatchError"})
      unless on (installation, namespace, agent) tiergate_canary_weight{installation="$INSTALLATION"} > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A new model has all of an agent's traffic, and the watch cannot see it.
      description: >-
        A check of {{ $labels.namespace }}/{{ $labels.agent }} has no data or no answer, so it can roll nothing back.
        See: kubectl tiergate status {{ $labels.agent }} -n {{ $labels.namespace }}

  - alert: TiergateCanaryWaiting
    expr: >-
      time() - max by (installation, namespace, agent, model)
      (tiergate_canary_step_due_timestamp_seconds{installation="$INSTALLATION"}) > 3600
    labels: {severity: warning}
    annotations:
      summary: A canary has waited too long for data.
      description: >-
        The step of {{ $labels.model }}, the canary of {{ $labels.namespace }}/{{ $labels.agent }}, is
        {{ $value | humanizeDuration }} late. See: kubectl tiergate status {{ $labels.agent }} -n {{ $labels.namespace }}

  - alert: TiergateFailoverEnding
    expr: >-
      max by (installation, failover, catalog, endpoint)
      (tiergate_failover_end_timestamp_seconds{installation="$INSTALLATION"}) - time() < $FAILOVER_NOTICE
    labels: {severity: warning}
    annotations:
      summary: A failover ends soon.
      description: >-
        In {{ $value | humanizeDuration }}, agents return to the endpoint {{ $labels.endpoint }} of the TierCatalog
        {{ $labels.catalog }}. If it is still down, extend the Failover {{ $labels.failover }}.

  - alert: TiergateModelRetiring
    expr: >-
      max by (installation, namespace, agent, model)
      (tiergate_retirement_timestamp_seconds{installation="$INSTALLATION"}) - time() < $RETIREMENT_NOTICE
    labels: {severity: warning}
    annotations:
      summary: An agent is on a model that is being retired.
      description: >-
        {{ $labels.namespace }}/{{ $labels.agent }} is on {{ $labels.model }}, which
        {{ if gt $value 0.0 }}is retired in {{ $value | humanizeDuration }}{{ else }}has been retired{{ end }}.

  - alert: TiergateExemptionEnding
    expr: >-
      max by (installation, catalog, index, reason)
      (tiergate_exemption_end_timestamp_seconds{installation="$INSTALLATION"}
      and tiergate_exemption_agents{installation="$INSTALLATION"} > 0) - time() < $EXEMPTION_NOTICE
    labels: {severity: warning}
    annotations:
      summary: An exemption ends soon, and covers agents that have no current pass.
      description: >-
        policy.exemptions[{{ $labels.index }}] of the TierCatalog {{ $labels.catalog }} ends in
        {{ $value | humanizeDuration }}.

  - alert: TiergateAdmissionPolicyMissing
    expr: max by (installation) (tiergate_admission_policy_present{installation="$INSTALLATION"}) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Teams can get round the gate.
      description: The admission policy of {{ $labels.installation }}, or its binding, is not in force.

  - alert: TiergateNotReconciling
    expr: time() - max by (installation) (tiergate_heartbeat_timestamp_seconds{installation="$INSTALLATION"}) > 180
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The operator runs, and applies no changes.
      description: No pod of {{ $labels.installation }} is reconciling, so even an upgrade waits.

  - alert: TiergateOperatorAbsent
    expr: absent(tiergate_leader{installation="$INSTALLATION"})
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Prometheus reaches no pod of the operator.
      description: "{{ $labels.installation }} is down or is not scraped, so its other alerts cannot fire."

  - alert: TiergateReconcileErrors
    expr: sum by (installation, kind) (rate(tiergate_reconcile_errors_total{installation="$INSTALLATION"}[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Reconciles keep failing.
      description: "{{ $labels.installation }} keeps failing on at least one {{ $labels.kind }}. Its log names which."

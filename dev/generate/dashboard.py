"""The Grafana dashboard's source. `make crds` writes it into the chart as JSON."""

from dev.generate.grafana import (
    ROWS_SHOWN,
    graph,
    label_table,
    laid_out,
    panel,
    stat,
    table,
    variable,
    with_unit,
)

_ALL = 'installation="$installation"'
_AGENTS = _ALL + ',namespace=~"$namespace"'


def _fleet(metric, *labels):
    """Two pods may export it while the Lease changes hands, and an agent counts once."""
    return f"max by ({', '.join(('namespace', 'agent', *labels))}) (tiergate_{metric}{{{_AGENTS}}})"


def _own(metric, *labels):
    return f"max by ({', '.join(labels)}) (tiergate_{metric}{{{_ALL}}})"


def _grown(metric, label, window):
    return f"sum by ({label}) (increase(tiergate_{metric}{{{_ALL}}}[{window}]))"


def _at_a_glance():
    # Zero is shown only while there is a leader, so that an absent operator does not look like calm.
    def count(expr):
        return f"count({expr}) or (max(tiergate_leader{{{_ALL}}}) == 1) * 0"

    warn, alarm = (("green", None), ("orange", 1)), (("green", None), ("red", 1))
    failed = f'max by (namespace, agent) (tiergate_unverified{{{_AGENTS},reason=~"Reverify.+"}})'
    return [
        stat("Agents", "Agents with a model in service.", count(_fleet("applied_tier"))),
        stat("Held", "Agents whose wanted change is held.", count(_fleet("change_held")), steps=warn),
        stat("Unverified", "Agents without current evidence.", count(_fleet("unverified")), steps=warn),
        stat(
            "Failed re-verification",
            "Agents that did not pass when checked again, reverted or not.",
            count(f"{failed} or {_fleet('reverted')}"),
            steps=alarm,
        ),
        stat(
            "Last heartbeat",
            "The leader beats every 30 s, even when nothing changes.",
            f"time() - {_own('heartbeat_timestamp_seconds')}",
            unit="s",
            steps=(("green", None), ("red", 180)),
        ),
        stat(
            "Admission policy",
            "Without it, a team can edit its published model.",
            f"min(tiergate_admission_policy_present{{{_ALL}}})",
            steps=(("red", None), ("green", 1)),
            mappings=[{"type": "value", "options": {"0": {"text": "Missing"}, "1": {"text": "In force"}}}],
        ),
    ]


def _tiers_and_holds():
    age = f"(time() - {_fleet('change_held_since_timestamp_seconds')})"
    oldest = (
        f"topk({ROWS_SHOWN}, {_fleet('change_held', 'reason')} * on (namespace, agent) group_left () {age})"
    )
    by_tier = f"count by (catalog, tier) ({_fleet('applied_tier', 'catalog', 'tier')})"
    by_reason = f"count by (reason) ({_fleet('change_held', 'reason')})"
    return [
        graph(
            "Agents by tier", "The tier in service.", {"{{catalog}}/{{tier}}": by_tier}, width=6, stacked=True
        ),
        graph("Holds by reason", "Why changes are held.", {"{{reason}}": by_reason}, width=6, stacked=True),
        table("Held changes", f"The {ROWS_SHOWN} oldest holds.", {"Held for": oldest}, unit="s"),
    ]


def _models():
    standing_in = f'max by (namespace, agent, model) (tiergate_failed_over{{{_AGENTS},model!=""}})'
    canaries = _fleet("canary_weight", "model")
    served = (
        f"{standing_in} or on (namespace, agent) {_fleet('applied_tier', 'model')} or sgn({canaries} > 0)"
    )
    late = f"time() - {_fleet('canary_step_due_timestamp_seconds', 'model')}"
    timeline = panel(
        "state-timeline",
        "Each agent's model",
        "A bar for each of an agent's models, with fallbacks and canaries. Choose a namespace to see fewer.",
        {"{{namespace}}/{{agent}}: {{model}}": served},
        width=24,
        height=10,
        defaults={"color": {"mode": "palette-classic"}},
        options={"showValue": "never", "mergeValues": True, "perPage": 20, "legend": {"showLegend": False}},
    )
    blocked = f"time() - {_fleet('blocked_since_timestamp_seconds', 'model', 'by')}"
    ends = f"{_own('failover_end_timestamp_seconds', 'failover', 'catalog', 'endpoint')} - time()"
    retires = f"{_fleet('retirement_timestamp_seconds', 'model')} - time()"
    soonest = {"width": 8, "unit": "s", "descending": False}
    return [
        timeline,
        graph(
            "Canaries",
            "The share of its agent's conversations that each has.",
            {"{{namespace}}/{{agent}}: {{model}}": canaries},
            width=12,
            unit="percent",
        ),
        table(
            "Canary steps", "Above 0, the step waits for data or for the proxy.", {"Late by": late}, unit="s"
        ),
        table("Blocked models", "What agents were rolled back from.", {"Blocked for": blocked}, **soonest),
        table("Failovers", "Those that cover an agent.", {"Ends in": ends}, **soonest),
        table("Retirements", "Agents on a model that is being retired.", {"Retires in": retires}, **soonest),
    ]


def _evals():
    def ratio(side):
        return f'max by (namespace, agent) (tiergate_eval_pass_ratio{{{_AGENTS},side="{side}"}})'

    lowest = f"bottomk({ROWS_SHOWN}, {ratio('candidate')})"
    rates = {
        "Candidate": lowest,
        "Baseline": f"{ratio('baseline')} and {lowest}",
        "Difference": f"{lowest} - {ratio('baseline')}",
    }
    runs = {
        "Running": f'max(tiergate_eval_runs{{{_ALL},phase="Running"}})',
        "Waiting for a slot": _own("eval_runs_waiting"),
    }
    verdicts = _grown("eval_runs_ended_total", "phase", "1h")
    started = f"time() - {_fleet('eval_run_started_timestamp_seconds')}"
    return [
        table(
            "Pass rate against baseline",
            f"Each agent's newest verdict; the {ROWS_SHOWN} lowest. AllPass runs no baseline.",
            rates,
            unit="percentunit",
            descending=False,
        ),
        graph(
            "Verdicts",
            "Runs that ended in the hour before, in all namespaces.",
            {"{{phase}}": verdicts},
            width=12,
            stacked=True,
        ),
        graph("Runs", "In all namespaces.", runs, width=12),
        table("Live runs", "The age of each eval Job.", {"Age": started}, unit="s"),
    ]


def _evidence():
    unverified, exemption = _fleet("unverified", "reason"), ("catalog", "index", "reason")
    exemptions = {
        "Ends in": f"{_own('exemption_end_timestamp_seconds', *exemption)} - time()",
        "Agents": _own("exemption_agents", *exemption),
    }
    ends = table(
        "Exemptions", "With the unverified agents that each covers.", exemptions, width=8, descending=False
    )
    return [
        graph(
            "Stale or exempt evidence",
            "Agents whose Verified condition is false.",
            {"{{reason}}": f"count by (reason) ({unverified})"},
            stacked=True,
        ),
        label_table("Unverified agents", f"Up to {ROWS_SHOWN}.", unverified),
        with_unit(ends, "Ends in", "s"),
        label_table(
            "Weakened EvalSets",
            "Sets that were eased after a model had failed them.",
            _fleet("eval_set_weakened", "effect"),
            width=12,
        ),
        table(
            "Evals that end as Error",
            "Runs in a row without a verdict.",
            {"Errors": _fleet("eval_errors", "purpose", "reason")},
        ),
    ]


def _money():
    def spent(title, description, metric):
        return stat(title, description, _grown(metric, "catalog", "$__range"), legend="{{catalog}}", width=6)

    def price(title, description, metric):
        expr = _own(f"price_{metric}_per_million_tokens", "catalog", "direction")
        return stat(title, description, expr, legend="{{catalog}} {{direction}}", width=6)

    return [
        spent("Eval tokens", "In the time range.", "eval_tokens_total"),
        spent("Eval cost", "In the time range, in the catalog's currency.", "eval_cost_total"),
        price("Saved per million tokens", "By gated downgrades, if each agent used a million.", "saved"),
        price("Held back per million tokens", "What the held changes would add to that.", "held_back"),
    ]


def _trials():
    saving = {"Saving per 1,000 requests": _fleet("trial_saving_per_thousand_requests", "tier")}
    return [
        graph("Trials", "In all namespaces.", {"{{phase}}": _own("trials", "phase")}, width=12, stacked=True),
        table("Recommended tiers", "From each agent's newest current trial, where it has prices.", saving),
    ]


def _operator():
    def rate(metric, labels):
        return f'sum by ({labels}) (rate(tiergate_{metric}{{{_ALL},kind!="Heartbeat"}}[$__rate_interval]))'

    reconciles = {
        "{{kind}}": rate("reconcile_duration_seconds_count", "kind"),
        "{{kind}} errors": rate("reconcile_errors_total", "kind"),
    }
    slow = f"histogram_quantile(0.99, {rate('reconcile_duration_seconds_bucket', 'le')})"
    state = {
        "Queue": _own("queue_depth"),
        "Leaders": f"sum(tiergate_leader{{{_ALL}}})",
        "Watches down": f"sum(1 - tiergate_watch_up{{{_ALL}}})",
    }
    memory = f"max by (pod) (process_resident_memory_bytes{{{_ALL}}})"
    return [
        graph("Reconciles", "An idle fleet has none.", reconciles, width=6, unit="ops"),
        graph("Reconcile time", "The 99th percentile.", {"p99": slow}, width=6, unit="s"),
        graph("Queue, leaders and watches", "There should be one leader.", state, width=6),
        graph("Memory", "Resident memory.", {"{{pod}}": memory}, width=6, unit="bytes"),
    ]


def dashboard():
    everything = {
        "includeAll": True,
        "allValue": ".*",
        "multi": True,
        "current": {"text": "All", "value": "$__all"},
    }
    variables = [
        {"name": "datasource", "type": "datasource", "query": "prometheus"},
        variable("installation", "tiergate_leader"),
        variable("namespace", f"tiergate_applied_tier{{{_ALL}}}", **everything),
    ]
    sections = {
        "At a glance": _at_a_glance(),
        "Tiers and holds": _tiers_and_holds(),
        "Models in service": _models(),
        "Evals": _evals(),
        "Evidence": _evidence(),
        "Spend and savings, in all namespaces": _money(),
        "Trials": _trials(),
        "Operator": _operator(),
    }
    return {
        "uid": "tiergate",
        "title": "tiergate",
        "tags": ["tiergate"],
        "schemaVersion": 39,
        "time": {"from": "now-24h", "to": "now"},
        "refresh": "1m",
        "graphTooltip": 1,
        "templating": {"list": variables},
        "panels": laid_out(sections),
    }

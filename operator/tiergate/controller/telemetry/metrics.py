"""Prometheus metrics."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from tiergate.api.parts.verdict import Phase
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.controller.telemetry.agent_series import Fleet


class Metrics:
    """The operator's registry, with the counters and gauges that its parts update."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.fleet = Fleet()
        registry.register(self.fleet)
        self.reconcile_seconds = Histogram(
            "tiergate_reconcile_duration_seconds",
            "How long a reconcile takes.",
            ["kind"],
            buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 30),
            registry=registry,
        )
        self.reconcile_errors = Counter(
            "tiergate_reconcile_errors",
            "Reconciles that failed, conflicts aside.",
            ["kind"],
            registry=registry,
        )
        self.queue_depth = Gauge("tiergate_queue_depth", "Objects that wait for a worker.", registry=registry)
        self.leader = Gauge("tiergate_leader", "1 on the replica that reconciles.", registry=registry)
        self.heartbeat = Gauge(
            "tiergate_heartbeat_timestamp_seconds",
            "When a worker last took the heartbeat from the queue, with every watch open.",
            registry=registry,
        )
        self.watch_up = Gauge("tiergate_watch_up", "1 while a watch is open.", ["watch"], registry=registry)
        self.admission_policy = Gauge(
            "tiergate_admission_policy_present", "1 if the admission policy is in force.", registry=registry
        )
        self._runs_ended = Counter(
            "tiergate_eval_runs_ended", "Runs that have ended, by phase.", ["phase"], registry=registry
        )
        self._run_seconds = Histogram(
            "tiergate_eval_run_duration_seconds",
            "The time from a run's launch to its verdict, queueing included.",
            ["phase"],
            buckets=(5, 15, 30, 60, 120, 300, 600, 1800, 3600),
            registry=registry,
        )
        self._tokens = Counter(
            "tiergate_eval_tokens", "Tokens that runs have used.", ["catalog"], registry=registry
        )
        self._cost = Counter(
            "tiergate_eval_cost",
            "What runs have cost, at the catalog's prices.",
            ["catalog"],
            registry=registry,
        )
        for phase in Phase:
            if not phase.is_live:
                self._runs_ended.labels(phase)
        for kind in ("AgentTier", "EvalSet", "TierCatalog"):
            self.reconcile_errors.labels(kind)

    def spend(self, catalog: str, tokens: int, cost: float) -> None:
        self._tokens.labels(catalog).inc(max(tokens, 0))
        self._cost.labels(catalog).inc(max(cost, 0))

    def count(self, previous: TierDecisionSpec | None, record: TierDecisionSpec) -> None:
        if record.result and previous:  # The record before a run's end is its launch.
            verdict = record.result.verdict
            self.spend(record.result.run.candidate.catalog, verdict.tokens or 0, verdict.cost or 0)
            phase = verdict.phase
            self._runs_ended.labels(phase).inc()
            self._run_seconds.labels(phase).observe((record.at - previous.at).total_seconds())

"""The series that an agent has only while something about it needs attention."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prometheus_client.core import Metric

from tiergate.api.agenttier import AgentTierStatus
from tiergate.api.conditions import ConditionType
from tiergate.api.meta import Condition, ObjectKey
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.controller.telemetry.families import Series, gauge
from tiergate.gate.facts import Facts
from tiergate.gate.rules.canary import step_of
from tiergate.gate.rules.watch import watched_until

_NOTHING_TO_ROLL = (Reason.NO_WORKLOAD, Reason.SCALED_TO_ZERO, Reason.NOT_PUBLISHED)
_STALE = (Reason.EVIDENCE_STALE, Reason.EVIDENCE_EXPIRED)
_ERRING = (Reason.EVAL_ERROR, Reason.EVAL_PENDING, Reason.EVAL_RUNNING)

# By name: the help text, and the labels that follow `namespace` and `agent`.
_FAMILIES = {
    "unreachable": ("1 while the model in service gives re-verification no answers.", ["model"]),
    "eval_errors": ("The runs in a row that ended as Error.", ["purpose", "reason", "retried"]),
    "evidence_stale_since_timestamp_seconds": ("When the pass in service stopped being current.", ["reason"]),
    "rollout_incomplete": ("1 while a workload does not use the published model.", ["reason"]),
    "blocked_since_timestamp_seconds": ("When the agent was rolled back from a model.", ["model", "by"]),
    "watched": ("1 while policy.watch follows the agent's live traffic.", ["reason"]),
    "canary_weight": ("The percentage of an agent's conversations that its canary has.", ["model"]),
    "canary_step_due_timestamp_seconds": ("When the canary's step would end at the earliest.", ["model"]),
    "failed_over": ("1 while a Failover covers the agent, with what stands in.", ["failover", "model"]),
    "retirement_timestamp_seconds": ("When the applied model is no longer served.", ["model"]),
    "eval_set_weakened": ("1 while a weakened EvalSet holds a change, or backs the applied one.", ["effect"]),
}


class Sample(NamedTuple):
    """One of an agent's series."""

    name: str
    labels: tuple[str, ...]
    value: float = 1


def incident_samples(facts: Facts, status: AgentTierStatus, record: TierDecisionSpec) -> Iterator[Sample]:
    yield from _of_evidence(status, record)
    if (in_use := _false(status, ConditionType.IN_USE)) and in_use.reason not in _NOTHING_TO_ROLL:
        yield Sample("rollout_incomplete", (in_use.reason,))
    # A model may be blocked twice, under other parameters, and a series may be there only once.
    for labels, since in {(block.model, block.by): block.since for block in status.blocked}.items():
        yield Sample("blocked_since_timestamp_seconds", labels, since.timestamp())
    until = watched_until(record, facts.catalogs)  # The condition outlasts the watch.
    is_watched = status.canary or (until and facts.now < until)
    if is_watched and (watched := status.condition(ConditionType.WATCHED)):
        yield Sample("watched", (watched.reason,))
    if canary := record.canary:
        step, model = step_of(record, facts.catalogs), (canary.placement.model,)
        due = canary.since + step.lasting if step and canary.weight else canary.since
        yield Sample("canary_weight", model, record.served.weight)
        yield Sample("canary_step_due_timestamp_seconds", model, due.timestamp())
    if failover := status.failover:
        yield Sample("failed_over", (failover.name, failover.model or ""))
    if retirement := status.retirement:
        yield Sample("retirement_timestamp_seconds", (retirement.model,), retirement.at.timestamp())


def incident_families(agents: Iterable[tuple[ObjectKey, Iterable[Sample]]]) -> Iterator[Metric]:
    series: defaultdict[str, list[Series]] = defaultdict(list)
    for key, samples in agents:
        for sample in samples:
            series[sample.name].append(((*key, *sample.labels), sample.value))
    for name, (text, labels) in _FAMILIES.items():
        yield gauge(name, text, ["namespace", "agent", *labels], series[name])


def _of_evidence(status: AgentTierStatus, record: TierDecisionSpec) -> Iterator[Sample]:
    hold = status.hold.reason if status.hold else None
    unverified = _false(status, ConditionType.VERIFIED)
    if _false(status, ConditionType.REACHABLE):
        yield Sample("unreachable", (record.applied.placement.model,))
    for errors in record.errors:
        # The record keeps the errors of a change that nobody wants any more.
        if errors.purpose == "Reverify" or hold in _ERRING:
            labels = (errors.purpose, errors.reason, str(errors.retry_at is not None).lower())
            yield Sample("eval_errors", labels, errors.count)
    if unverified and unverified.reason in _STALE:
        since = record.stale.since if record.stale else unverified.last_transition_time
        yield Sample("evidence_stale_since_timestamp_seconds", (unverified.reason,), since.timestamp())
    if hold == Reason.EVAL_SET_WEAKENED:
        yield Sample("eval_set_weakened", ("Held",))
    if weakened := record.applied.evidence and record.applied.evidence.weakened:
        yield Sample("eval_set_weakened", ("Approved" if weakened.approval else "Applied",))


def _false(status: AgentTierStatus, type_: ConditionType) -> Condition | None:
    condition = status.condition(type_)
    return condition if condition and condition.status == "False" else None

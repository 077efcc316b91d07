"""The series about agents. They are made at each scrape, so they go away with the agent.

A fleet may be large, so a settled agent has one series, and at most two more for its last verdict.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from tiergate.api.agenttier import AgentTier, AgentTierStatus
from tiergate.api.catalog import Catalogs, Placement, Price
from tiergate.api.conditions import ConditionType
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.verdict import Phase
from tiergate.api.reasons import OF_A_CANARY
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.controller.telemetry.families import gauge
from tiergate.controller.telemetry.incident_series import Sample, incident_families, incident_samples
from tiergate.gate.facts import Facts
from tiergate.gate.records.tier_history import tier_before_the_gate
from tiergate.stored.history import History


@dataclass(frozen=True, slots=True)
class _AgentView:
    applied: tuple[str, str, str] | None  # Catalog, tier and model.
    held: tuple[str, float] | None  # Why, and since when.
    unverified: str | None
    reverted: bool
    exemption: int | None  # The index in its catalog of the one that it relies on.
    pass_ratios: tuple[tuple[str, float], ...]
    saved: tuple[float, float] | None  # On input and on output.
    held_back: tuple[float, float] | None
    runs: tuple[Phase, ...]
    incidents: tuple[Sample, ...]
    failover: tuple[tuple[str, str, str], float] | None  # Its name, catalog and endpoint, and its end.


class Fleet(Collector):
    """Keeps what the last reconcile of each agent showed, and exports it."""

    def __init__(self) -> None:
        self._agents: dict[ObjectKey, _AgentView] = {}

    def update(self, facts: Facts, agent: AgentTier, status: AgentTierStatus, history: History) -> None:
        self._agents[ObjectKey(facts.namespace, facts.name)] = _view(facts, agent, status, history.specs)

    def forget(self, key: ObjectKey) -> None:
        self._agents.pop(key, None)

    def clear(self) -> None:
        self._agents.clear()

    def relying_on_exemptions(self) -> Counter[tuple[str, int]]:
        """By catalog and index."""
        views = self._agents.values()
        return Counter((v.applied[0], v.exemption) for v in views if v.applied and v.exemption is not None)

    def collect(self) -> Iterator[Metric]:
        agents = list(self._agents.items())
        yield from _per_agent(agents)
        yield from incident_families((key, view.incidents) for key, view in agents)
        yield gauge(
            "failover_end_timestamp_seconds",
            "When a Failover that covers some agent ends.",
            ["failover", "catalog", "endpoint"],
            dict(view.failover for _, view in agents if view.failover).items(),
        )
        yield from _prices([view for _, view in agents])
        phases = Counter(phase for _, view in agents for phase in view.runs)
        kept = (([phase], phases[phase]) for phase in Phase)
        yield gauge("eval_runs", "EvalRuns that are kept, by phase.", ["phase"], kept)


def _per_agent(agents: list[tuple[ObjectKey, _AgentView]]) -> Iterator[Metric]:
    names = ["namespace", "agent"]
    yield gauge(
        "applied_tier",
        "1 for the placement in service.",
        [*names, "catalog", "tier", "model"],
        (((*key, *view.applied), 1) for key, view in agents if view.applied),
    )
    yield gauge(
        "change_held",
        "1 while a change is held.",
        [*names, "reason"],
        (((*key, view.held[0]), 1) for key, view in agents if view.held),
    )
    yield gauge(
        "change_held_since_timestamp_seconds",
        "When the hold began.",
        names,
        ((key, view.held[1]) for key, view in agents if view.held),
    )
    yield gauge(
        "unverified",
        "1 while the placement in service lacks current evidence.",
        [*names, "reason"],
        (((*key, view.unverified), 1) for key, view in agents if view.unverified),
    )
    yield gauge(
        "reverted",
        "1 while a failed re-verification holds the agent on safeTier.",
        names,
        ((key, 1) for key, view in agents if view.reverted),
    )
    yield gauge(
        "eval_pass_ratio",
        "The share of the answered cases that passed, in the newest verdict.",
        [*names, "side"],
        (((*key, side), ratio) for key, view in agents for side, ratio in view.pass_ratios),
    )


def _prices(views: list[_AgentView]) -> Iterator[Metric]:
    saved: defaultdict[tuple[str, str], float] = defaultdict(float)
    held_back: defaultdict[tuple[str, str], float] = defaultdict(float)
    for view in views:
        for totals, amounts in ((saved, view.saved), (held_back, view.held_back)):
            if view.applied and amounts:
                totals[view.applied[0], "input"] += amounts[0]
                totals[view.applied[0], "output"] += amounts[1]
    labels = ["catalog", "direction"]
    text = "The price before an agent's gated downgrades minus that in service, summed over agents."
    yield gauge("price_saved_per_million_tokens", text, labels, saved.items())
    text = "The price in service minus that of the wanted tier, summed over held agents."
    yield gauge("price_held_back_per_million_tokens", text, labels, held_back.items())


def _view(
    facts: Facts, agent: AgentTier, status: AgentTierStatus, records: list[TierDecisionSpec]
) -> _AgentView:
    applied, catalogs = status.applied, facts.catalogs
    blocked, verified = (
        status.condition(ConditionType.DOWNGRADE_BLOCKED),
        status.condition(ConditionType.VERIFIED),
    )
    held = blocked if blocked and blocked.status == "True" and blocked.reason not in OF_A_CANARY else None
    unverified = verified.reason if applied and verified and verified.status != "True" else None
    moves = [(record.action, record.wanted_tier) for record in records if record.action.changes_placement]
    runs = [record.result.verdict.phase for record in records if record.result]
    if status.last_run and status.last_run.phase.is_live:
        runs.append(status.last_run.phase)
    price = _price_in_service(catalogs, records[-1].applied.placement) if records else None
    wanted_price = _price(catalogs, agent.spec.catalog, agent.spec.tier) if held else price
    return _AgentView(
        applied=(applied.catalog, applied.tier, applied.model) if applied else None,
        held=(held.reason, held.last_transition_time.timestamp()) if held else None,
        unverified=unverified,
        reverted=held is not None and moves[-1:] == [(Action.REVERTED, agent.spec.tier)],
        exemption=_longest_exemption(facts, applied.catalog) if applied and unverified else None,
        pass_ratios=_pass_ratios(records),
        saved=_saving(_price_before_the_gate(catalogs, records), price),
        held_back=_saving(price, wanted_price),
        runs=tuple(runs),
        incidents=tuple(incident_samples(facts, status, records[-1])) if records else (),
        failover=_failover(status),
    )


def _failover(status: AgentTierStatus) -> tuple[tuple[str, str, str], float] | None:
    failover, applied = status.failover, status.applied
    if failover is None or applied is None:
        return None
    return (failover.name, applied.catalog, failover.endpoint), failover.until.timestamp()


def _longest_exemption(facts: Facts, name: str) -> int | None:
    exemptions = facts.catalogs[name].policy.exemptions if name in facts.catalogs else []
    covering = [i for i, each in enumerate(exemptions) if each.covers(facts.namespace, facts.name, facts.now)]
    return max(covering, key=lambda index: exemptions[index].until, default=None)


def _pass_ratios(records: list[TierDecisionSpec]) -> tuple[tuple[str, float], ...]:
    for verdict in (record.result.verdict for record in reversed(records) if record.result):
        if verdict.phase == Phase.PASSED or verdict.phase.is_refusal:
            # A run stops once its verdict is settled, and a case that was not asked has not failed.
            return tuple(
                (side, score.passed / (score.passed + score.failed))
                for side, score in (("candidate", verdict.candidate), ("baseline", verdict.baseline))
                if score and score.passed + score.failed
            )
    return ()


def _price(catalogs: Catalogs, catalog: str, tier: str) -> Price | None:
    found = catalogs.get(catalog)
    return found.price_of(found.placement(tier)) if found and found.tier(tier) else None


def _price_before_the_gate(catalogs: Catalogs, records: list[TierDecisionSpec]) -> Price | None:
    catalog = catalogs.get(records[-1].applied.placement.catalog) if records else None
    if catalog is None:
        return None
    if tier := tier_before_the_gate(records, catalog):
        return _price(catalogs, catalog.metadata.name, tier)
    return _price_in_service(catalogs, records[-1].applied.placement)  # It has saved nothing.


def _price_in_service(catalogs: Catalogs, placement: Placement) -> Price | None:
    return catalogs[placement.catalog].price_of(placement) if placement.catalog in catalogs else None


def _saving(before: Price | None, after: Price | None) -> tuple[float, float] | None:
    if before is None or after is None:
        return None
    return max(before.input - after.input, 0), max(before.output - after.output, 0)

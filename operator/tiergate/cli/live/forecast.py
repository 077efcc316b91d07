"""What the operator would do for one agent, from its own decision code. Nothing is written."""

from dataclasses import dataclass, replace
from datetime import datetime

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import Placement, Policy, TierCatalog
from tiergate.api.failover import Failover, FailoverSpec
from tiergate.api.meta import Metadata, ObjectKey
from tiergate.api.reasons import OF_A_CANARY
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.cli.live.overlay import Overlay
from tiergate.gate.decide import decide
from tiergate.gate.facts import EvalSetVersion, Facts, Loading
from tiergate.gate.rules.next_steps import NextSteps, next_steps, shown_sequence, state_in_doubt
from tiergate.gate.steps import Hold


@dataclass(frozen=True)
class Forecast:
    """The records that the operator would write for an agent, and where they would leave it."""

    records: list[TierDecisionSpec]  # Those that would be written before any run ends.
    facts: Facts  # After them.
    view: NextSteps

    @property
    def launches(self) -> bool:
        """Whether a run would start. One that is under way is in later records too."""
        run = self.records[-1].run if self.records else None
        return run is not None and run.sequence >= self.records[0].sequence

    @property
    def digest(self) -> str | None:
        """Of the agent's EvalSet, under the policy of the applied placement's catalog."""
        content, record = self.facts.eval_set, self.facts.record
        if not isinstance(content, EvalSetVersion):
            return None
        catalog = self.facts.catalogs.get(record.applied.placement.catalog) if record else None
        return content.suite.digest_under(catalog.policy if catalog else Policy())

    @property
    def destination(self) -> Placement | None:
        """Where the agent ends up if the run that gates its change passes."""
        record = self.facts.record
        if record and record.run and record.run.purpose == "Change":
            return record.run.candidate
        if record and record.canary:
            return record.canary.placement
        return record.applied.placement if record else None

    @property
    def hold(self) -> tuple[object, ...] | None:
        """What is held and for which reason, to tell one hold from another."""
        step, agent = self.view.change, self.facts.agent
        if not isinstance(step, Hold) or step.reason in OF_A_CANARY or agent is None:
            return None
        return step.reason, agent.spec.catalog, agent.spec.tier, self.view.gated


def _shown_failover(agent: AgentTier) -> list[Failover]:
    """For a user who may not read Failovers: the one that the agent's status shows."""
    shown, applied = agent.status.failover, agent.status.applied
    if not (shown and applied):
        return []
    spec = FailoverSpec(catalog=applied.catalog, endpoint=shown.endpoint, until=shown.until, reason="unknown")
    return [Failover(metadata=Metadata(name=shown.name), spec=spec)]


def forecast(world: Overlay, agent: AgentTier, now: datetime, *, with_cases: bool = True) -> Forecast:
    """Without the cases it is quicker, and foresees only what needs no eval."""
    key = ObjectKey(agent.metadata.namespace, agent.metadata.name)
    published, foreign = world.stored.published(key)
    # A ConfigMap or a status that is ahead of the records reads as a lost record.
    history = world.stored.history(key, reaching=shown_sequence(agent, published))
    record = history.newest
    used = {agent.spec.catalog, *([record.applied.placement.catalog] if record else [])}
    catalogs = {name: world.catalog(name) for name in used}
    facts = Facts(
        now=now,
        nonce="forecast",
        namespace=key.namespace,
        name=key.name,
        agent=agent,
        catalogs={name: found for name, found in catalogs.items() if isinstance(found, TierCatalog)},
        catalog_faults={name: found for name, found in catalogs.items() if isinstance(found, str)},
        eval_set=world.content(ObjectKey(key.namespace, agent.eval_set_name)) if with_cases else Loading(),
        record=record,
        unreadable_record=history.unreadable,
        published=published,
        foreign_config_map=foreign,
        failovers=_shown_failover(agent) if world.stored.failovers is None else world.stored.failovers,
    )
    if hold := state_in_doubt(facts):
        return Forecast([], facts, NextSteps(hold))
    records = []
    while record := decide(facts).record:
        records.append(record)
        facts = replace(facts, record=record)
    return Forecast(records, facts, next_steps(facts, agent))

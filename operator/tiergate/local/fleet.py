"""`tiergate scan`: from one log to what each of its agents could save."""

import asyncio
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from pydantic import ValidationError

from tiergate.api.base import explain
from tiergate.api.catalog import TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.output import OutputModel
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.costs.model import AgentSavings, Savings, total
from tiergate.gate.targets import baseline_for, usual_judge
from tiergate.intake.source import sources_of
from tiergate.intake.usage.log import UNNAMED, Log, read_log
from tiergate.intake.usage.spool import Spool
from tiergate.kube import clock
from tiergate.local.fleet_agents import Agent, AgentForecast, agents_of
from tiergate.local.fleet_catalog import gateway_catalog, given_catalog, tiers_named
from tiergate.local.fleet_trial import AgentTrial, Outcome, Shared
from tiergate.local.limits import SharedLimits

_AGENTS_AT_A_TIME = 8


@dataclass(frozen=True)
class ScanOptions:
    """What the command line says. The command's help describes each."""

    logs: tuple[str, ...]
    log_format: str
    paths: tuple[str, ...] = ()
    url: str | None = None
    tries: tuple[str, ...] = ()
    by: str | None = None
    agents: tuple[str, ...] = ()
    namespace: str | None = None
    window: timedelta | None = None
    out: Path | None = None
    max_cost: float | None = None
    dry_run: bool = False


class Forecast(OutputModel):
    """What a scan would try and cost, before any model is asked. The dearest agent comes first."""

    currency: str
    monthly_cost: float | None
    upper_bound: bool
    calls: int
    likely_cost: float | None
    notes: list[str]
    items: list[AgentForecast]


@dataclass(frozen=True)
class Scanned:
    """With no `savings`, no model was asked."""

    forecast: Forecast
    savings: Savings | None = None
    unfinished: tuple[ObjectKey, ...] = ()


class Onlooker(Protocol):
    """Whoever started the scan."""

    def progress(self, label: str) -> AbstractContextManager[Callable[[int, int], None]]: ...

    def agrees_to(self, forecast: Forecast) -> bool: ...

    def hears_of(self, savings: AgentSavings) -> None: ...


def scan(options: ScanOptions, onlooker: Onlooker) -> Scanned:
    """Raises Problem or OSError, but not for what goes wrong with one agent."""
    now = clock.now()
    catalog, draft = given_catalog(options.paths) if options.paths else None, None
    with nullcontext() if options.dry_run else tempfile.TemporaryFile() as file:
        spool = Spool(file) if file else None
        log = _read(options, catalog, spool, onlooker)
        if catalog is None:
            arms = (arm for arms in log.agents.values() for arm in arms)
            catalog, draft = gateway_catalog(options.url or "", options.tries, arms, options.out, now)
        agents = _chosen(
            list(agents_of(log, catalog, tiers_named(catalog, options.tries), options.out, now)), options
        )
        forecast = _forecast(agents, log, catalog)
        if options.max_cost is not None:
            _require_prices(agents)
        if spool is None or not onlooker.agrees_to(forecast):
            return Scanned(forecast)
        if draft:
            draft.write()
        outcomes = asyncio.run(_try_all(agents, spool, options, onlooker))
    savings = Savings.of([each.savings for each in outcomes], forecast.notes)
    unfinished = (agent.key for agent, each in zip(agents, outcomes, strict=True) if each.is_unfinished)
    return Scanned(forecast, savings, tuple(unfinished))


def _read(options: ScanOptions, catalog: TierCatalog | None, spool: Spool | None, onlooker: Onlooker) -> Log:
    tiers = catalog.tiers_and_standbys if catalog else []
    models = frozenset({*options.tries, *(name for tier in tiers for name in (tier.name, tier.model))})
    with onlooker.progress("MiB read") as show:
        return read_log(
            options.log_format,
            sources_of(options.logs, show),
            by=options.by,
            window=options.window,
            namespace=options.namespace or "default",
            models=models,
            spool=spool,
        )


def _chosen(agents: list[Agent], options: ScanOptions) -> list[Agent]:
    """In the order of their bills."""
    if len(agents) > 1:
        for agent in (each for each in agents if each.key.name == UNNAMED):
            agent.is_skipped = True
            agent.notes.append("these calls name no agent, so they are not tried; --by chooses another name")

    def names(agent: Agent) -> set[str]:
        return {agent.key.name, str(agent.key), ".".join(agent.key)}

    if unknown := set(options.agents).difference(*map(names, agents)):
        raise Problem(Reason.USAGE_ERROR, f"the log has no agent {min(unknown)}; --dry-run lists them")
    wanted = [agent for agent in agents if not options.agents or names(agent).intersection(options.agents)]
    return sorted(wanted, key=lambda a: (-(a.monthly_cost or 0), -sum(arm.calls for arm in a.arms), a.key))


def _forecast(agents: list[Agent], log: Log, catalog: TierCatalog) -> Forecast:
    items = [agent.forecast() for agent in agents]
    costs = [item.likely_cost for item in items]
    return Forecast(
        currency=catalog.spec.currency,
        monthly_cost=total(item.monthly_cost for item in items),
        upper_bound=any(item.upper_bound for item in items),
        calls=sum(item.calls for item in items),
        likely_cost=None if None in costs else total(costs),
        notes=[*log.notes, *dict.fromkeys(note for agent in agents for note in agent.price_notes)],
        items=items,
    )


def _require_prices(agents: list[Agent]) -> None:
    """A call that cannot be counted could pass any limit."""
    for agent in agents:
        if (applied := agent.applied) is None or agent.is_skipped:
            continue
        catalog = agent.catalog
        baseline = baseline_for(applied, catalog, agent.catalogs)
        tiers = agent.candidates(baseline if agent.moved else applied)
        for each in (baseline, usual_judge(applied, catalog, agent.catalogs), *map(catalog.placement, tiers)):
            if catalog.price_of(each) is None:
                raise Problem(Reason.USAGE_ERROR, f"--max-cost needs a price for the tier {each.tier}")


async def _try_all(
    agents: list[Agent], spool: Spool, options: ScanOptions, onlooker: Onlooker
) -> list[Outcome]:
    shared = Shared(
        spool,
        SharedLimits(options.max_cost),
        onlooker.progress,
        options.out,
        asyncio.Lock(),
        chose_safe_tier=not options.paths,
    )
    room = asyncio.Semaphore(_AGENTS_AT_A_TIME)

    async def in_turn(agent: Agent) -> Outcome:
        async with room:
            outcome = await _try(agent, shared)
        onlooker.hears_of(outcome.savings)
        return outcome

    return await asyncio.gather(*map(in_turn, agents))


async def _try(agent: Agent, shared: Shared) -> Outcome:
    if agent.is_skipped or (applied := agent.applied) is None:
        return Outcome(_untried(agent))
    try:
        return await AgentTrial(agent, applied, shared).outcome()
    except ValidationError as error:
        cause = explain(error)
    except (Problem, OSError, sqlite3.OperationalError) as error:
        cause = str(error)
    except Exception as error:  # The others' answers are paid for. Its text may quote a key.
        cause = f"its scan crashed with {type(error).__name__}"
    return Outcome(_untried(replace(agent, notes=[*agent.notes, cause])), is_unfinished=True)


def _untried(agent: Agent) -> AgentSavings:
    known = dict(agent.forecast())
    shown = ("namespace", "agent", "tier", "model", "requests", "monthly_cost", "upper_bound", "notes")
    return AgentSavings(currency=agent.catalog.spec.currency, **{name: known[name] for name in shown})

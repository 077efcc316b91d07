"""Reads a gateway's log once, for each agent's traffic on each model, and for calls to draw cases from."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from itertools import pairwise

from tiergate.api.base import digest_bytes
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.costs.traffic import MONTH, Traffic, Usage, scaled
from tiergate.evals.model_names import read_name
from tiergate.intake.logs import calls_in
from tiergate.intake.logs.call import CACHED, FAILED, Call
from tiergate.intake.source import Source
from tiergate.intake.tally import ImportCounts
from tiergate.intake.usage.spool import Pool, Spool

UNNAMED = "unnamed"
MOST_PAIRS = 20_000  # Of an agent and a model.
_OWN_TAG = "User-Agent: tiergate"  # As LiteLLM tags a call.
_DAY = 86_400
_LONGEST_SILENCE = 7 * _DAY  # A longer one parts two exports, or follows a wrong clock.
_LONGEST_NAME = 48  # An agent's name is the start of longer ones.
_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
_ALIAS = re.compile(rf"({_LABEL})\.({_LABEL})")


@dataclass(slots=True)
class Arm:
    """One agent's billed calls to one model."""

    models: list[str]  # Its names, the most exact first.
    asked_as: str | None  # The alias, where that is only a model's name.
    pool: Pool | None
    calls: int = 0
    usable: int = 0  # As far as a quick look shows.
    counted: int = 0  # Those with token counts.
    input: int = 0
    cached: int = 0
    output: int = 0


@dataclass(frozen=True)
class Log:
    """What a log says of its agents."""

    agents: dict[ObjectKey, list[Arm]]
    covered: timedelta | None
    tally: ImportCounts = field(default_factory=ImportCounts)

    def traffic(self, arms: Collection[Arm]) -> Traffic | None:
        return None if self.covered is None else traffic_of(arms, MONTH / self.covered)

    @property
    def notes(self) -> list[str]:
        calls = sum(arm.calls for arms in self.agents.values() for arm in arms)
        scale = scaled(self.covered) if self.covered else "It covers no time that is known; give --window."
        left_out = self.tally.commonest(8)
        return [
            f"The log has {calls:,} billed calls. {scale}",
            *[f"Not billed: {left_out}."] * bool(left_out),
        ]

    def usage(self) -> Usage:
        found = {key: traffic for key, arms in self.agents.items() if (traffic := self.traffic(arms))}
        return Usage(found, tuple(self.notes))


def traffic_of(arms: Collection[Arm], times: float = 1) -> Traffic:
    """A call with no token counts is taken to be like the others."""
    calls, counted = sum(arm.calls for arm in arms), sum(arm.counted for arm in arms)
    totals = (sum(getattr(arm, kind) for arm in arms) for kind in ("input", "output", "cached"))
    return Traffic(calls * times, Traffic.of(counted, *totals).tokens)


def read_log(
    log_format: str,
    sources: Iterable[Source],
    *,
    by: str | None = None,
    window: timedelta | None = None,
    namespace: str = "",
    models: frozenset[str] = frozenset(),
    spool: Spool | None = None,
) -> Log:
    """`by` is the kind of name that tells agents apart, and `models` are names that do not. Raises Problem.

    `window` is the time that the log covers, where its own times do not say. `namespace` is for the agents
    whose name has none.
    """
    tally, span = ImportCounts(), _Span()
    arms: dict[tuple[str, str, str], Arm] = {}
    for call in calls_in(log_format, sources, tally):
        if _OWN_TAG in call.other_names:
            tally.leave_out("calls of tiergate's own evals", call.place)
            continue
        span.add(call.time)
        if call.fault in (FAILED, CACHED):
            tally.leave_out(call.fault, call.place)
            continue
        model = call.models[0] if call.models else ""
        kind, name = (by, call.named.get(by, "")) if by else _name_of(call, model, models)
        if (arm := arms.get((kind, name, model))) is None:
            if len(arms) == MOST_PAIRS:
                cause = f"the log has over {MOST_PAIRS:,} pairs of agent and model; choose another --by"
                raise Problem(Reason.USAGE_ERROR, cause)
            alias = call.named.get("alias")
            asked_as = alias if alias and _is_a_model(alias, model, frozenset()) else None
            arm = arms[kind, name, model] = Arm(call.models, asked_as, spool.pool() if spool else None)
        _count(arm, call)
    if not arms:
        causes = f"; it has {tally.commonest(3)}" if tally.left_out else ""
        raise Problem(Reason.FILE_ERROR, f"the log has no call in the format {log_format}{causes}")
    return Log(_by_agent(arms, namespace), window or span.covered, tally)


def _count(arm: Arm, call: Call) -> None:
    arm.calls += 1
    if (tokens := call.tokens) and tokens.input:
        arm.counted += 1
        arm.input += tokens.input
        arm.cached += tokens.cached
        arm.output += tokens.output
    arm.usable += not call.fault
    if arm.pool:
        arm.pool.offer(call)


def _name_of(call: Call, model: str, models: frozenset[str]) -> tuple[str, str]:
    for kind, name in call.named.items():
        if not _is_a_model(name, model, models):
            return kind, name
    return "", ""


@lru_cache(maxsize=4096)
def _is_a_model(name: str, answered: str, models: frozenset[str]) -> bool:
    """`models` has tiers' names too, and an agent may well be called shop.budget."""
    return name in models or read_name(name).family == read_name(answered).family


def _by_agent(arms: dict[tuple[str, str, str], Arm], namespace: str) -> dict[ObjectKey, list[Arm]]:
    """Under names that Kubernetes accepts. Two that differ only in what it refuses stay two agents."""
    named: defaultdict[ObjectKey, list[Arm]] = defaultdict(list)
    for (kind, name, _), arm in arms.items():
        alias = _ALIAS.fullmatch(name) if kind == "alias" else None
        named[ObjectKey(*alias.groups()) if alias else ObjectKey("", name or UNNAMED)] += [arm]
    agents: dict[ObjectKey, list[Arm]] = {}
    for key in sorted(named, key=lambda key: (not key.namespace, _slug(key.name) != key.name, key)):
        home, name = key if key.namespace else (namespace, _slug(key.name))
        if not name or (home, name) in agents:
            name = f"{name or 'agent'}-{digest_bytes(key.name.encode())[-6:]}"
        agents[ObjectKey(home, name)] = named[key]
    return agents


def _slug(name: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(c))
    return re.sub("[^a-z0-9]+", "-", plain)[:_LONGEST_NAME].strip("-")


class _Span:
    """The time that a log covers, whatever the order of its records."""

    def __init__(self) -> None:
        self._days: dict[float, list[float]] = {}  # The first and the last time of each.
        self._count = 0

    def add(self, time: float | None) -> None:
        if time is None:
            return
        self._count += 1
        if (ends := self._days.get(time // _DAY)) is None:
            self._days[time // _DAY] = [time, time]
        elif time > ends[1]:
            ends[1] = time
        elif time < ends[0]:
            ends[0] = time

    @property
    def covered(self) -> timedelta | None:
        times = [time for _, ends in sorted(self._days.items()) for time in ends]
        seconds = sum(gap for early, late in pairwise(times) if (gap := late - early) <= _LONGEST_SILENCE)
        # Between the first and the last of n calls lie only n - 1 of their n intervals.
        return timedelta(seconds=seconds * self._count / (self._count - 1)) if seconds >= 1 else None

"""Logs of production traffic. Each format's reader finds the calls in its records."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from tiergate.api.base import Json, clip
from tiergate.api.problem import Place
from tiergate.evals.casefiles.csv_rows import column_key
from tiergate.evals.casefiles.faults import invalid
from tiergate.evals.model_names import read_name
from tiergate.intake.json_values import Unreadable, values_in
from tiergate.intake.logs import langfuse, litellm, openai, otel
from tiergate.intake.logs.call import Call, Entry
from tiergate.intake.logs.case import case_of
from tiergate.intake.selection import OTHER_TURNS, Found
from tiergate.intake.source import Source
from tiergate.intake.tally import ImportCounts

Records = Iterable[tuple[Place, Json]]

READERS: dict[str, Callable[[Records], Iterator[Entry]]] = {
    "openai": openai.entries,
    "litellm": litellm.entries,
    "otel": otel.entries,
    "langfuse": langfuse.entries,
}
_MOST_AGENTS = 1000
_MOST_TRIES = 8  # For a usable turn of one conversation.


def _records(sources: Iterable[Source], tally: ImportCounts) -> Iterator[tuple[Place, Json]]:
    for source in sources:
        for place, value in values_in(source):
            if isinstance(value, Unreadable):
                tally.leave_out(value.fault, place)
            else:
                yield place, value


def _is_named(wanted: str, names: Iterable[str]) -> bool:
    """A gateway puts a namespace or a provider before a name."""
    key = column_key(wanted)
    return any(name == key or name.endswith((f".{key}", f"/{key}")) for name in map(column_key, names))


def _is_by(model: str, names: list[str]) -> bool:
    wanted = read_name(model)
    return _is_named(model, names) or any(
        wanted.is_alias_of(name) and wanted.variants <= name.variants for name in map(read_name, names)
    )


def _calls_by_record(log_format: str, sources: Iterable[Source], tally: ImportCounts) -> Iterator[list[Call]]:
    for place, read in READERS[log_format](_records(sources, tally)):
        try:
            calls = read()
        except (ValueError, RecursionError) as error:
            tally.leave_out(_cause(error), place)
            continue
        for call in calls:
            call.place = place
        yield calls


def _cause(error: ValueError | RecursionError) -> str:
    return "a record that is nested too deeply" if isinstance(error, RecursionError) else str(error)


def calls_in(log_format: str, sources: Iterable[Source], tally: ImportCounts) -> Iterator[Call]:
    """A quick look at every call, failed ones too. Records that are no call are counted in `tally`."""
    return chain.from_iterable(_calls_by_record(log_format, sources, tally))


def found_in(call: Call, tally: ImportCounts, model: str | None = None) -> Found | None:
    """The call as a case, which takes much longer. One that cannot be a case is counted in `tally`."""
    try:
        row = case_of(call)
    except (ValueError, RecursionError) as error:
        tally.leave_out(_cause(error), call.place)
        return None
    names = row.get("answeredBy", [model] if model else [])
    if model and not _is_by(model, names):
        tally.leave_out(f"answered by {names[0]}", call.place)
        return None
    row |= {"answeredBy": names} if names else {}
    return Found(row, names[0] if names else "", call.session)


def _agent_of(call: Call) -> str:
    """An alias may be no more than its model's name."""
    model = read_name(call.model).family
    return next((name for name in call.agents if read_name(name).family != model), "")


def _one_turn(calls: list[Call], tally: ImportCounts, model: str | None, seed: int) -> Found | None:
    """Of a record that is a whole conversation. Each turn repeats those before it, so few are converted."""
    order = random.Random(f"{seed} {calls[0].session}").sample(calls, min(len(calls), _MOST_TRIES))
    found, tried = None, 0
    while not found and tried < len(order):
        found, tried = found_in(order[tried], tally, model), tried + 1
    tally.leave_out(OTHER_TURNS, count=len(calls) - tried)
    return found


class _AgentFilter:
    def __init__(self, wanted: str) -> None:
        self._wanted = wanted
        self._meant: set[str] = set()
        self._seen: Counter[str] = Counter()
        self._has_matched = False

    def takes(self, call: Call) -> bool:
        names = call.agents
        if not _is_named(self._wanted, names):
            if names and (len(self._seen) < _MOST_AGENTS or names[0] in self._seen):
                self._seen[names[0]] += 1
            return False
        if column_key(self._wanted) not in map(column_key, names):
            self._meant.add(next(name for name in names if _is_named(self._wanted, [name])))
            if len(self._meant) > 1:
                either = " or ".join(sorted(self._meant))
                raise invalid(f"--agent {self._wanted} could mean {either}; give the whole name")
        self._has_matched = True
        return True

    def note_others(self, tally: ImportCounts) -> None:
        if self._seen and not self._has_matched:
            listed = ", ".join(f"{clip(name, 60)} ({count:,})" for name, count in self._seen.most_common(8))
            tally.note(f"The log has calls of {listed}. --agent chooses one.")


def read_traffic(
    log_format: str,
    sources: Iterable[Source],
    tally: ImportCounts,
    *,
    agent: str | None,
    model: str | None,
    turn_seed: int | None = None,
) -> Iterator[Found]:
    """With `turn_seed`, one turn is drawn from a record that has many."""
    wanted = _AgentFilter(agent) if agent else None
    for calls in _calls_by_record(log_format, sources, tally):
        if not calls:
            continue
        if wanted and not wanted.takes(calls[0]):
            tally.leave_out("calls of other agents, or of none that is named", calls[0].place, len(calls))
            continue
        if len(calls) > 1 and turn_seed is not None:
            cases = iter([_one_turn(calls, tally, model, turn_seed)])
        else:
            cases = (found_in(call, tally, model) for call in calls)
        name = "" if wanted else _agent_of(calls[0])
        yield from (replace(found, agent=name) for found in cases if found)
    if wanted:
        wanted.note_others(tally)

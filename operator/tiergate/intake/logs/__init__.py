"""Logs of production traffic. Each format's reader finds the calls in its records."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from tiergate.api.base import Json, clip
from tiergate.api.problem import Place
from tiergate.evals.casefiles.csv_rows import column_key
from tiergate.evals.casefiles.faults import invalid
from tiergate.intake.logs import langfuse, litellm, openai, otel
from tiergate.intake.logs.call import Call, Entry, case_of
from tiergate.intake.selection import Found
from tiergate.intake.source import Source, Unreadable, values_in
from tiergate.intake.tally import Tally

Records = Iterable[tuple[Place, Json]]

READERS: dict[str, Callable[[Records], Iterator[Entry]]] = {
    "openai": openai.entries,
    "litellm": litellm.entries,
    "otel": otel.entries,
    "langfuse": langfuse.entries,
}
_MOST_AGENTS = 1000


def _records(sources: Iterable[Source], tally: Tally) -> Iterator[tuple[Place, Json]]:
    for source in sources:
        for place, value in values_in(source, json.JSONDecoder()):
            if isinstance(value, Unreadable):
                tally.leave_out(value.fault, place)
            else:
                yield place, value


def _is_named(wanted: str, names: Iterable[str]) -> bool:
    """A gateway puts a namespace or a provider before a name."""
    key = column_key(wanted)
    return any(name == key or name.endswith((f".{key}", f"/{key}")) for name in map(column_key, names))


def _calls(entries: Iterator[Entry], tally: Tally) -> Iterator[tuple[Place, Call]]:
    for place, read in entries:
        try:
            yield from ((place, call) for call in read())
        except ValueError as error:
            tally.leave_out(str(error), place)
        except RecursionError:
            tally.leave_out("a record that is nested too deeply", place)


def read_traffic(
    log_format: str, sources: Iterable[Source], tally: Tally, *, agent: str | None, model: str | None
) -> Iterator[Found]:
    agents: Counter[str] = Counter()
    meant: set[str] = set()
    for place, call in _calls(READERS[log_format](_records(sources, tally)), tally):
        if call.agents and (len(agents) < _MOST_AGENTS or call.agents[0] in agents):
            agents[call.agents[0]] += 1
        if agent and not _is_named(agent, call.agents):
            tally.leave_out("calls of other agents, or of none that is named", place)
            continue
        if agent and column_key(agent) not in map(column_key, call.agents):
            meant.add(next(name for name in call.agents if _is_named(agent, [name])))
            if len(meant) > 1:
                raise invalid(f"--agent {agent} could mean {' or '.join(sorted(meant))}; give the whole name")
        try:
            row = case_of(call)
        except (ValueError, RecursionError) as error:
            tally.leave_out(str(error), place)
            continue
        names = row.get("answeredBy", [model] if model else [])
        if model and not _is_named(model, names):
            tally.leave_out(f"answered by {names[0]}", place)
        else:
            row |= {"answeredBy": names} if names else {}
            yield Found(row, next(iter(names), ""), call.session)
    if (len(agents) > 1 and not agent) or (agent and agents and not _is_named(agent, agents)):
        listed = ", ".join(f"{clip(name, 60)} ({count:,})" for name, count in agents.most_common(8))
        tally.note(f"The log has calls of {listed}. --agent chooses one.")
